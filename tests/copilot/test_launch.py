"""The arguments that `te run copilot` gives the agent."""

import pytest

from te_copilot import launch
from te_core import CatalogItem, ItemKind

PRUNED = [
    CatalogItem(name="mcp:wiki", kind=ItemKind.MCP_SERVER, tokens=99),
    *(
        CatalogItem(name=name, kind=ItemKind.TOOL, tokens=99, launch_only=True, goes_with=others)
        for name, others in (("task", ()), ("sql", ()), ("read_agent", ("task",)))
    ),
]
FLAG = "--excluded-tools=read_agent,sql,task"


def logged(home, *guides):
    text = "".join(f"<{name}>\nUse it.\n</{name}>\n" for name in ("bash", *guides))
    start = {"type": "session.start", "data": {"sessionId": "abcdef123"}}
    system = {"type": "system.message", "data": {"content": f"Hi\n<tools>\n{text}</tools>"}}
    home.write_log([start, system])


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([], [FLAG]),
        (["-p", "use --continue"], ["-p", "use --continue", FLAG]),
        (["--session-id", "new-id"], ["--session-id", "new-id", FLAG]),
        (["--yolo", "--", "--resume"], ["--yolo", FLAG, "--", "--resume"]),
    ],
)
def test_a_new_session_loses_the_pruned_built_in_tools(home, given, expected):
    assert launch.te_launch(home.env, PRUNED, given) == expected


@pytest.mark.parametrize(
    "given",
    [
        ["--available-tools", "bash"],
        ["--excluded-tools=glob"],
        ["--agent", "lean"],
        ["--fleet"],
        ["mcp", "list"],
        ["--resume"],
        ["--resume", "--yolo"],
        ["--resume=my feature"],
    ],
)
def test_the_users_own_choice_and_a_session_that_is_not_known_get_no_flag(home, given):
    logged(home)
    assert launch.te_launch(home.env, PRUNED, given) == given


@pytest.mark.parametrize("given", [["--continue"], ["-r", "abcdef1"], ["--session-id=abcdef123"]])
@pytest.mark.parametrize(
    ("guides", "flags"),
    [(("sql", "task"), []), (("task",), ["--excluded-tools=sql"]), ((), [FLAG])],
)
def test_a_resumed_session_keeps_the_tools_that_it_had(home, given, guides, flags):
    logged(home, *guides)
    assert launch.te_launch(home.env, PRUNED, given) == given + flags
