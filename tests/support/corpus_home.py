"""Lay the corpus out in a home folder, where each agent keeps its logs.

python tests/support/corpus_home.py CORPUS HOME
"""

import gzip
import json
import os
import re
import sys
from datetime import datetime
from pathlib import Path

STREAMS = {
    "claude": "claude-code",
    "codex": "codex",
    "copilot": "copilot-cli",
    "pi": "pi",
    "opencode": "opencode",
}
_FOLDER = re.compile(rb'"cwd": ?"([^"]*)"')
_TIME = re.compile(rb'"timestamp": ?"(\d{4}-[^"]*)Z"')


def lay_out(corpus: Path, home: Path, hosts=tuple(STREAMS), stream: str = "*") -> None:
    """The folders that the sessions ran in are not made, so they count as deleted."""
    for host in hosts:
        for file in sorted((corpus / STREAMS[host]).glob(f"{stream}/*.jsonl.gz")):
            content = gzip.decompress(file.read_bytes())
            if host == "opencode":
                _write_storage(home / ".local/share/opencode/storage", json.loads(content))
                continue
            target = _write(home / _place(host, file.stem, content), content)
            if stamps := _TIME.findall(content[-200_000:]):
                written = datetime.fromisoformat(f"{max(stamps).decode()}+00:00").timestamp()
                os.utime(target, (written, written))


def _place(host: str, name: str, content: bytes) -> str:
    folder = re.sub(r"\W", "-", found[1].decode() if (found := _FOLDER.search(content)) else "-")
    if host == "codex":
        return f".codex/sessions/{name.removeprefix('rollout-')[:10].replace('-', '/')}/{name}"
    return {
        "claude": f".claude/projects/{folder}/{name}",
        "copilot": f".copilot/session-state/{name.partition('.')[0]}/events.jsonl",
        "pi": f".pi/agent/sessions/-{folder}--/0_{name}",
    }[host]


def _write_storage(storage: Path, export: dict) -> None:
    session = export["info"]
    files = {f"session/project/{session['id']}": session}
    for message in export["messages"]:
        info = message["info"]
        files[f"message/{session['id']}/{info['id']}"] = info
        for number, part in enumerate(message["parts"]):
            files[f"part/{info['id']}/prt_{number:05}"] = part
    for name, record in files.items():
        _write(storage / f"{name}.json", json.dumps(record).encode())


def _write(file: Path, content: bytes) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    return file


if __name__ == "__main__":
    lay_out(*map(Path, sys.argv[1:3]))
