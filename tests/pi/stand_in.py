"""A `te-hook` with the real adapter and canned answers, to test the bridge apart from the core.

As a script it takes its folder, the host and the event's name.
"""

import json
import pickle
import shlex
import sys
from pathlib import Path

from te_core import NOTHING, Channel, Environment, Launchers
from te_core.safe_files import write_atomic
from te_pi import plugin


class StandIn:
    def __init__(self, box):
        self.folder = box.root / "stand in"
        self.hook = self.folder / "bin/te-hook"
        self.run(f'exec {shlex.join([sys.executable, __file__, str(self.folder)])} "$@"')
        self.answer({})
        launchers = Launchers(hook=self.hook, te=self.hook)
        (self.bridge,) = plugin.te_install(Environment(box.environ(), box.repo), launchers)

    def run(self, command):
        """Make the hook this shell command."""
        write_atomic(self.hook, f"#!/bin/sh\n{command}\n", 0o700)

    def answer(self, answers):
        """Answers by event name. A list is used up in order, and then nothing is answered."""
        (self.folder / "answers").write_bytes(pickle.dumps(answers))
        (self.folder / "events").write_bytes(b"")

    def events(self, name=None):
        return [event for own, event in _events(self.folder) if name in (None, own)]


def _events(folder):
    return [pickle.loads(bytes.fromhex(x)) for x in (folder / "events").read_text().split()]


def main(folder, name):
    payload = json.load(sys.stdin)
    answer = pickle.loads((folder / "answers").read_bytes()).get(name, NOTHING)
    if isinstance(answer, list):
        seen = sum(own == name for own, _ in _events(folder))
        answer = answer[seen] if seen < len(answer) else NOTHING
    for event in plugin.te_decode(name, payload):
        assert answer.replacement is None or Channel.RESULT in event.channels
        with (folder / "events").open("a") as file:
            file.write(pickle.dumps((name, event)).hex() + "\n")
    print(plugin.te_render(payload, answer))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[3])
