"""What the bridge's payloads mean."""

import json

import pytest

from te_core.model import Answer, Channel, Finished, Question, Tier, ToolKind
from te_opencode import catalog, paths, plugin


def called(env, tool, arguments, *texts, **fields):
    payload = {"session": "s", "tool": tool, "input": arguments, "texts": list(texts), **fields}
    [event] = plugin.te_decode("call", payload, env)
    return event


@pytest.mark.parametrize(
    ("texts", "status"),
    [
        (["out", "Exited with code 2"], "Exited with code 2"),
        (
            ["out\n\n[showing lines 3-4 of 4; full output saved to /x]", "Killed by SIGINT"],
            "Killed",
        ),
        (
            [
                "...output truncated...\n\nFull output saved to: /x\n\nout"
                "\n\n<shell_metadata>\ntimed out\n</shell_metadata>"
            ],
            "timed out",
        ),
    ],
)
def test_a_commands_output_is_unwrapped_and_a_replacement_keeps_its_status(env, texts, status):
    call = called(env, "shell", {"command": "make"}, *texts).call
    rendered = plugin.te_render({"tool": "shell", "texts": texts}, Answer(replacement="short"))

    assert (call.output, call.is_error) == ("out", True)
    assert json.loads(rendered)["replacement"].startswith("short\n")
    assert status in rendered


def test_a_command_cannot_pass_off_another_file_as_its_saved_output(env):
    def saved(path):
        text = f"x\n\n[showing lines 1-2 of 9; full output saved to {path}]"
        return called(env, "shell", {}, text).full_output_path

    own = paths.data_folder(env) / "shell/global/sh_1.out"

    assert saved(own) == str(own)
    assert saved(env.home / "notes.txt") == saved(own.parent / "../../../notes.txt") == ""


@pytest.mark.parametrize(
    ("tool", "arguments", "uses"),
    [
        ("invalid", {"tool": "webfetch"}, {"webfetch"}),
        ("task", {"subagent_type": "explore"}, {"task", "agent:explore"}),
        ("skill", {"id": "report"}, {"skill", "skill:report"}),
        ("my_db_query", {}, {"my_db_query", "mcp:my", "mcp:my_db"}),
        ("apply_patch", {}, {"apply_patch"}),
        (
            "execute",
            {"code": 'tools["my-db"].query(); tools.opencode.models()'},
            {"execute", "mcp:my-db", "opencode_tools"},
        ),
    ],
)
def test_a_call_names_the_items_that_it_used_or_tried_to(env, tool, arguments, uses):
    assert set(called(env, tool, arguments).call.uses) == uses


def test_a_patch_names_every_file_that_it_edits(env):
    patch = "*** Begin Patch\n*** Add File: a.py\n+x\n*** Update File: b c.py\n*** End Patch"

    call = called(env, "patch", {"patchText": patch}).call

    assert (call.kind, call.paths) == (ToolKind.EDIT, ("a.py", "b c.py"))


def test_a_rejected_call_is_refused_and_a_failed_one_is_not(env):
    rejected = called(env, "bash", {}, "The user rejected permission to use this", failed=True)
    failed = called(env, "read", {}, "File not found: a.py", failed=True)

    assert (rejected.call.refused, failed.call.refused) == (True, False)
    assert failed.channels == {Channel.MODEL, Channel.PERSON}


@pytest.mark.parametrize(
    ("text", "argv"),
    [
        ("", ("status",)),
        ('config set "a=b c"', ("config", "set", "a=b c")),
        ("checkpoint it's done", ("checkpoint", "it's", "done")),
    ],
)
def test_a_commands_words_are_split_as_a_shell_would(env, text, argv):
    assert plugin.te_decode("command", {"text": text}, env)[0].argv == argv


def test_the_catalog_gives_each_item_its_tier_and_each_tool_its_server():
    names = ("bash", "question", "webfetch", "skill", "db_query", "db_two_query", "db_mine")
    skills = "".join(f"  <skill>\n    <id>{n}</id>\n  </skill>\n" for n in ("report", "mine"))
    offer = {
        "system": "Skills provide specialized instructions and workflows.\n"
        f"<available_skills>\n{skills}</available_skills>",
        "tools": [{"name": name} for name in names],
        "servers": ["db", "db_two"],
        "own": ["db_mine"],
    }

    items = {item.name: item for item in catalog.build(offer).items}

    def tier(wanted):
        return {name for name, item in items.items() if item.tier is wanted}

    assert tier(Tier.NEVER) == {"bash", "question", "system prompt"}
    assert tier(Tier.LEAN) == {"webfetch", "skill", "skill:mine"}
    assert tier(Tier.STANDARD) == {"mcp:db", "mcp:db_two", "db_mine", "skill:report"}
    assert items["mcp:db"].aliases == ("db_query",)


def test_what_the_users_rules_deny_is_not_on_offer():
    rules = [("*", "*", "allow"), ("web*", "*", "deny"), ("task", "explore", "deny")]
    offer = {
        "tools": [{"name": name} for name in ("task", "webfetch")],
        "agents": [{"name": name} for name in ("explore", "general")],
        "rules": [{"permission": p, "pattern": s, "action": a} for p, s, a in rules],
    }

    names = {item.name for item in catalog.build(offer).items}

    assert names == {"task", "agent:general", "system prompt"}


@pytest.mark.parametrize(
    ("error", "signed_out"),
    [
        ({"name": "APIError", "data": {"message": "No.", "statusCode": 401}}, True),
        ({"type": "provider.auth", "message": "No."}, True),
        ({"name": "APIError", "data": {"message": "Overloaded", "statusCode": 529}}, False),
    ],
)
def test_a_failed_model_call_says_whether_a_login_is_missing(tmp_path, error, signed_out):
    finished = Finished(exit_code=1, stdout=json.dumps({"type": "error", "error": error}))

    reply = plugin.te_reply(Question(system="", prompt="", model="", folder=tmp_path), finished)

    assert reply.error
    assert reply.signed_out is signed_out
