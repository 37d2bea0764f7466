"""Temporary folders that go even if this process is killed."""

import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .supervised import Supervised


class Scratch:
    """They all lie in one parent. Its keeper starts with the first of them, and removes it at the end."""

    def __init__(self) -> None:
        self._keeper: Supervised | None = None
        self._lock = threading.Lock()

    @contextmanager
    def folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="truegain-", dir=self._parent()) as folder:
            yield Path(folder)

    def lasting_folder(self) -> Path:
        """It stays until the end."""
        return Path(tempfile.mkdtemp(prefix="truegain-", dir=self._parent())).resolve()

    def close(self) -> None:
        with self._lock:
            if self._keeper:
                self._keeper.close()
            self._keeper = None

    def _parent(self) -> str:
        with self._lock:
            if not self._keeper:
                self._keeper = Supervised([], {}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            assert self._keeper.scratch
            # The keeper's orders are in its pipe already, so there is no need to wait for it to start.
            os.makedirs(self._keeper.scratch, 0o700, exist_ok=True)
            return self._keeper.scratch
