"""What a guest may use. The limits on messages are in `inside.serialisation`, and on processes in `inside.watch`."""

from dataclasses import dataclass

MAX_SOURCE_CHARACTERS = 1_000_000
MAX_OUTPUT_BYTES = 64_000
MAX_COMMAND_OUTPUT_BYTES = 16_000_000
# Imports from a cold network disk can take minutes. None of this is the candidate's time.
START_SECONDS = 300


@dataclass(frozen=True)
class Limits:
    """The time for each call, and the memory on top of what the warm libraries take."""

    seconds: float = 60
    memory_mb: int = 2048
