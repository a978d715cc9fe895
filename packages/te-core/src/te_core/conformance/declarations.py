"""Check that a plugin declares what it implements, and that its commands are well formed."""

from __future__ import annotations

import json
import re
from contextlib import suppress

from te_core.conformance.base import Base, ReplySample, needs
from te_core.hosts import Host
from te_core.model import Capability, Entry, Environment, Finished, Question, Refusal

# The hook that does the work of a capability. Each implies the other.
OWN_HOOK = {
    Capability.PRUNE_BY_FILE: "te_prune_entries",
    Capability.PRUNE_BY_LAUNCH: "te_launch",
    Capability.MODEL_CALLS: "te_question",
}
# A hook, and those that it is useless without.
COMPANIONS = {
    "te_install": ("te_uninstall", "te_doctor"),
    "te_consent": ("te_grant",),
    "te_decode": ("te_render",),
    "te_read_log": ("te_logs", "te_logs_at", "te_locate"),
    "te_logs": ("te_read_log",),
    "te_prune_entries": ("te_settings_file",),
    "te_budget_entries": ("te_settings_file",),
    "te_output_limit_entries": ("te_settings_file",),
    "te_question": ("te_reply",),
}


class Declarations(Base):
    def test_the_host_is_named_and_its_versions_are_oldest_first(self, host: Host) -> None:
        info = host.info
        assert re.fullmatch(r"[a-z][a-z0-9]*", info.name), "it is used in settings and paths"
        assert info.title
        assert info.executable
        assert "status" in host.spell("status")
        versions = [[int(n) for n in re.findall(r"\d+", v)] for v in info.tested_versions]
        assert versions
        assert versions == sorted(versions)

    def test_capabilities_match_the_hooks_implemented(self, host: Host) -> None:
        for capability, hook in OWN_HOOK.items():
            assert host.can(capability) == host.implements(hook), f"{capability} goes with {hook}"
        assert host.can(Capability.BUDGET) or not host.implements("te_budget_entries")
        by_file = host.implements("te_budget_entries") or host.implements("te_setting")
        limits = host.implements("te_output_limit_entries") or host.implements("te_setting")
        assert limits or not host.can(Capability.OUTPUT_LIMIT)
        assert by_file or host.implements("te_render") or not host.can(Capability.BUDGET)

    def test_no_hook_lacks_the_hooks_that_it_depends_on(self, host: Host) -> None:
        for hook, others in COMPANIONS.items():
            missing = [other for other in others if not host.implements(other)]
            assert not (host.implements(hook) and missing), f"{hook} needs {missing}"

    def test_samples_are_given_for_what_the_plugin_reads(self, host: Host) -> None:
        assert bool(self.logs) == host.implements("te_read_log")
        assert bool(self.hooks) == host.implements("te_decode")

    def test_a_plain_shell_is_not_taken_for_the_agents(self, host: Host, env: Environment) -> None:
        assert host.shell_session(env) is None

    def test_the_settings_file_is_in_the_checkout_and_entries_are_plain_data(
        self, host: Host, env: Environment
    ) -> None:
        needs(host, "te_settings_file")
        file = host.settings_file(env, env.cwd)
        assert file is None or file.path.is_relative_to(env.cwd)
        budget = max(host.info.min_budget, 120_000)
        values = {"context_budget": budget, "tool_output_limit": 4000}
        entries: list[Entry] = []
        for lever, value in values.items():
            with suppress(Refusal):
                entries += host.setting(lever, value, env, env.cwd) or ()
        for entry in entries:
            assert entry.path
            assert json.loads(json.dumps(entry.value)) == entry.value

    def test_a_launch_keeps_the_persons_arguments(self, host: Host, env: Environment) -> None:
        needs(host, "te_launch")
        assert host.launch(env, [], ["--flag", "two words"]) in ([], ["--flag", "two words"])

    def test_a_question_reaches_the_command_whole(self, host: Host, env: Environment) -> None:
        needs(host, "te_question")
        question = _question(env)
        command = host.question(env, question)
        files = [f.read_text("utf-8", "replace") for f in env.cwd.rglob("*") if f.is_file()]
        sent = "\n".join([*command.argv, command.stdin, *command.variables.values(), *files])
        assert command.argv[0] == question.executable
        for part in (question.system, question.prompt, question.model):
            assert part in sent

    def test_a_failed_question_is_an_error_and_no_answer(
        self, host: Host, env: Environment
    ) -> None:
        needs(host, "te_reply")
        for finished in (
            Finished(exit_code=None),
            Finished(exit_code=1, stderr="something broke"),
            Finished(exit_code=1, stdout='[]\nnull\n{"type": 1'),
        ):
            reply = host.reply(_question(env), finished)
            assert reply.error or not reply.text, finished
            assert not reply.signed_out, "this would pause every later call"

    def test_a_reply_gives_its_text_and_usage(
        self, host: Host, env: Environment, reply_sample: ReplySample
    ) -> None:
        reply = host.reply(_question(env), reply_sample.finished)
        assert (reply.text.strip(), reply.error) == (reply_sample.text, "")
        assert reply_sample.usage in (None, reply.usage)

    def test_a_task_carries_its_prompt(self, host: Host, env: Environment) -> None:
        needs(host, "te_task")
        command = host.task(env, "Fix the failing test.", "")
        assert any("Fix the failing test." in part for part in (*command.argv, command.stdin))


def _question(env: Environment) -> Question:
    return Question(
        system="Answer in one word.",
        prompt="Is it stuck?",
        model="vendor/small-model",
        folder=env.cwd,
        executable=str(env.home / "bin" / "agent"),
    )
