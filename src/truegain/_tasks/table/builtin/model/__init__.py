"""The parts of the candidate that the built-in proposer writes. `source.py` joins them into one file."""
