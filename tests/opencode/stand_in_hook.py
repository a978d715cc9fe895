"""A `te-hook` with the real adapter and canned answers. Run as: FOLDER opencode EVENT.

`FOLDER/plan` is the pickled plan, and every event is added to `FOLDER/events`.
"""

import json
import pickle
import sys
from pathlib import Path

from te_core.model import (
    NOTHING,
    Answer,
    Channel,
    Environment,
    EventKind,
    Injection,
    Masking,
    Notice,
    Source,
)
from te_opencode import plugin


def answer(event, plan, folder):
    notices = (Notice("test", "TokenEconomizer: NOTICE"),) * (Channel.PERSON in event.channels)
    if event.kind is EventKind.LOAD:
        return Answer(plan=plan)
    if event.kind is EventKind.START:
        given = [Injection("facts", "STANDING", standing=True)]
        given += [Injection("anchor", "ANCHOR")] * (event.source is Source.COMPACT)
        return Answer(injections=tuple(given), plan=plan)
    if event.kind is EventKind.PROMPT:
        return Answer(injections=(Injection("map", "WITH-PROMPT"),), notices=notices)
    if event.kind is EventKind.COMMAND:
        return Answer(reply=f"REPLY to {' '.join(event.argv)}")
    if event.kind is EventKind.HISTORY:
        batch = folder / "masked"
        if len(event.results) == 4 and not batch.exists():
            batch.write_text(" ".join(result.id for result in event.results[:2]))
        ids = tuple(batch.read_text().split()) if batch.exists() else ()
        return Answer(masking=Masking(ids=ids, keep_chars=800, marker="[MASKED]") if ids else None)
    if event.kind is EventKind.CALL and Channel.MODEL in event.channels:
        shorten = Channel.RESULT in event.channels and len(event.call.output) > 2000
        note = Injection("redirect", f"NOTE on {event.call.tool}")
        return Answer(
            injections=(note,) * event.call.is_error,
            notices=notices,
            replacement="SHORTENED" if shorten and not plan.masking else None,
        )
    return (notices and Answer(notices=notices)) or NOTHING


def main(folder, name):
    payload, plan = json.load(sys.stdin), pickle.loads((folder / "plan").read_bytes())
    total = NOTHING
    for event in plugin.te_decode(name, payload, Environment.current()):
        with (folder / "events").open("ab") as file:
            file.write(pickle.dumps(event))
        total += answer(event, plan, folder)
    print(plugin.te_render(payload, total))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[3])
