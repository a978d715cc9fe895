"""List the known programs: what each does, in which ecosystem, and what launches it."""

from __future__ import annotations

from collections.abc import Mapping

from attrs import frozen

from te_core.shell.records import Ecosystem, Intent


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


@frozen
class Runner:
    ecosystem: Ecosystem
    intent: Intent
    """What it does when no verb says otherwise."""
    verbs: Mapping[str, Intent]
    """A verb of two words is spelled with `+`."""
    launches: frozenset[str]
    """Verbs after which another command follows. With `*`, one follows at once."""
    scripts: frozenset[str]
    """Verbs before a name that the project chose. With `*`, any other word is such a name."""
    valued: frozenset[str]
    """Options that take the next word, among those that can come before the verb."""
    dry: frozenset[str]
    """Its own options that keep it from running anything."""


def _row(
    programs: str,
    intent: Intent = Intent.NONE,
    *,
    launches: str = "",
    scripts: str = "",
    valued: str = "",
    dry: str = "",
    **verbs: str,
) -> tuple[str, Runner]:
    intents = {verb: Intent(kind) for kind, words in verbs.items() for verb in words.split()}
    options = names(launches), names(scripts), names(valued), names(dry)
    return programs, Runner(Ecosystem.NONE, intent, intents, *options)


_TESTS, _BUILD, _PACKAGE, _RUN = Intent.TESTS, Intent.BUILD, Intent.PACKAGE, Intent.INTERPRETER
_INSTALLS = "install i ci add remove rm uninstall update upgrade ls list outdated audit why link"
_NODE_OPTIONS = "-C --prefix --dir --cwd --filter -F --workspace -p --package --env-file"
_UV_OPTIONS = (
    "--with --python -p --project --directory --extra --group --package --from --env-file "
    "--with-requirements --with-editable --only-group --index --spec"
)

# fmt: off
_TABLE = {
    Ecosystem.PYTHON: (
        _row("python py ipython", _RUN, valued="-W -X"),
        _row("pytest py.test", _TESTS, dry="--co --fixtures --markers --setup-plan -V"),
        _row("unittest nose2 nosetests doctest trial behave ward", _TESTS),
        _row("tox nox", _TESTS, dry="-l -a list --listenvs --notest --showconfig --list-sessions"),
        _row("django-admin django manage.py", tests="test", build="check"),
        _row("setup.py", _PACKAGE, tests="test", build="build build_ext sdist bdist_wheel"),
        _row("coverage", launches="run", valued="--source --rcfile --include --omit"),
        _row("ruff", _BUILD, build="check format"),
        _row("mypy pyright basedpyright ty pyrefly flake8 pylint black isort bandit pyflakes "
             "pycodestyle py_compile compileall sphinx-build mkdocs pre-commit", _BUILD),
        _row("pip", _PACKAGE),
        _row("uv", _PACKAGE, launches="run tool+run", package="pip", build="build",
             valued=_UV_OPTIONS),
        _row("uvx", launches="*", valued=_UV_OPTIONS),
        _row("poetry pipenv pdm hatch rye pipx pixi", _PACKAGE, launches="run", tests="test",
             build="build lint fmt", valued="-C --directory -e --environment --spec"),
        _row("conda mamba micromamba", _PACKAGE, launches="run",
             valued="-n --name -p --prefix --cwd"),
    ),
    Ecosystem.NODE: (
        _row("node nodejs tsx ts-node", _RUN, valued="-r --require --import --loader"),
        _row("jest mocha ava tap jasmine uvu karma vscode-test", _TESTS,
             dry="--listTests --showConfig --init --clearCache"),
        _row("vitest", _TESTS, dry="list init"),
        _row("playwright", tests="test", package="install"),
        _row("cypress", tests="run"),
        _row("tsc tsgo vue-tsc eslint prettier biome oxlint stylelint webpack rollup esbuild tsup "
             "svelte-check", _BUILD),
        _row("vite next nuxt astro ng react-scripts vue-cli-service", tests="test",
             build="build lint check"),
        _row("npx pnpx bunx corepack c8 nyc", launches="*", valued="-p --package --reporter"),
        _row("npm", _PACKAGE, launches="exec x", scripts="run run-script", tests="test t",
             none="start", valued=_NODE_OPTIONS + " -w"),
        _row("pnpm yarn", _PACKAGE, launches="exec dlx", scripts="run *", tests="test t",
             package=_INSTALLS, valued=_NODE_OPTIONS + " workspace"),
        _row("bun", _RUN, launches="x", scripts="run *", tests="test", build="build",
             package=_INSTALLS + " pm", valued="--cwd --filter -F --env-file"),
        _row("deno", _RUN, scripts="task", tests="test", build="check lint fmt compile",
             package="install add"),
        _row("turbo nx lerna", scripts="run *", valued="--filter -F --scope"),
    ),
    Ecosystem.GO: (
        _row("go", tests="test", build="build vet fmt generate", interpreter="run",
             package="mod get install", valued="-C", dry="-list -c -n"),
        _row("gotestsum ginkgo", _TESTS),
        _row("golangci-lint staticcheck gofmt gofumpt goimports govulncheck", _BUILD),
    ),
    Ecosystem.RUST: (
        _row("cargo cross", tests="test t nextest+run nextest tarpaulin llvm-cov",
             build="build b check c clippy fmt doc", interpreter="run r",
             package="add remove install update fetch tree",
             valued="-C -Z --config --manifest-path", dry="--no-run list"),
        _row("rustc rustfmt", _BUILD),
        _row("rustup", _PACKAGE),
    ),
    Ecosystem.JVM: (
        _row("mvn mvnw mvnd", _BUILD, scripts="*", tests="verify", build="package install",
             valued="-f --file -pl --projects -P -s -T -D",
             dry="-DskipTests -DskipTests=true -Dmaven.test.skip=true"),
        _row("gradle gradlew", _BUILD, scripts="*", tests="check",
             valued="-p --project-dir -x --tests", dry="-m"),
        _row("sbt ant lein mill", _BUILD, scripts="*"),
        _row("java kotlin scala", _RUN),
        _row("javac kotlinc scalac ktlint", _BUILD),
    ),
    Ecosystem.RUBY: (
        _row("ruby", _RUN, valued="-I -r"),
        _row("rspec cucumber", _TESTS, dry="--init"),
        _row("rake rails", scripts="*", dry="-T --tasks -n"),
        _row("rubocop standardrb srb", _BUILD),
        _row("bundle bundler", _PACKAGE, launches="exec"),
        _row("gem", _PACKAGE),
    ),
    Ecosystem.DOTNET: (
        _row("dotnet", tests="test vstest", build="build publish format pack msbuild",
             interpreter="run", package="restore add remove tool nuget", dry="-t"),
        _row("vstest.console nunit3-console xunit.console invoke-pester", _TESTS),
        _row("msbuild csc", _BUILD),
        _row("nuget", _PACKAGE),
    ),
    Ecosystem.MAKE: (
        _row("make gmake", _BUILD, scripts="*", tests="check", valued="-C -f --directory",
             dry="-n --just-print -q"),
        _row("just task mage", scripts="*", valued="-f --justfile -d", dry="-l -n --summary"),
        _row("mise", launches="exec x", scripts="run r *", package="install use", valued="-C"),
        _row("ctest", _TESTS, dry="-N"),
        _row("bazel bazelisk meson ninja", _BUILD, tests="test", build="build", valued="-C",
             dry="-n"),
        _row("cmake gcc g++ cc clang clang++ clang-tidy", _BUILD),
    ),
    Ecosystem.OTHER: (
        _row("phpunit pest bats busted prove", _TESTS),
        _row("swift mix dart flutter zig stack cabal", tests="test build+test",
             build="build compile analyze"),
        _row("composer", _PACKAGE, scripts="run run-script", launches="exec", tests="test"),
        _row("php perl lua rscript julia", _RUN),
        _row("shellcheck shfmt hadolint actionlint yamllint markdownlint phpstan", _BUILD),
        _row("apt apt-get brew dnf yum apk pacman winget choco", _PACKAGE),
    ),
    Ecosystem.NONE: (
        _row("curl wget invoke-webrequest invoke-restmethod iwr irm", Intent.FETCH),
        _row("dotenv cross-env env-cmd xvfb-run", launches="*", valued="-e -f -c -v -s"),
        _row("dotenvx doppler op infisical", launches="run", valued="-f --env-file"),
        _row("pyenv rbenv asdf fnm", launches="exec"),
        _row("volta", launches="run", valued="--node"),
    ),
}
# fmt: on

