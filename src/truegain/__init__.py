"""Let an AI improve your model or LLM harness, and find out whether the gain is real."""

__version__ = "0.1.0"
