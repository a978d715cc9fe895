"""What the model and the person are told."""

from __future__ import annotations

from te_core.mechanisms.loopguard.deciding import Decision, Rule
from te_core.mechanisms.loopguard.observing import Seen

HEADLESS_HINT = "Press Ctrl+C to stop it."
_LADDER = (
    "Read the last error closely and fix what it names; if you have tried that, change the "
    "approach or gather more information first. If neither gets you further, tell the user what "
    "you tried and ask how to go on."
)


def redirect(decision: Decision, seen: Seen) -> str:
    """The templates quote no output, which whoever wrote the repository controls."""
    segment = decision.segment
    if decision.verdict and decision.verdict.redirect:
        text = decision.verdict.redirect
    elif decision.rule is Rule.EXACT_LOOP:
        text = (
            f"The same call (`{seen.action}`) has failed in the same way {decision.streak} times "
            f"with nothing changed in between, so running it again will not help. {_LADDER}"
        )
    else:
        edited = f", with up to {segment.churn} edits to one file" if segment.churn > 1 else ""
        text = (
            f"Of the last {segment.calls} tool calls, {segment.failures} failed, and "
            f"{segment.repeats} of those repeated an earlier error{edited}. {_LADDER}"
        )
    return f"[TokenEconomizer loop guard] {text}"


def redirect_sent(decision: Decision, calls: int) -> str:
    return (
        "TokenEconomizer: this turn looks stuck, so the agent was asked to try something else "
        f"({decision.tag}, {calls} tool calls)."
    )


def still_stuck(decision: Decision, calls: int, hint: str) -> str:
    return (
        "TokenEconomizer: this turn still looks stuck after a redirect "
        f"({decision.tag}, {calls} tool calls). {hint}"
    )