RUNNERS: Mapping[str, Runner] = {
    program: Runner(eco, row.intent, row.verbs, row.launches, row.scripts, row.valued, row.dry)
    for eco, rows in _TABLE.items()
    for programs, row in rows
    for program in programs.split()
}

DRY = names(
    "--help -h -help --version -version --dry-run --dryrun --list --list-tests --collect-only"
)
"""Options that keep any runner from running."""

WRAPPERS: Mapping[str, frozenset[str]] = {
    "sudo": names("-u -g -C -D -p"),
    "env": names("-u --unset -C --chdir"),
    "time": names("-f -o"),
    "timeout": names("-s --signal -k --kill-after"),
    "gtimeout": names("-s --signal -k --kill-after"),
    "nice": names("-n"),
    "ionice": names("-c -n"),
    "stdbuf": names("-i -o -e"),
    "xargs": names("-I -n -P -L -d -a -E"),
    "watch": names("-n --interval"),
    "doas": names("-u -C"),
    **dict.fromkeys(("nohup", "rtk", "command", "exec", "builtin", "setsid"), frozenset()),
    **dict.fromkeys(("gtime", "caffeinate", "chronic", "unbuffer", "taskset", "chrt"), frozenset()),
}
"""Programs that only pass a command on, each with its options that take a value."""

SHELLS = names("sh bash zsh dash ksh ash fish pwsh powershell cmd")

TEST_WORDS = names("test tests spec specs e2e unittest unittests runtests pytest jest vitest rspec")
BUILD_WORDS = names(
    "build lint check checks typecheck types tsc compile fmt format vet clippy assemble verify"
)
NOT_TESTING = names(
    "build compile classes lint typecheck types clean setup install gen generate create seed list "
    "data fixtures server deps prepare utils helper helpers settings config"
)
"""Words that make a name such as `build:test` or `testClasses` something other than a test run."""
