"""TokenEconomizer's hook: passes an event to the worker, prints the reply, and exits 0.

`te setup` copies this file to `bin/te-hook`. It starts on every tool call, so it stays short and,
while the worker answers, imports only what is built into the interpreter.
"""

import marshal
import sys

ROOT = PYTHON = WORKER = ""  # filled in by `te setup`
system = __import__("nt" if sys.platform == "win32" else "posix")
OFF = ("0", "off", "false", "no", "disable", "disabled")


def variable(name: str) -> str:
    value = system.environ.get(name.encode()) or system.environ.get(name) or ""
    return value if isinstance(value, str) else value.decode(errors="surrogateescape")


def ask_worker(name: str, message: bytes) -> bytes:
    import _socket

    link = _socket.socket(_socket.AF_UNIX)
    link.settimeout(1.2)
    system.chdir(ROOT + "/run")  # a socket's whole path can be too long to name
    link.connect(name + ".sock")
    link.sendall(message)
    link.shutdown(1)
    return b"".join(iter(lambda: link.recv(1 << 16), b""))


def ask_new_process(python: str, message: bytes, words: "list[str]") -> bytes:
    import os

    # On a full or read-only disk no worker can start, and each call would pay for the imports.
    probe = f"{ROOT}/bin/probe-{os.getpid()}"
    file = os.open(probe, os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        os.write(file, b"x")
    finally:
        os.close(file)
        os.unlink(probe)

    import subprocess
    import threading

    kept = "HOME USERPROFILE APPDATA SYSTEMROOT LD_LIBRARY_PATH LANG LC_ALL LC_CTYPE TZ"
    child = subprocess.Popen(
        [python, "-E", "-m", "te_core.runtime.hook", ROOT, *words],
        cwd=ROOT + "/bin",
        env={name: os.environ[name] for name in kept.split() if name in os.environ},
        stdin=-1,
        stdout=-1,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    limit = threading.Timer(58, finish)
    limit.start()
    assert child.stdin
    assert child.stdout
    try:
        with child.stdin:
            child.stdin.write(message)
    except BrokenPipeError:
        return b""
    # Not to the pipe's end: on Windows an environment's python.exe holds it open until the exit.
    reply = b""
    while reply[-1:] != b"\0" and (more := os.read(child.stdout.fileno(), 1 << 16)):
        reply += more
    limit.cancel()
    return reply


def keep_out(payload: bytes) -> bytes:
    """Mark the session as `opt_outs` does, without running the core, which is switched off."""
    import hashlib
    import json
    import os

    for key, value in json.loads(payload).items():
        if key.lower().replace("_", "") in ("session", "sessionid") and value:
            name = hashlib.sha256(f"{sys.argv[1]} {value}".encode(errors="replace")).hexdigest()
            os.makedirs(ROOT + "/opted-out", 0o700, exist_ok=True)
            os.close(os.open(f"{ROOT}/opted-out/{name[:24]}", os.O_CREAT | os.O_WRONLY, 0o600))
    return b""


def answer() -> bytes:
    payload = sys.stdin.buffer.read((64 << 20) + 1)
    if variable("TE_SIDECALL"):
        return b""
    if (variable("TE_DISABLE").lower() or "0") not in OFF:
        return keep_out(payload)
    if len(payload) > 64 << 20:
        while sys.stdin.buffer.read(1 << 20):  # or the agent's write would fail
            pass
        raise ValueError("the payload is over 64 MiB")
    try:
        cwd = system.getcwd()
    except OSError:
        cwd = ROOT
    call = (system.urandom(12).hex(), sys.argv[1:3], cwd, system.environ, system.getppid(), payload)
    message = marshal.dumps(call, 4)
    python, name, words = variable("TE_PYTHON") or PYTHON, WORKER, []
    if python != PYTHON:
        name += f"-{int.from_bytes(python.encode(errors='replace'), 'big') % 999983}"
    if variable("TE_WORKER").lower() not in OFF:
        words = [name]
        try:
            reply = ask_worker(name, message)
            if reply[-1:] == b"\0":
                return reply[:-1]
        except TimeoutError:
            words.append("hung")
        except (OSError, AttributeError, ImportError):
            pass
    reply = ask_new_process(python, message, words)
    if reply[-1:] != b"\0":
        raise OSError(f"{python} could not run te_core")
    return reply[:-1]


def held(reply: bytes) -> bytes:
    """Do the waiting that a reply asks for: until a log gains a mark, or the time is up."""
    if reply[:1] != b"\1":
        return reply
    import time

    seconds, offset, mark, path = reply[1:].split(b"\n", 3)
    end, agent, seen = time.monotonic() + int(seconds), system.getppid(), b""
    with open(path, "rb") as log:
        log.seek(int(offset))
        while mark not in (seen := seen[-len(mark) :] + log.read()):
            if time.monotonic() > end or system.getppid() != agent:
                break
            time.sleep(0.1)
    return b""


def finish(reply: bytes = b"") -> None:
    try:
        sys.stdout.buffer.write(reply or b"{}")
        sys.stdout.flush()
    finally:
        system._exit(0)


if __name__ == "__main__":
    ROOT = variable("TE_EXPERIMENT_ROOT") or ROOT  # an arm of `te experiment` has its own
    try:
        finish(held(answer()))
    except BaseException as error:
        import time

        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()).encode()
        words = f" te-hook: {error}\n".encode(errors="replace")
        flags = system.O_RDWR | system.O_APPEND | system.O_CREAT
        log = system.open(ROOT + "/errors.log", flags, 0o600)
        old = system.read(log, 1 << 18)
        if len(old) < 1 << 18 and words not in old.partition(stamp[:13])[2]:  # once an hour
            system.write(log, stamp + words)
    finally:
        finish()
