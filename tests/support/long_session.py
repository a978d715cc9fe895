"""A long scripted session for a real agent: many shell calls, each with a large result."""

import random
from itertools import pairwise

TASK = "Find out why the invoice totals are off by a cent."
SUMMARY = "The parts read so far show nothing about rounding. " * 160  # about 2,000 tokens
CALLS, CALL_TOKENS = 44, 5000
_WORDS = ("ledger", "invoice", "total", "of", "the", "rounds", "carries", "every", "line", "sum")


def large_calls(agent, count=CALLS, tokens=CALL_TOKENS):
    """Writes `count` files of prose, and returns the calls that print them."""
    chance = random.Random(1)
    for number in range(count):
        lines = (" ".join(chance.choices(_WORDS, k=40))[:159] for _ in range(tokens // 40))
        agent.box.write(f"parts/{number}.txt", f"part-{number}-head\n" + "\n".join(lines) + "\n")
    return [agent.shell(f"cat parts/{number}.txt") for number in range(count)]


def play(agent, *steps, args=()):
    return agent.session(TASK, policy=agent.script(*steps, "Done.", summary=SUMMARY), args=args)


def working(agent, run):
    """The requests of the conversation itself, without those for a summary or a title."""
    return [r for r in run.requests if r.tools and not agent.is_summary_request(r)]


def after_compactions(agent, run):
    """The first request after each compaction."""
    found, compacted = [], False
    for request in run.requests:
        if agent.is_summary_request(request):
            compacted = True
        elif compacted and request.tools:
            found.append(request)
            compacted = False
    return found


def cache_losses(requests):
    """The places of the requests that could not read nearly all of the one before."""
    pairs = enumerate(pairwise(requests), 1)
    return [place for place, (before, this) in pairs if this.cached < before.tokens - 50]
