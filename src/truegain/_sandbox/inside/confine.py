"""Landlock keeps a guest to the libraries and its scratch folder. Seccomp closes what Landlock leaves open."""

import ctypes
import os

import py_landlock as landlock
from py_landlock import AccessFs
from py_landlock.abi import MIN_SCOPE_ABI, get_supported_fs, get_supported_scope
from py_landlock.prctl import set_no_new_privs

from .syscalls import compile_filter

PR_SET_SECCOMP = 22
SECCOMP_MODE_FILTER = 2

READ_FILE = AccessFs.READ_FILE | AccessFs.EXECUTE
READ_FOLDER = READ_FILE | AccessFs.READ_DIR
DEVICES = AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK | AccessFs.IOCTL_DEV


class Program(ctypes.Structure):
    _fields_ = (("instructions", ctypes.c_ushort), ("code", ctypes.c_char_p))


def available() -> bool:
    try:
        return landlock.get_abi_version() >= 1
    except (landlock.LandlockError, OSError):
        return False


class Confinement:
    """Prepared once in the server, so that a guest makes only the system calls."""

    def __init__(self, readable: list[str], libraries: list[str]) -> None:
        abi = landlock.get_abi_version()
        handled = get_supported_fs(abi)
        self._attributes = landlock.RulesetAttr(handled_access_fs=handled, scoped=get_supported_scope(abi))
        self._scratch_access = int(handled & ~DEVICES)
        self._rules = [(path, int(READ_FOLDER if os.path.isdir(path) else READ_FILE)) for path in readable]
        self._rules += [(folder, int(AccessFs.READ_DIR)) for folder in libraries]
        self._rules += [(os.devnull, int(AccessFs.READ_FILE | AccessFs.WRITE_FILE))]
        self._rules += [("/proc/self", int(READ_FOLDER))]
        code = compile_filter(signals_are_scoped=abi >= MIN_SCOPE_ABI)
        self._program = Program(len(code) // 8, code)
        self._prctl = ctypes.CDLL(None, use_errno=True).prctl

    def apply_landlock(self, scratch: str) -> None:
        set_no_new_privs()
        ruleset = landlock.create_ruleset(self._attributes)
        for path, access in [*self._rules, (scratch, self._scratch_access)]:
            try:
                descriptor = os.open(path, os.O_PATH)
            except OSError:  # Removed since the server started.
                continue
            landlock.add_rule(ruleset, landlock.PathBeneathAttr(access, descriptor))
            os.close(descriptor)
        landlock.restrict_self(ruleset, None)

    def apply_seccomp(self) -> None:
        if self._prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.byref(self._program), 0, 0):
            raise OSError(ctypes.get_errno(), "the seccomp filter was refused")
