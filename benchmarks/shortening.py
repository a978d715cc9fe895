"""What `te compact` saves on real outputs, and how its time grows.

Sizes stand beside a plain cut to 1,000 characters from each end. Times are whole runs of the
command, as CPU time, the least of several, against a bare interpreter's start in the same run.
"""

from __future__ import annotations

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from te_core.text import both_ends, strip_ansi

OUTPUTS = Path(__file__).parents[1] / "tests/fixtures/shortening"
TE = str(Path(sys.executable).with_name("te"))
FAILING_CHECKS = ("pytest", "cargo", "npm test", "ruff", "mypy", "tsc")
MB = 1_000_000
ROUNDS = 5


class Runner:
    def __init__(self, home: str) -> None:
        self.home = home
        # An installed package has its bytecode; a checkout may not.
        self.env = {"HOME": home, "PATH": os.defpath, "PYTHONPYCACHEPREFIX": f"{home}/bytecode"}

    def run(self, argv: list[str], data: bytes) -> tuple[bytes, float]:
        before = _cpu()
        done = subprocess.run(
            argv, input=data, cwd=self.home, env=self.env, stdout=subprocess.PIPE, check=True
        )
        return done.stdout, _cpu() - before


def _cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def report(name: str, figure: str, target: str, met: bool) -> bool:
    print(f"{name:<44}{figure:>8}   target {target}{'' if met else '   MISSED'}")
    return met


def sizes(runner: Runner) -> list[bool]:
    print(f"{'output':<22}{'bytes':>8}{'te':>8}{'saved':>7}{'lost':>6}{'cut':>8}{'lost':>6}")
    rows = {}
    for case in json.loads((OUTPUTS / "manifest.json").read_bytes()):
        data = (OUTPUTS / case["file"]).read_bytes()
        options = ["--command", case["command"], "--exit-code", str(case["exit_code"])]
        short = runner.run([TE, "compact", *options], data)[0].decode()
        row = [len(data)]
        for text in (short, both_ends(data.decode(), 2000)):
            lost = sum(need not in text for need in case["must_keep"])
            plain = case.get("must_keep_after_ansi_strip", ())
            row += len(text.encode()), lost + sum(need not in strip_ansi(text) for need in plain)
        failing = case["exit_code"] and case["command"].startswith(FAILING_CHECKS)
        rows[case["name"], bool(failing and len(data.decode()) > 2000)] = row
    total = [sum(column) for column in zip(*rows.values(), strict=True)]
    for (name, _), (size, ours, lost, cut, cut_lost) in (*rows.items(), (("all", False), total)):
        print(f"{name:<22}{size:>8}{ours:>8}{1 - ours / size:>7.0%}{lost:>6}{cut:>8}{cut_lost:>6}")
    print()
    met = [report("needed strings lost", str(total[2]), "0", total[2] == 0)]
    for name, chosen, target in (
        ("saved in all", [total], 0.85),
        ("saved on the accessibility tree", [rows["axtree_orders", False]], 0.97),
        ("saved on failing tests and builds", [r for (_, red), r in rows.items() if red], 0.25),
    ):
        saved = 1 - sum(row[1] for row in chosen) / sum(row[0] for row in chosen)
        met.append(report(name, f"{saved:.1%}", f"at least {target:.0%}", saved >= target))
    return met


def cases(runner: Runner) -> list[bool]:
    """Outputs of which every row is needed, and some that are nearly all noise."""
    lost = before = after = 0
    for case in json.loads((OUTPUTS / "cases/manifest.json").read_bytes()):
        data = (OUTPUTS / "cases" / case["file"]).read_bytes()
        short = runner.run([TE, "compact", "--command", case["command"]], data)[0]
        lost += sum(need.encode() not in short for need in case["must_keep"])
        if case.get("noise"):
            before, after = before + len(data), after + len(short)
    saved = 1 - after / before
    return [
        report("lost of what a command asked for", str(lost), "0", lost == 0),
        report("saved on noise", f"{saved:.1%}", "at least 70%", saved >= 0.7),
    ]


def log_line(n: int, dice: random.Random) -> str:
    stamp = f"2026-01-05 10:{n // 60 % 60:02}:{n % 60:02},{dice.randrange(1000):03}"
    if n % 5000 == 2500:
        return f"{stamp} ERROR api order {n} failed"
    path = dice.choice(("/health", f"/orders/{dice.randrange(9999)}"))
    return f"{stamp} INFO api 10.0.0.{dice.randrange(250)} GET {path} 200 {dice.random():.2f}ms"


def test_line(n: int, dice: random.Random) -> str:
    return f"tests/test_part_{n // 40}.py::test_case[{n}] PASSED {' ' * 20}[ {n % 90 + 10}%]"


def json_row(n: int, dice: random.Random) -> str:
    status = dice.choice(("paid", "shipped", "delivered"))
    row = {"id": f"ORD-{n}", "status": status, "cents": dice.randrange(40_000), "note": None}
    return json.dumps(row | {"customer": f"customer{dice.randrange(200)}@example.com"}, indent=4)


def other_line(n: int, dice: random.Random) -> str:
    return " ".join("".join(dice.choices("abcdefghijklmnop", k=6)) for _ in range(10))


def generate(line: Callable[[int, random.Random], str], size: int) -> bytes:
    dice, lines = random.Random(1), []
    while size > 0:
        lines.append(line(len(lines), dice))
        size -= len(lines[-1]) + 1
    if line is json_row:
        return ("[" + ",\n".join(lines) + "]").encode()
    return "\n".join(
        [*lines, f"=== {len(lines)} passed in 9.00s ===" * (line is test_line)]
    ).encode()


def times(runner: Runner) -> list[bool]:
    met = []
    kinds = {"log": log_line, "test run": test_line, "JSON": json_row, "other text": other_line}
    for kind, line in kinds.items():
        small, large = generate(line, MB), generate(line, 10 * MB)
        bare, one = [], []
        for _ in range(ROUNDS):
            bare.append(runner.run([sys.executable, "-c", "pass"], b"")[1])
            short, seconds = runner.run([TE, "compact"], small)
            assert len(short) < MB / 10, f"the {kind} was not shortened"
            one.append(seconds)
        short, ten = min((runner.run([TE, "compact"], large) for _ in "ab"), key=lambda r: r[1])
        assert len(short) < MB, f"10 MB of {kind} were not shortened"
        start, growth = min(one) / min(bare), ten / min(one)
        met += (
            report(f"1 MB of {kind} / interpreter start", f"{start:.1f}", "under 15", start < 15),
            report(f"10 MB of {kind} / 1 MB", f"{growth:.1f}", "at most 12", growth <= 12),
        )
    return met


def main() -> int:
    with tempfile.TemporaryDirectory() as home:
        runner = Runner(home)
        return 0 if all([*sizes(runner), *cases(runner), *times(runner)]) else 1


if __name__ == "__main__":
    sys.exit(main())
