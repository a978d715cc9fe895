"""Tell from a simple command's words what it runs, and how that is spelled."""

from __future__ import annotations

import re
from collections.abc import Sequence

from attrs import Factory, define

from te_core.shell.paths import program_name
from te_core.shell.records import Ecosystem, Intent
from te_core.shell.runners import (
    BUILD_WORDS,
    DRY,
    NOT_TESTING,
    RUNNERS,
    SHELLS,
    TEST_WORDS,
    Runner,
    names,
)

MAX_LAUNCHERS = 6

_NAME_PART = re.compile("[A-Z]?[a-z0-9]+|[A-Z]+")
_SCRIPT_ENDINGS = (".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".rb", ".ps1", ".php", ".pl")
_INLINE = names("-c -e -p -E --eval --print -")
_WITH_VERBS = {
    "git": names("-C -c --git-dir --work-tree"),
    "gh": names("-R --repo"),
    "glab": names("-R --repo"),
    "docker": names("-H --context"),
    "podman": names("--url"),
    "kubectl": names("-n --namespace --context --kubeconfig"),
}
_REF_LISTING = names("-a -r -v -vv -av -avv -va -rv -l --all --remotes --list --verbose --no-color")


@define
class Naming:
    program: str = ""
    subcommand: str = ""
    intent: Intent = Intent.NONE
    ecosystem: Ecosystem = Ecosystem.NONE
    launchers: list[str] = Factory(list)
    length: int = 0
    """How many of the words belong to the form."""
    dry: bool = False


def name(words: Sequence[str], directory: str) -> Naming:
    found = Naming()
    at = 0
    while at < len(words):
        found.program, found.length = program_name(words[at]), at + 1
        runner = RUNNERS.get(found.program)
        if runner is None:
            _other(found, words, at, directory)
            break
        if runner.ecosystem is not Ecosystem.NONE:
            found.ecosystem = runner.ecosystem
        following = _runner(found, runner, words, at + 1, directory)
        if following >= len(words) or len(found.launchers) >= MAX_LAUNCHERS:
            break
        found.launchers.append(found.program)
        found.intent, found.subcommand, at = Intent.NONE, "", following
    if found.intent is not Intent.NONE:
        own = runner.dry if runner else frozenset()
        options = {*words[at + 1 :], *(word.partition("=")[0] for word in words[at + 1 :])}
        found.dry = not (DRY.isdisjoint(options) and own.isdisjoint(options))
    return found


def skip_options(words: Sequence[str], at: int, valued: frozenset[str]) -> int:
    """The position of the first word from `at` on that is no option and no option's value."""
    while at < len(words):
        word = words[at]
        if word == "--":
            return at + 1
        if word in valued:
            at += 2
        elif word.startswith(("-", "+")) or "=" in word:
            at += 1
        else:
            break
    return min(at, len(words))


def _runner(found: Naming, runner: Runner, words: Sequence[str], start: int, directory: str) -> int:
    """Fill in `found`. Returns where the command that it launches begins, else the end."""
    found.intent, end = runner.intent, len(words)
    at = skip_options(words, start, runner.valued)
    options = words[start:at]
    if runner.intent is Intent.INTERPRETER:
        if "--test" in options:
            found.intent, found.length = Intent.TESTS, words.index("--test", start) + 1
            return end
        if "-m" in options:
            return at
        if not _INLINE.isdisjoint(options):
            return end
    if "*" in runner.launches:
        return _launched(runner, words, start)
    if at == end:
        return end
    verb, pair = words[at], "+".join(words[at : at + 2])
    size = 2 if pair != verb and (pair in runner.verbs or pair in runner.launches) else 1
    key = pair if size == 2 else verb
    if key in runner.launches:
        return _launched(runner, words, at + size)
    if key in runner.verbs:
        found.intent, found.subcommand, found.length = runner.verbs[key], verb, at + size
    if verb in runner.scripts and at + 1 < end:
        return _scripts(found, runner, words, skip_options(words, at + 1, runner.valued), directory)
    if "*" in runner.scripts and (key not in runner.verbs or runner.ecosystem is Ecosystem.JVM):
        return _scripts(found, runner, words, at, directory)
    if runner.intent is Intent.INTERPRETER and key not in runner.verbs:
        return _file(found, words, at, directory)
    return end


def _launched(runner: Runner, words: Sequence[str], start: int) -> int:
    """Where a launcher's command begins. Its `--` says so best, as no table has every option."""
    at = skip_options(words, start, runner.valued)
    if start < at < len(words) or runner.ecosystem is Ecosystem.MAKE:
        known = at < len(words) and words[at] in RUNNERS
        if not known and "--" in words[at:] and "--" not in words[start:at]:
            return words.index("--", at) + 1
    return at


def _scripts(found: Naming, runner: Runner, words: Sequence[str], at: int, directory: str) -> int:
    """Read the scripts or targets from `at` on. Of several, one that tests says most."""
    end = len(words)
    while at < end and words[at].isdigit():  # the value of `-j`
        at = skip_options(words, at + 1, runner.valued)
    if at == end:
        return end
    if runner.ecosystem is Ecosystem.NODE:
        tool = RUNNERS.get(words[at])
        if tool and tool.ecosystem is Ecosystem.NODE and found.program in ("pnpm", "yarn", "bun"):
            return at
        if words[at].endswith(_SCRIPT_ENDINGS):
            found.intent = Intent.INTERPRETER
            return _file(found, words, at, directory)
    several = runner.ecosystem is Ecosystem.JVM or found.program in ("make", "gmake", "turbo")
    best = Intent.NONE
    found.subcommand, found.length = words[at], at + 1
    while at < end and best is not Intent.TESTS:
        intent = runner.verbs.get(words[at]) or _intent_of_name(words[at])
        if intent is Intent.TESTS or (intent is not Intent.NONE and best is Intent.NONE):
            best, found.subcommand, found.length = intent, words[at], at + 1
        at = skip_options(words, at + 1, runner.valued) if several else end
    found.intent = Intent.BUILD if best is Intent.NONE and runner.intent is Intent.BUILD else best
    return end


def _file(found: Naming, words: Sequence[str], at: int, directory: str) -> int:
    """Classify the file given to an interpreter: a runner, a script of tests, or any script."""
    if program_name(words[at]) in RUNNERS:
        return at
    if _intent_of_script(words[at], directory) is Intent.TESTS:
        found.intent, found.length = Intent.TESTS, at + 1
    return len(words)


def _other(found: Naming, words: Sequence[str], at: int, directory: str) -> None:
    if (valued := _WITH_VERBS.get(found.program)) is not None:
        verb = skip_options(words, at + 1, valued)
        if verb < len(words):
            found.subcommand, found.length = words[verb], verb + 1
            if found.program == "git":
                found.intent = _git_intent(words[verb], words[verb + 1 :])
        return
    if found.program in SHELLS:
        at = skip_options(words, at + 1, names("-o -ExecutionPolicy"))
        if at == len(words):
            return
        found.launchers.append(found.program)
        found.program, found.length = program_name(words[at]), at + 1
    word = words[at].replace("\\", "/")
    if found.launchers or "/" in word or word.endswith(_SCRIPT_ENDINGS):
        if not word.startswith(("/bin/", "/usr/bin/")):
            found.intent = _intent_of_script(word, directory)
        if word.endswith(".py"):
            found.ecosystem = Ecosystem.PYTHON
        if found.intent is Intent.NONE and words[at + 1 : at + 2] == ["test"] and "/" in word:
            found.intent, found.subcommand, found.length = Intent.TESTS, "test", at + 2
        if found.intent is Intent.NONE and found.launchers[-1:] == ["python"]:
            found.intent = Intent.INTERPRETER


def _git_intent(verb: str, rest: Sequence[str]) -> Intent:
    if verb in ("clone", "fetch", "pull", "ls-remote"):
        return Intent.FETCH
    lists = verb in ("remote", "branch") and _REF_LISTING.issuperset(rest)
    return Intent.GIT_REFS if lists or (verb, *rest[:1]) == ("stash", "list") else Intent.NONE


def _intent_of_script(path: str, directory: str) -> Intent:
    folder, _, file = f"{directory}/{path}".replace("\\", "/").rpartition("/")
    stem = file.rpartition(".")[0] or file
    if stem in ("run", "runner", "run_all") and folder.rpartition("/")[2] in TEST_WORDS:
        return Intent.TESTS
    if stem == file and not stem.startswith(("test", "run")) and stem.endswith("test"):
        return Intent.NONE  # a trial build of some program, such as `./server-test`
    return _intent_of_name(stem)


def _intent_of_name(chosen: str) -> Intent:
    """What a name such as `test:unit`, `integrationTest` or `lint-fix` promises."""
    parts = {part.lower() for part in _NAME_PART.findall(chosen[:100])}
    if parts & TEST_WORDS and (chosen.startswith(("test:", "test_")) or not parts & NOT_TESTING):
        return Intent.TESTS
    return Intent.BUILD if parts & BUILD_WORDS else Intent.NONE
