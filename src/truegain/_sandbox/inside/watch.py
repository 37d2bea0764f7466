"""Limits on memory, processes and files, on Linux.

The kernel holds each process and each file to its limit. The server adds them up for each guest.
"""

import os
import re
from collections import defaultdict
from contextlib import suppress

MAX_PROCESSES = 64
MAX_FILE_MB = 256
MAX_SCRATCH_MB = 1024
MAX_SCRATCH_FILES = 10_000
MAX_OPEN_FILES = 256


def kilobytes(pid: int | str, file: str, *fields: bytes) -> int:
    """The sum of some fields of a file in /proc. A process that has ended takes nothing."""
    try:
        with open(f"/proc/{pid}/{file}", "rb", buffering=0) as lines:
            text = lines.read()
    except OSError:
        return 0
    return sum(map(int, re.findall(rb"\n(?:%s):\s+(\d+)" % b"|".join(fields), text)))


def set_limits(data_kb: int) -> None:
    import resource

    # Unlike the address space, the data segment leaves out libraries and memory that is only reserved.
    for kind, wanted in (
        (resource.RLIMIT_DATA, data_kb << 10),
        (resource.RLIMIT_FSIZE, MAX_FILE_MB << 20),
        (resource.RLIMIT_NOFILE, MAX_OPEN_FILES),
        (resource.RLIMIT_CORE, 0),
    ):
        hard = resource.getrlimit(kind)[1]
        limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(kind, (limit, limit))


def process_groups() -> dict[int, list[int]]:
    groups = defaultdict(list)
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(OSError):
            groups[os.getpgid(pid)].append(pid)
    return groups


def broken_limit(pids: list[int], data_kb: int, scratch: str) -> str | None:
    if len(pids) > MAX_PROCESSES:
        return "processes"
    # The first sum is quick, but counts a page again for each fork that shares it.
    for measure in (("status", b"RssAnon", b"RssShmem"), ("smaps_rollup", b"Pss_Anon", b"Pss_Shmem")):
        if sum(kilobytes(pid, *measure) for pid in pids) <= data_kb:
            return "scratch" if _overfull(scratch) else None
    return "memory"


def _overfull(scratch: str) -> bool:
    folders, files, size = [scratch], 0, 0
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                files += 1
                size += entry.stat(follow_symlinks=False).st_size
                if files > MAX_SCRATCH_FILES or size > MAX_SCRATCH_MB << 20:
                    return True
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
    return False
