"""Keeps the start and the end of what a program prints."""


class Output:
    def __init__(self, limit: int) -> None:
        self._half = limit // 2
        self._kept = bytearray()
        self._dropped = 0

    def add(self, chunk: bytes) -> None:
        self._kept += chunk
        # Cutting moves the tail, so let it grow first.
        if len(self._kept) > 4 * self._half:
            self._dropped += len(self._kept) - 2 * self._half
            del self._kept[self._half : -self._half]

    def __str__(self) -> str:
        kept = self._kept
        if dropped := self._dropped + max(0, len(kept) - 2 * self._half):
            kept = kept[: self._half] + f"\n[{dropped:,} bytes left out]\n".encode() + kept[-self._half :]
        return kept.decode("utf-8", "replace")
