"""The flags of every task whose candidate is a harness."""

from truegain._core.flags import Flag

LEARNING = Flag("learning", "HOW", "offline (the default) or online.")
