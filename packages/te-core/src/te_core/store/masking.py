"""Mask the prompts and commands that format 1 stored, and keep the rest of each record.

Records are handled as plain JSON, as that format wrote them. Its words of letters alone stay,
except near a sign of a password, since nothing else could bring them back.
"""

from __future__ import annotations

import contextlib
import json
import re
import sqlite3
import unicodedata
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from te_core.harmless import DIGEST, HIDDEN, Keeper, plain_words, readable
from te_core.store.choices import Choices

Record = dict[str, Any]


def add_functions(db: sqlite3.Connection) -> None:
    db.create_function("masked_slot", 2, _slot)
    db.create_function("masked_prompt", 1, plain_words)
    db.create_function("masked_body", 1, _body)
    db.create_function("words_left", 2, _words_left)
    for name, change in (("facts", _facts), ("run", _run), ("playbook", _playbook)):
        db.create_function(f"masked_{name}", 1, partial(_in_json, change))


def erase_old_text(db: sqlite3.Connection, choices: Choices) -> None:
    """Rewrite the file and empty its journal. If others are using it, the next writer does."""
    with contextlib.suppress(sqlite3.OperationalError):
        if db.execute("SELECT 1 FROM holds_old_text").fetchall():
            choices.rewrite("playbook ", partial(_in_json, _playbook))
            db.execute("VACUUM")
            if db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]:
                return
        db.execute("DROP TABLE holds_old_text")


def _in_json(change: Callable[[Any], Any], text: str) -> str:
    try:
        return json.dumps(change(json.loads(text)), separators=(",", ":"))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return "{}"  # it was damaged, and read as empty


def _slot(name: str, text: str) -> str:
    change: Callable[[Any], Any] | None = {
        "loopguard": lambda turn: turn | {"actions": [], "pacing": {}},
        "context.notes": _notes,
        "waiting": lambda _: {},
        "start": _facts,
    }.get(name, _facts if name.startswith("facts.") else None)
    return _in_json(change, text) if change else text


def _notes(notes: Record) -> Record:
    turns = [turn | {"prompt": ""} for turn in notes["turns"]]
    result, _, check = notes["check"].partition(": `")
    command = check.partition("` -> ")[0].removesuffix("`")
    return notes | {"task": "", "turns": turns, "check": check and f"{result}: `{_line(command)}`"}


@lru_cache(maxsize=10_000)
def _line(command: str) -> str:
    kept = readable(Keeper(trusting=True).line(command))
    return command if kept.split() == command.split() else kept


def _failure(command: str, error: str) -> tuple[str, str]:
    if not error:
        return _line(command), ""
    keeper = Keeper(trusting=True)
    return readable(keeper.line(command)), keeper.error(error, ())


def _quoting(text: str) -> str:
    """A sentence of ours, with commands in backticks."""
    return re.sub(r"`(\(?)([^`]*?)(\)?)`", lambda m: f"`{m[1]}{_line(m[2])}{m[3]}`", text)


def _facts(value: Any, key: str = "") -> Any:
    if isinstance(value, list):
        return [_facts(item, key) for item in value]
    if isinstance(value, dict):
        record = {name: _facts(item, name) for name, item in value.items()}
        name, given = record.get("name"), record.get("value")
        if given and str(name).isupper() and _line(f"{name}={given}") != f"{name}={given}":
            record["value"] = ""
        return record
    if not isinstance(value, str):
        return value
    if key == "failures":
        command, _, error = value.partition(" => ")
        return " => ".join(_failure(command, error))
    return _line(value) if key in ("commands", "checks") else _quoting(value)


def _body(body: str) -> str:
    lines = body.split("\n")
    for at, line in enumerate(lines):
        if found := re.fullmatch(
            r"\$ (.*?) -> (ok|passed|no verdict|failed|exit -?\d+):? ?(.*)", line
        ):
            command, error = _failure(found[1], found[3])
            lines[at] = f"$ {command} -> {found[2]}" + (error and f": {error}")
    return "\n".join(lines)


def _run(run: Record) -> Record:
    commands = []
    for command in run["commands"]:
        keeper = Keeper(trusting=True)
        words = keeper.pipeline(command["words"])
        error = keeper.error(command["error"], ())
        commands.append(_named(command, keeper) | {"words": words, "error": error})
    return run | {"prompt": plain_words(run["prompt"]), "commands": commands}


def _named(step: Record, keeper: Keeper) -> Record:
    key = " ".join(word for word in step["key"].split(" ") if word not in keeper.dropped)
    return step | {"key": key, "verb": "" if step["verb"] in keeper.dropped else step["verb"]}


def _playbook(playbook: Record) -> Record:
    steps, parameters = [], list(playbook["parameters"])
    for step in playbook["steps"]:
        keeper = Keeper(trusting=True)
        text = keeper.line(step["text"])
        if text.split() == step["text"].split() or not _may_hold_one(step["text"], text, keeper):
            steps.append(step)
            continue
        text = re.sub(f"{DIGEST.pattern}|{HIDDEN}", lambda _: _parameter(parameters), text)
        steps.append(_named(step, keeper) | {"text": text})
    said = [turn["prompt"] for turn in playbook["evidence"]]
    left = [plain_words(prompt) for prompt in said]
    gone = {
        word
        for word in playbook["trigger"]
        if plain_words(word, wary=False) != word
        or (_words_left(word, " ".join(said)) and not _words_left(word, " ".join(left)))
    }
    name = "-".join(part for part in playbook["name"].split("-") if part not in gone)
    return playbook | {
        "name": playbook["name"]
        if name == playbook["name"]
        else f"{name or 'a'}-{playbook['id'][:4]}",
        "trigger": [word for word in playbook["trigger"] if word not in gone],
        "steps": steps,
        "parameters": parameters,
        "avoid": [text for text in playbook["avoid"] if _is_unchanged(text)],
        "reason": _quoting(playbook["reason"]),
        "evidence": [t | {"prompt": p} for t, p in zip(playbook["evidence"], left, strict=True)],
    }


def _may_hold_one(step: str, kept: str, keeper: Keeper) -> bool:
    """What the person wrote or approved loses only what looks like a password."""
    mixed = r"(?=.*[A-Za-z])(?=.*[\d!#%^&*]).{6,}"
    is_mixed = any(re.fullmatch(mixed, part) and "<" not in part for part in keeper.dropped)
    return is_mixed or HIDDEN in kept or keeper.signs_in(step)


def _is_unchanged(dead_end: str) -> bool:
    error = dead_end.rpartition("`")[2]
    return _quoting(dead_end) == dead_end and plain_words(error) == error


def _parameter(parameters: list[str]) -> str:
    names = (f"value{number if number > 1 else ''}" for number in range(1, len(parameters) + 2))
    parameters.append(next(name for name in names if name not in parameters))
    return f"<{parameters[-1]}>"


def _words_left(words: str, text: str) -> str:
    """Those of an index's words that are still in `text`."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("ё", "е")
    return " ".join(word for word in words.split() if word in folded)
