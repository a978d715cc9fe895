"""The git hook that gives a new worktree its budget before any session has started there.

An agent reads its settings before it runs our hooks, so those come a session too late.
"""

from __future__ import annotations

import shlex
from contextlib import suppress

from te_core import repos
from te_core.context import Context
from te_core.model import Refusal

_PURPOSE = "worktrees"
# Git names no previous commit when it has just made the worktree.
_SCRIPT = """\
#!/bin/sh
# TokenEconomizer gives a new worktree its settings. You may delete or replace this file.
case "$1" in *[!0]*) ;; *) {te} sync --worktrees </dev/null >/dev/null 2>&1 ;; esac
exit 0
"""


def keep(ctx: Context, *, wanted: bool) -> None:
    """Write it or take it out. A hook of somebody else's stays as it is."""
    if not ctx.host.info.settings_per_worktree:
        return
    main = repos.main_checkout(ctx.repo.checkout)
    folder, files = main / ".git/hooks", {}
    if wanted and folder.parent.is_dir() and not folder.is_symlink():
        te = shlex.quote(ctx.root.launchers.te.as_posix())
        files[folder / "post-checkout"] = _SCRIPT.format(te=te)
    with suppress(Refusal):
        ctx.ownership.apply_files(files, host=ctx.host.name, purpose=_PURPOSE, checkout=main)
