"""Runs under aider's own interpreter: an order as JSON on stdin, the map as JSON on the last line.

It is passed as text and never imported by `te`, and imports nothing of ours.
"""

import importlib
import json
import os
import sys


class Characters:
    """Stands in for aider's model, which is only asked for sizes and would need the network."""

    def token_count(self, text: str) -> float:
        return len(text) / 4


class Files:
    """Stands in for aider's terminal."""

    def read_text(self, name: str) -> str:
        with open(name, encoding="utf-8", errors="replace") as file:
            return file.read()

    def tool_output(self, *words: object, **options: object) -> None:
        """Discard aider's progress and warnings."""

    tool_warning = tool_error = tool_output


def main() -> None:
    order = json.load(sys.stdin)
    repo_map = importlib.import_module("aider.repomap").RepoMap
    # aider joins this to the checkout's path, so an absolute one keeps its cache out of there.
    repo_map.TAGS_CACHE_DIR = os.path.join(order["cache"], repo_map.TAGS_CACHE_DIR)
    files = [os.path.join(order["root"], name) for name in order["files"]]
    mapper = repo_map(root=order["root"], main_model=Characters(), io=Files())
    names = set(order["identifiers"])
    # A name alone only reweighs links. The files that hold it give the ranking a place to start.
    holders = {
        name
        for name, file in zip(order["files"], files, strict=True)
        if names and any(tag.name in names for tag in mapper.get_tags(file, name))
    }
    text, mapper.max_map_tokens = "", order["tokens"]
    # aider may overshoot the size that it is given.
    while mapper.max_map_tokens >= 1:
        text = mapper.get_repo_map([], files, holders, names) or ""
        if len(text) <= 4 * order["tokens"]:
            break
        text, mapper.max_map_tokens = "", int(mapper.max_map_tokens * 0.85)
    print("\n" + json.dumps({"map": text}))


if __name__ == "__main__":
    main()
