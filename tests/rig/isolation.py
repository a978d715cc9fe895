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
CAP_NET_ADMIN, CAP_SYS_ADMIN, CAPABILITY_VERSION_3 = 12, 21, 0x20080522
PR_CAP_AMBIENT, AMBIENT_IS_SET, AMBIENT_RAISE = 47, 1, 2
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
    """Get the right to make a network namespace, and pass it on to children, such as xdist's.

    Anyone but root gets it from a user namespace, which is only possible before any thread. The
    user keeps their own id there: agents name folders in /tmp after it.
    """
    user, group = os.geteuid(), os.getegid()
    if user == 0 or _libc("prctl", PR_CAP_AMBIENT, AMBIENT_IS_SET, CAP_SYS_ADMIN, 0, 0):
        return
    _libc("unshare", CLONE_NEWUSER)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    _hold_only(CAP_NET_ADMIN, CAP_SYS_ADMIN)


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
    _libc("unshare", CLONE_NEWNET)
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    if os.geteuid() != 0:
        _hold_only()
    _entered = True


def _hold_only(*capabilities: int) -> None:
    mask = sum(1 << capability for capability in capabilities)
    # Effective, permitted and inheritable, for the low and then the high 32 capabilities.
    sets = struct.pack("6I", mask, mask, mask, 0, 0, 0)
    _libc("capset", struct.pack("Ii", CAPABILITY_VERSION_3, 0), sets)
    for capability in capabilities:
        _libc("prctl", PR_CAP_AMBIENT, AMBIENT_RAISE, capability, 0, 0)


def _libc(function: str, *arguments: int | bytes) -> int:
    words = [ctypes.c_ulong(a) if isinstance(a, int) else a for a in arguments]
    result = getattr(ctypes.CDLL(None, use_errno=True), function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


if __name__ == "__main__":
    _enter()
