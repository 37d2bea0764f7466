"""Makes a fork cheaper. Its cost, and that of its end, grows with the number of pages that the parent has."""

import ctypes

HUGE_PAGE = 2 << 20
COLLAPSE = 25  # MADV_COLLAPSE, since Linux 6.1


def use_huge_pages() -> None:
    """Where the kernel refuses, forks are only slower."""
    madvise = ctypes.CDLL(None).madvise
    madvise.argtypes = (ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int)
    with open("/proc/self/maps") as maps:
        regions = [line.split() for line in maps]
    for span, rights, _, _, _, *name in regions:
        if rights == "rw-p" and name in ([], ["[heap]"]):
            start, end = (int(each, 16) for each in span.split("-"))
            for page in range(start + -start % HUGE_PAGE, end - HUGE_PAGE + 1, HUGE_PAGE):
                madvise(page, HUGE_PAGE, COLLAPSE)
