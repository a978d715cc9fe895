"""A made-up agent: `fake_program.py LOG`. Its prompt is Python, run in the checkout.

The prompt sees `treated` and `earlier` (the sessions that its arm has read), and may call `log`.
"""

import json
import os
import sys
from pathlib import Path

file, earlier = Path(sys.argv[1]), int(sys.argv[2])


def log(tokens, model="claude-sonnet-4-5"):
    record = {"cwd": os.getcwd(), "tokens": tokens, "model": model, "earlier": earlier}
    file.write_text(json.dumps(record))


names = {"treated": "TE_DISABLE" not in os.environ, "earlier": earlier, "log": log}
exec(sys.stdin.read(), names | {"os": os, "Path": Path})
