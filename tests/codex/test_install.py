import json
import os
import shutil
import subprocess

import pytest

from codex.rollout import HOST
from te_codex import hooks, trust
from te_core import documents
from te_core.api import Ownership, Refusal
from te_core.safe_files import write_atomic
from te_core.state_root import StateRoot


class User:
    def __init__(self, env):
        self.env, self.root = env, StateRoot(env.home / "state's root")
        self.hooks, self.config = (env.home / ".codex" / n for n in ("hooks.json", "config.toml"))
        self.arguments = (env, self.root.launchers, Ownership(self.root.path))

    def set_up(self, *, agree=True):
        write_atomic(self.root.launchers.hook, "#!/bin/sh\nexit 2\n", 0o700)
        HOST.install(*self.arguments)
        if agree:
            HOST.grant(*self.arguments)

    def uninstall(self):
        HOST.uninstall(*self.arguments)

    def doctor(self):
        return HOST.doctor(self.env, self.root.launchers, self.env.cwd)[0]

    def handlers(self):
        return hooks.handlers(self.hooks, self.root.launchers)

    def add_hook(self, command):
        data = json.loads(self.hooks.read_text()) if self.hooks.exists() else {"hooks": {}}
        group = {"hooks": [{"type": "command", "command": command}]}
        data["hooks"].setdefault("Stop", []).append(group)
        self.hooks.write_text(json.dumps(data, indent=4))
        return next(handler for handler in self.handlers() if handler.group == group)

    def review(self, handler):
        """Trust a handler as Codex's own review does."""
        with self.config.open("a") as file:
            file.write(f'\n[hooks.state."{handler.key}"]\ntrusted_hash = "{handler.hash}"\n')

    def trusted(self):
        known = trust.states(self.env)
        return [
            h.group["hooks"][0]["command"] for h in self.handlers() if trust.is_trusted(h, known)
        ]

    def files(self):
        return {f: f.read_bytes() for f in self.hooks.parent.rglob("*") if f.is_file()}


@pytest.fixture
def user(env):
    return User(env)


def test_nothing_is_trusted_without_consent(user):
    user.set_up(agree=False)
    assert not user.config.exists()
    assert "not trusted" in user.doctor().text
    assert HOST.consent(user.env, user.root.launchers)
    user.set_up()
    assert user.doctor().ok
    assert not HOST.consent(user.env, user.root.launchers)


def test_consent_trusts_none_of_the_users_hooks(user):
    user.add_hook("unreviewed")
    user.set_up()
    assert "unreviewed" not in user.trusted()


def test_uninstall_gives_both_files_back_byte_for_byte(user):
    user.config.write_text('# mine\nmodel = "x"  # this one\n')
    user.review(user.add_hook("mine"))
    before = user.files()
    user.set_up()
    assert "mine" in user.trusted()
    user.uninstall()
    assert user.files() == before


def test_hooks_added_after_ours_keep_their_trust_and_gain_none(user):
    user.set_up()
    user.review(user.add_hook("first"))
    user.add_hook("unreviewed")
    user.review(user.add_hook("third"))
    user.uninstall()
    assert user.trusted() == ["first", "third"]
    assert len(trust.states(user.env)) == 2


def test_the_record_of_a_hook_that_is_gone_makes_way_and_returns(user):
    user.review(user.add_hook("gone"))
    user.hooks.unlink()
    before = user.files()
    user.set_up()
    assert user.doctor().ok
    user.uninstall()
    assert user.files() == before


def test_trust_from_codexs_own_review_goes_with_our_hooks(user):
    user.config.write_text('model = "x"\n')
    before = user.files()
    user.set_up(agree=False)
    for handler in user.handlers():
        user.review(handler)
    assert user.doctor().ok
    user.uninstall()
    assert user.files() == before


def test_uninstall_works_after_the_state_root_was_deleted(user):
    user.review(user.add_hook("mine"))
    user.set_up()
    shutil.rmtree(user.root.path)
    user.uninstall()
    assert [handler.is_ours for handler in user.handlers()] == [False]
    assert set(user.files()) == {user.hooks, user.config}
    assert (user.trusted(), len(trust.states(user.env))) == (["mine"], 1)


def test_a_broken_hooks_file_is_refused_and_left_alone(user):
    user.hooks.write_text("{broken")
    with pytest.raises(Refusal, match=r"hooks\.json"):
        user.set_up()
    assert user.files() == {user.hooks: b"{broken"}
    assert not user.doctor().ok


def test_doctor_sees_hooks_that_are_switched_off(user):
    user.config.write_text("[features]\nhooks = false\n")
    user.set_up()
    assert "features.hooks" in user.doctor().text


def test_our_command_succeeds_whatever_the_launcher_does(user):
    user.set_up()
    command = user.handlers()[0].group["hooks"][0]["command"]
    done = subprocess.run(["/bin/sh", "-c", command], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_read_only_configuration_is_left_as_it_is(user, monkeypatch):
    user.review(user.add_hook("gone"))
    user.hooks.unlink()
    before = user.config.read_bytes()
    # File modes do not stop root.
    monkeypatch.setattr(os, "access", lambda path, _: path != user.config)
    with pytest.raises(Refusal, match="read-only"):
        user.set_up()
    assert user.config.read_bytes() == before


def test_what_codex_saves_while_trust_is_being_taken_out_is_not_lost(user, monkeypatch):
    user.set_up(agree=False)
    user.review(user.handlers()[0])
    edit = documents.edit

    def while_codex_saves(*arguments, **options):
        monkeypatch.undo()
        user.config.write_text(f'model = "new"\n{user.config.read_text()}')
        return edit(*arguments, **options)

    monkeypatch.setattr(documents, "edit", while_codex_saves)
    with pytest.raises(Refusal, match="meanwhile"):
        user.uninstall()
    user.uninstall()
    assert documents.load(user.config, "toml") == {"model": "new"}
