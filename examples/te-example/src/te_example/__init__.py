"""An adapter for Quill, an imaginary agent. docs/writing-an-adapter.md builds it step by step."""

import json
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import te_core as te
from te_core.logfiles import as_count, as_dict, as_text, canonical, files_under, rows, seconds
from te_core.safe_files import remove_own_file, write_own_file

EVENTS = {
    "start": te.EventKind.START,
    "prompt": te.EventKind.PROMPT,
    "tool": te.EventKind.CALL,
    "stop": te.EventKind.STOP,
    "end": te.EventKind.END,
}
TOOLS = {"sh": te.ToolKind.SHELL, "view": te.ToolKind.READ, "patch": te.ToolKind.EDIT}


@te.hookimpl
def te_host() -> te.HostInfo:
    return te.HostInfo(
        name="example",
        title="Quill",
        executable="quill",
        tested_versions=("1.0",),
        capabilities=frozenset({te.Capability.PROMPT_CONTEXT}),
    )


def hooks_file(env: te.Environment) -> Path:
    return env.home / ".quill/hooks/tokeneconomizer.json"


@te.hookimpl
def te_install(env: te.Environment, launchers: te.Launchers) -> list[Path]:
    # `|| echo {}` keeps Quill working once te is gone.
    run = shlex.quote(str(launchers.hook))
    hooks = {name: f"{run} example {name} || echo {{}}" for name in EVENTS}
    write_own_file(hooks_file(env), json.dumps({"owner": "TokenEconomizer", "hooks": hooks}))
    return [hooks_file(env)]


@te.hookimpl
def te_uninstall(env: te.Environment) -> list[Path]:
    return [hooks_file(env)] if remove_own_file(hooks_file(env)) else []


@te.hookimpl
def te_doctor(env: te.Environment) -> list[te.Finding]:
    ok = hooks_file(env).is_file()
    return [te.Finding(topic="hooks", text="installed" if ok else "run `te setup`", ok=ok)]


def call(row: Mapping[str, Any]) -> te.Call:
    tool, given = as_text(row.get("tool")), as_dict(row.get("input"))
    code = row["exit"] if isinstance(row.get("exit"), int) else None
    return te.Call(
        id=as_text(row.get("id")),
        at=seconds(row.get("time")),
        tool=tool,
        kind=TOOLS.get(tool, te.ToolKind.OTHER),
        command=as_text(given.get("command")),
        paths=(path,) if (path := as_text(given.get("path"))) else (),
        arguments=canonical(given),
        output=as_text(row.get("output")),
        exit_code=code,
        is_error=bool(code),
    )


@te.hookimpl
def te_decode(name: str, payload: Mapping[str, Any]) -> list[te.Event]:
    if name not in EVENTS:
        return []
    event = te.Event(
        kind=EVENTS[name],
        session_id=as_text(payload.get("session")),
        cwd=as_text(payload.get("cwd")),
        channels=frozenset(
            () if name in ("stop", "end") else (te.Channel.MODEL, te.Channel.PERSON)
        ),
        prompt=as_text(payload.get("text")),
        call=call(payload) if name == "tool" else None,
    )
    return [event]


@te.hookimpl
def te_render(answer: te.Answer) -> str:
    parts = {"context": answer.for_model, "message": answer.for_person}
    return json.dumps({key: text for key, text in parts.items() if text})


@te.hookimpl
def te_logs_at(path: Path) -> Iterator[te.Log]:
    for file in files_under(path, "*.jsonl"):
        first, _ = next(rows(file), (as_dict(None), 0))
        if first.get("type") == "quill":
            yield te.Log(
                session_id=as_text(first.get("session")),
                path=str(file),
                cwd=as_text(first.get("cwd")),
                started=seconds(first.get("time")),
                modified=file.stat().st_mtime,
                size=file.stat().st_size,
            )


@te.hookimpl
def te_logs(env: te.Environment) -> list[te.Log]:
    folder = env.home / ".quill/sessions"
    return list(te_logs_at(folder)) if folder.is_dir() else []


@te.hookimpl
def te_locate(env: te.Environment, session_id: str) -> te.Log | None:
    return next((log for log in te_logs(env) if log.session_id == session_id), None)


@te.hookimpl
def te_read_log(log: te.Log, cursor: Mapping[str, Any]) -> Iterator[te.Record]:
    for row, offset in rows(Path(log.path), cursor.get("offset", 0)):
        key, at = as_text(row.get("id")), seconds(row.get("time"))
        if row.get("type") == "prompt":
            yield te.Prompt(id=key, at=at, text=as_text(row.get("text")))
        elif row.get("type") == "reply":
            sent, cached, output = (as_count(row.get(k)) for k in ("input", "cached", "output"))
            # Quill's `input` includes the cached tokens, and ours does not.
            usage = te.Usage(input=max(sent - cached, 0), cache_read=cached, output=output)
            yield te.Request(id=key, at=at, model=as_text(row.get("model")), usage=usage)
        elif row.get("type") == "tool":
            yield call(row)
        yield te.Bookmark(cursor={"offset": offset})
