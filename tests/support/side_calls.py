"""Watching the model calls that `te` makes through a real agent."""


def watch_hooks(box):
    """Returns a file that comes to exist if a hook starts in one of our own model calls."""
    hook, record = box.state / "bin/te-hook", box.root / "hooks-aside"
    real = hook.rename(hook.with_name("te-hook-real"))
    aside = f'case "$TE_SIDECALL$PWD" in 1*|*/te-call-*) echo "$@" >> {record};; esac'
    box.write(hook, f'#!/bin/sh\n{aside}\nexec {real} "$@"\n').chmod(0o700)
    return record
