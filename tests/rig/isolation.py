"""Move this process into a network namespace that holds nothing but loopback.

Threads and processes started afterwards inherit it. There is no way back, so whatever needs the
network comes first. Run as a script, this file exits 0 where the system allows all that.
"""

from __future__ import annotations

import ctypes
import functools
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1
NOT_ISOLATED = "This system allows no network namespace: agents run with the network open."

_entered = False


@functools.cache
def available() -> bool:
    # Tried in a child: some systems grant a user namespace and then refuse everything inside it.
    if sys.platform != "linux":
        return False
    return subprocess.run([sys.executable, "-I", __file__], capture_output=True).returncode == 0


def entered() -> bool:
    return _entered


def gain_privilege() -> None:
    """Become root of a user namespace, unless root already. Only possible before any thread."""
    user, group = os.geteuid(), os.getegid()
    if user != 0:
        # Folders named after the user, such as pytest's, must not become the real root's.
        os.environ.setdefault("LOGNAME", f"uid{user}")
        _unshare(CLONE_NEWUSER)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"0 {user} 1")
        Path("/proc/self/gid_map").write_text(f"0 {group} 1")


def loopback_only() -> bool:
    """Leave the network; where the system does not allow it, say so and return False."""
    if not available():
        print(NOT_ISOLATED, file=sys.stderr)
    elif not _entered:
        _enter()
    return _entered


def _enter() -> None:
    import fcntl

    global _entered
    gain_privilege()
    _unshare(CLONE_NEWNET)
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    _entered = True


def _unshare(flag: int) -> None:
    if ctypes.CDLL(None, use_errno=True).unshare(flag):
        raise OSError(ctypes.get_errno(), f"unshare: {os.strerror(ctypes.get_errno())}")


if __name__ == "__main__":
    _enter()
