"""The line that an agent shows under its input box, and the setting that makes it do so."""

from __future__ import annotations

import time
from pathlib import Path

from te_core.accounting.limits import moment, name_of
from te_core.hosts import Host
from te_core.mechanisms.context.states import Gauge
from te_core.model import Environment, Refusal, Vitals
from te_core.ownership import Ownership
from te_core.state_root import StateRoot
from te_core.text import count

PURPOSE = "statusline"
RESET_SHOWN_FROM_PERCENT = 50


def line(vitals: Vitals, limit: int, now: float) -> str:
    gauge = Gauge(vitals.context_tokens, limit)
    parts = [f"context {count(gauge.used)}/{count(limit)} {gauge.state.value}"]
    if not gauge.used:
        parts = [f"context -/{count(limit)}"]
    if vitals.cost_usd is not None:
        parts.append(f"${vitals.cost_usd:.2f}")
    # A time of day, since an idle agent does not draw the line again and a countdown would stand.
    if vitals.cache_expires > now:
        parts.append(f"cache until {time.strftime('%H:%M', time.localtime(vitals.cache_expires))}")
    elif vitals.cache_expires:
        parts.append("cache cold")
    for reading in (r for r in vitals.limits if r.is_sound and r.resets_at > now):
        parts.append(f"{name_of(reading)} {int(reading.used_percent)}%")
        if reading.used_percent >= RESET_SHOWN_FROM_PERCENT:
            parts[-1] += f" until {moment(reading.resets_at, now)}"
    return " · ".join(parts)


def install(root: StateRoot, host: Host, env: Environment) -> Path:
    """Returns the file that holds the setting."""
    if not root.launchers.te.exists():
        raise Refusal("run `te setup` first: it writes the program that the status line runs")
    file, entry = host.status_line_setting(env, root.launchers)
    applied = Ownership(root.path).apply(file, {PURPOSE: [entry]}, host=host.name, purpose=PURPOSE)
    if applied.users_own:
        raise Refusal(
            f"{file.path} has a status line of your own, which stays. To show ours in it, have "
            f"your script pass its input to `{root.launchers.te} statusline`."
        )
    return file.path


def uninstall(root: StateRoot, host: Host) -> list[Path]:
    return Ownership(root.path).release(host.name, PURPOSE)
