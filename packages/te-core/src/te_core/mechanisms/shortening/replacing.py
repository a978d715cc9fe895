"""Shorten one result and keep its original, for both a hook and `te compact`."""

from __future__ import annotations

import shlex

from attrs import frozen

from te_core.mechanisms.shortening import expansions, originals
from te_core.mechanisms.shortening.records import View
from te_core.mechanisms.shortening.shortening import PluginFormats, finish, shorten
from te_core.model import Call
from te_core.repos import Repository
from te_core.state_root import StateRoot
from te_core.store import Store


@frozen(kw_only=True)
class Replacer:
    root: StateRoot
    store: Store
    repo: Repository
    now: float
    plugins: PluginFormats

    def replace(self, call: Call, view: View | None = None, cut: bool = False) -> str | None:
        """The text to show for `call.output`, or None. Raises if the original cannot be kept."""
        checkout = self.repo.checkout
        short = shorten(call, checkout, view=view, plugins=self._ask_plugins, cut=cut)
        if short is None:
            return None
        uses = expansions.uses(self.store, self.repo.key, self.now)
        if view is None and any(use.format == short.format and use.is_off for use in uses):
            return None
        identity = originals.id_of(call.output)
        text = finish(short, call, f"{self._te} expand {identity}")
        if text is not None:
            originals.keep(self.root, self.repo.key, identity, call.output, self.now)
            expansions.note_shortened(self.store, self.repo.key, identity, short.format, self.now)
        return text

    @property
    def _te(self) -> str:
        launcher = self.root.launchers.te
        return shlex.quote(launcher.as_posix()) if launcher.exists() else "te"

    def _ask_plugins(self, text: str, call: Call) -> tuple[str, str] | None:
        try:
            found = self.plugins(text, call)
            if found and not all(isinstance(part, str) and part.encode() for part in found):
                raise TypeError("te_shorten must return two strings, neither of them empty")
        except (Exception, SystemExit) as error:
            self.root.log_error("compaction: a plugin's format", error)
            return None
        return found and (found[0][:40], found[1])
