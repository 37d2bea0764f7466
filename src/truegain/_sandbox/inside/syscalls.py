"""The system calls that a confined guest may make. Any other, a future kernel's too, seems not to exist."""

import errno
import fcntl
import os
import socket
import tempfile
import termios

import pyseccomp as seccomp
from pyseccomp import ALLOW, EQ, ERRNO, MASKED_EQ, Arg

# Landlock decides which files these reach.
FILES = """
    access chdir close close_range copy_file_range creat dup dup2 dup3 faccessat faccessat2 fadvise64 fchdir
    fdatasync fstat fstatfs fsync ftruncate getcwd getdents getdents64 link linkat lseek lstat mkdir mkdirat
    newfstatat pread64 preadv preadv2 pwrite64 pwritev pwritev2 read readlink readlinkat readv rename renameat
    renameat2 rmdir sendfile stat statfs statx symlink symlinkat umask unlink unlinkat write writev
"""
MEMORY = "brk get_mempolicy mbind membarrier mmap mprotect mremap msync munmap"
PROCESSES = """
    arch_prctl execve exit exit_group fork futex getcpu getegid geteuid getgid getgroups getpgid getpgrp getpid
    getppid getpriority getrandom getresgid getresuid getrlimit getrusage getsid gettid getuid rseq
    sched_get_priority_max sched_get_priority_min sched_getaffinity sched_getparam sched_getscheduler
    sched_yield set_robust_list set_tid_address sysinfo times uname vfork wait4 waitid
"""
WAITING = """
    alarm clock_getres clock_gettime clock_nanosleep epoll_create epoll_create1 epoll_ctl epoll_pwait
    epoll_wait eventfd2 getitimer gettimeofday nanosleep pause pipe pipe2 poll ppoll pselect6 restart_syscall
    rt_sigaction rt_sigpending rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait select setitimer
    sigaltstack time
"""
# For the sockets to the host and for pairs. No other socket can be made.
SOCKETS = "getpeername getsockname getsockopt recvfrom recvmsg sendto shutdown"
# Modes, times and locks could carry labels to the next fold, but copying a file needs them to succeed.
IGNORED = "chmod fchmod fchmodat flock utime utimensat utimes"
# Without a new group or session, one signal to the guest's group reaches all that it started.
REFUSED = "bind chown connect fchown fchownat lchown listen setpgid setsid socket truncate"
# These reach any process of the user's, unless Landlock is new enough to stop that.
SIGNALS = "kill tgkill tkill"

NEW_NAMESPACES = 0x7E020000
CLONE_PARENT = 0x8000
IOCTLS = ("FIOCLEX", "FIONBIO", "FIONCLEX", "FIONREAD", "TCGETS", "TIOCGWINSZ")
FCNTLS = ("F_DUPFD", "F_DUPFD_CLOEXEC", "F_GETFD", "F_GETFL", "F_SETFD", "F_SETFL")


def compile_filter(signals_are_scoped: bool) -> bytes:
    rules = seccomp.SyscallFilter(ERRNO(errno.ENOSYS))
    for action, names in (
        (ALLOW, f"{FILES} {MEMORY} {PROCESSES} {WAITING} {SOCKETS}"),
        (ERRNO(0), IGNORED),
        (ERRNO(errno.EPERM), REFUSED),
        (ALLOW if signals_are_scoped else ERRNO(errno.EPERM), SIGNALS),
    ):
        for name in names.split():
            _add(rules, action, name)
    _allow_some_uses(rules)
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()


def _allow_some_uses(rules: seccomp.SyscallFilter) -> None:
    _add(rules, ALLOW, "clone", Arg(0, MASKED_EQ, NEW_NAMESPACES | CLONE_PARENT, 0))
    # Reading limits, not raising them.
    _add(rules, ALLOW, "prlimit64", Arg(2, EQ, 0))
    # A datagram socket could send to any address.
    _add(rules, ALLOW, "socketpair", Arg(0, EQ, socket.AF_UNIX), Arg(1, MASKED_EQ, 0xF, socket.SOCK_STREAM))
    # From 32 on, advice is for administrators.
    _add(rules, ALLOW, "madvise", Arg(2, seccomp.LT, 32))
    for name in IOCTLS:
        _add(rules, ALLOW, "ioctl", Arg(1, EQ, getattr(termios, name)))
    for name in FCNTLS:
        _add(rules, ALLOW, "fcntl", Arg(1, EQ, getattr(fcntl, name)))
    for command in (fcntl.F_SETLK, fcntl.F_SETLKW):
        _add(rules, ERRNO(0), "fcntl", Arg(1, EQ, command))
    # Before Linux 6.2, Landlock lets a file be emptied by opening it for reading with O_TRUNC.
    for name, flags in (("open", 1), ("openat", 2)):
        for mask, value in ((os.O_TRUNC, 0), (os.O_ACCMODE, os.O_WRONLY), (os.O_ACCMODE, os.O_RDWR)):
            _add(rules, ALLOW, name, Arg(flags, MASKED_EQ, mask, value))


def _add(rules: seccomp.SyscallFilter, action: int, name: str, *conditions: Arg) -> None:
    # Negative where this architecture, or an old libseccomp, lacks the call.
    if (number := seccomp.resolve_syscall(seccomp.Arch.NATIVE, name)) >= 0:
        rules.add_rule(action, number, *conditions)
