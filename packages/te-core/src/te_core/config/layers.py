"""Reading the layers of settings. A bad key or value is skipped with a warning."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from te_core.config import team
from te_core.config.keys import KEYS, PIN_PREFIX, Settings, all_keys, host_reader, read_value
from te_core.config.values import switch
from te_core.model import Environment, Refusal

if TYPE_CHECKING:
    from te_core.repos import Repository
    from te_core.state_root import StateRoot

_THRESHOLDS_VARIABLE = "TE_LOOPGUARD_THRESHOLDS"


def is_switched_off(env: Environment) -> bool:
    try:
        return switch(env.get("TE_DISABLE") or "0")
    except ValueError:
        return True  # whoever set it to anything else still meant to turn us off


def read_file(path: Path) -> dict[str, Any]:
    try:
        raw = path.read_bytes()
        values = json.loads(raw) if raw.strip(b"\xef\xbb\xbf \t\r\n") else {}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise Refusal(f"{path} cannot be read as JSON ({error})") from error
    if not isinstance(values, dict):
        raise Refusal(f"{path} does not hold a JSON object")
    return values


def in_repository(root: StateRoot, repo: Repository, env: Environment) -> Settings:
    return load(root.config_layers(repo), env, repo.checkout)


def load(files: Sequence[Path], env: Environment, checkout: Path | None = None) -> Settings:
    """Weakest first: the settings that `checkout` commits, those of `files`, the environment's."""
    values: dict[str, object] = {}
    warnings: list[str] = []
    for source, key, value in _all_pairs(files, env, warnings):
        try:
            values[key] = read_value(key, value)
        except ValueError as error:
            warnings.append(f"{source}: {error}; ignored")
    if checkout and (committed := team.read(checkout, warnings)):
        values = team.under(committed, values)
    if is_switched_off(env):
        values["enabled"] = False
    return _build(values, warnings)


def with_values(settings: Settings, pairs: Mapping[str, object]) -> Settings:
    """`settings` as they would be had the user also set `pairs`."""
    try:
        changes = {key: read_value(key, value) for key, value in pairs.items()}
    except ValueError as error:
        raise Refusal(str(error)) from None
    return _build({**settings.explicit, **changes}, list(settings.warnings))


def _all_pairs(
    files: Sequence[Path], env: Environment, warnings: list[str]
) -> Iterator[tuple[str, str, object]]:
    for path in files:
        try:
            yield from ((str(path), key, value) for key, value in read_file(path).items())
        except Refusal as refusal:
            warnings.append(f"{refusal}; ignored")
    for name, value in env.variables.items():
        if not name.startswith("TE_") or not value:
            continue
        key = name[3:].lower()
        if key in KEYS or host_reader(key) or key in all_keys():
            yield name, key, value
        elif name == _THRESHOLDS_VARIABLE:
            try:
                pins = json.loads(value).items()
            except (ValueError, AttributeError, RecursionError):
                warnings.append(f"{name} does not hold a JSON object; ignored")
            else:
                yield from ((name, PIN_PREFIX + pin, number) for pin, number in pins)


def _build(values: dict[str, Any], warnings: list[str]) -> Settings:
    chosen = {key: value for key, value in values.items() if key in KEYS}
    if (profile := chosen.get("profile", "standard")) != "standard":
        chosen = {name: key.default(profile) for name, key in KEYS.items()} | chosen
    if chosen.get("loopguard") == "stop":
        chosen["loopguard"] = "nudge"
        warnings.append("loopguard=stop behaves as nudge: a turn is never stopped")
    return Settings(
        **chosen,
        pinned={k[len(PIN_PREFIX) :]: v for k, v in values.items() if k.startswith(PIN_PREFIX)},
        per_host={key: value for key, value in values.items() if host_reader(key)},
        explicit=values,
        warnings=tuple(dict.fromkeys(warnings)),
    )
