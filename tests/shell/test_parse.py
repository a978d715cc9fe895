import random

import pytest

from te_core import shell
from te_core.shell import Role, parse

TOP = "/repo"


def last(command):
    return parse(command, TOP)[-1]


@pytest.mark.parametrize(
    ("command", "programs"),
    [
        ("a && b || c; d | e\nf & g", "a &&b ||c ;d |e ;f &g"),
        ("echo 'a && b' \"c; d\" e\\;f # g; h", "echo"),
        ("a &&\n  b \\\n --flag 2>&1 |& c", "a &&b |c"),
        ("x && bash -lc 'a; sh -c \"b | c\"' || d", "x &&a ;b |c ||d"),
        ("cat <<'EOF' > f && a\nrm -rf x; it's\nEOF\nb", "cat &&a ;b"),
        ("git commit -m \"$(cat <<'EOF'\nit's ) \"odd\nEOF\n)\" && a", "git &&a"),
        ("echo $((1 << n)); a", "echo ;a"),
        ("for f in *; do a $f; done; if b; then c; fi", "a ;b ;c"),
        ("x && (a; b) | c && { d; }", "x &&a ;b |c &&d"),
        ("sudo -u me env A=1 timeout -k 2 30 nice -n 5 nohup rtk time a", "a"),
        ("bash <<EOF\na\nb\nEOF", "a ;b"),
        ('pwsh -NoProfile -Command "a; & b"', "a ;b"),
    ],
)
def test_a_command_is_split_where_a_shell_would_split_it(command, programs):
    assert " ".join(cmd.operator + cmd.program for cmd in parse(command)) == programs


def test_a_piece_holds_each_part_of_its_command():
    cmd = last("export B=2; cd a && X='1 2' timeout 9 uv run pytest -q t.py > log 2>&1")
    assert cmd.text == "X='1 2' timeout 9 uv run pytest -q t.py > log 2>&1"
    assert cmd.words == ("uv", "run", "pytest", "-q", "t.py")
    assert (cmd.program, cmd.launchers, cmd.arguments) == ("pytest", ("uv",), ("-q", "t.py"))
    assert (cmd.assignments, cmd.exported) == ((("X", "1 2"),), (("B", "2"),))
    assert [(r.operator, r.target) for r in cmd.redirects] == [(">", "log"), ("2>&", "1")]
    assert cmd.directory == "a"


@pytest.mark.parametrize(
    ("form", "arguments", "intent", "ecosystem"),
    [
        (".venv/bin/python -m pytest", "-q x", "tests", "python"),
        ("cd tests && python run.py", "x", "tests", "python"),
        ("source .venv/bin/activate && pytest", "", "tests", "python"),
        ("conda run -n dev python manage.py test", "app", "tests", "python"),
        ("uv run --with pytest pytest", "-x", "tests", "python"),
        ("dotenv -- pytest", "-x", "tests", "python"),
        ("python3.12", "tool.py -m x", "interpreter", "python"),
        ("python", "-c 'import pytest'", "interpreter", "python"),
        ("python -m pip", "install pytest", "package", "python"),
        (r".venv\Scripts\python.exe -m pytest", "x", "tests", "python"),
        ("npx tsc", "--noEmit", "build", "node"),
        ("npm run test:unit", "-- -t x", "tests", "node"),
        ("npm run build:test", "", "build", "node"),
        ("pnpm --filter web test", "", "tests", "node"),
        ("yarn jest", "a", "tests", "node"),
        ("npm", "install jest", "package", "node"),
        ("node --test", "a.js", "tests", "node"),
        ("doppler run --project a --config b -- bun test", "x", "tests", "node"),
        ("node node_modules/mocha/bin/mocha.js", "a.js", "tests", "node"),
        ("go test", "./...", "tests", "go"),
        ("cargo +nightly test", "x", "tests", "rust"),
        ("cargo clippy", "", "build", "rust"),
        ("./gradlew clean :app:test", "--tests X", "tests", "jvm"),
        ("./mvnw -q verify", "", "tests", "jvm"),
        ("bundle exec rspec", "spec/a_spec.rb", "tests", "ruby"),
        ("bin/rails test", "", "tests", "ruby"),
        ("dotnet test", "--no-build", "tests", "dotnet"),
        ("make -j 4 test", "V=1", "tests", "make"),
        ("make", "", "build", "make"),
        ("bash scripts/run_tests.sh", "x", "tests", ""),
        ("./server-test", "x", "none", ""),
        ("test", "-f x", "none", ""),
        ("curl", "-s https://x", "fetch", ""),
        ("git branch", "-a", "git-refs", ""),
        ("git branch", "-D x", "none", ""),
    ],
)
def test_a_piece_has_a_form_an_intent_and_an_ecosystem(form, arguments, intent, ecosystem):
    cmd = last(f"{form} {arguments}")
    assert (cmd.form, cmd.intent.value, cmd.ecosystem.value) == (form, intent, ecosystem)


@pytest.mark.parametrize(
    ("command", "form"),
    [
        ("cd /repo && pytest", "pytest"),
        ("cd /repo/a && cd ../b && pytest", "cd b && pytest"),
        ("(cd a && make); pytest", "pytest"),
        ('cd "$(git rev-parse --show-toplevel)" && pytest', "pytest"),
        ("cd /repository && pytest", "cd /repository && pytest"),
        ("/repo/.venv/bin/pytest", ".venv/bin/pytest"),
    ],
)
def test_a_form_is_spelled_from_the_top(command, form):
    assert last(command).form == form


def test_powershell_sets_variables_and_calls_quoted_paths():
    command = '$env:A = "1"; Set-Location C:\\Repo\\sub; & "C:\\Py 3\\python.exe" -m pytest'
    cmd = parse(command, "c:\\repo")[-1]
    assert (cmd.is_check, cmd.directory, cmd.exported) == (True, "sub", (("A", "1"),))


@pytest.mark.parametrize(
    "command",
    ["pytest --help", "pytest --co -q", "cargo test --no-run", "make -n test", "go test -list ."],
)
def test_help_listings_and_dry_runs_are_no_checks(command):
    assert not last(command).is_check


@pytest.mark.parametrize(
    ("command", "role"),
    [
        ("git -C a show HEAD", Role.READ),
        ("gh run view 1 --log", Role.READ),
        ("xargs grep x", Role.SEARCH),
        ("ls -R", Role.LIST),
        ("A=1", Role.SETUP),
        ("echo x > a.py", Role.WRITE),
        ("./tool", Role.RUN),
    ],
)
def test_a_piece_has_a_role(command, role):
    assert shell.role(last(command)) is role


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("cd src && cat -n a.py ../b.py", ("src/a.py", "b.py")),
        ("sed -n '1,5p' /repo/a.py", ("a.py",)),
        ("head -n 5 a.py", ("a.py",)),
        ("x | tail -5", ()),
        ("git show HEAD~1:src/a.py", ("src/a.py",)),
        ("git diff main -- Makefile", ("Makefile",)),
        ("sed -i s/a/b/ a.py", ()),
    ],
)
def test_printed_files_are_named(command, files):
    assert shell.printed_files(last(command), TOP) == files


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("sed -i '' -E -e s/a/b/ a.py b.py", ("a.py", "b.py")),
        ("perl -0pi -e 's/a/b/' a.py", ("a.py",)),
        ("perl -Mstrict -e 1 a.py", ()),
        ("x | tee -a a.py >/dev/null", ("a.py",)),
        ("git apply <<EOF\n--- a/a.py\n+++ b/a.py\nEOF", ("a.py",)),
        ("git apply fix.diff", (shell.UNNAMED,)),
        ("apply_patch <<EOF\n*** Begin Patch\n*** Update File: a.py\nEOF", ("a.py",)),
        ("python - <<EOF\np = Path('a.py')\np.write_text(open('b').read())\nEOF", ("a.py",)),
        ("node -e \"fs.writeFileSync('a.js', s)\"", ("a.js",)),
        ("Set-Content -Path src\\a.cs -Value x", ("src/a.cs",)),
    ],
)
def test_written_files_are_named(command, files):
    assert shell.written_files(last(command), TOP) == files


@pytest.mark.parametrize(
    "command",
    [
        *("sleep 5; curl x", "Start-Sleep 5", "wait", "watch ls", "pg_isready", "pgrep node"),
        *("gh run watch 1", "gh pr checks", "glab ci status", "kubectl -n a get pods"),
        *("docker wait db", "aws ec2 wait instance-running", "kill -0 12", "nc -z localhost 80"),
        *("tail -f log", "tail -F log", "docker logs --follow db", "Get-Content log -Wait"),
    ],
)
def test_waiting_is_polling(command):
    assert shell.polls(parse(command))
    assert shell.may_poll(command)


def test_a_wait_before_tests_or_a_plain_look_is_no_polling():
    assert not shell.may_poll("git status && tail log")
    assert not any(shell.polls(parse(c)) for c in ("sleep 1; pytest", "tail log", "echo sleep"))


@pytest.mark.parametrize("unit", ["a;", "$(", '"$(', "(", "a ", "''", "sudo ", "x" * 99, "<<a "])
def test_past_the_limits_the_rest_is_one_unread_piece(unit):
    cmds = parse(unit * 10_000 + "; pytest")
    assert len(cmds) <= shell.MAX_COMMANDS + 1
    assert cmds[-1].words == ()


def test_no_mixture_of_syntax_raises_and_every_text_is_from_the_command():
    rng = random.Random(3)
    parts = [*" \n\t'\"\\`$(){}<>|&;#=@-2\0é", " ", " ", "<<E", "\nE\n", "$(", "@'\n", "$env:A"]
    words = "cd env for do done npm run uv -m python git sed -i -- mise x make export source tee"
    parts += [f" {word} " for word in words.split()]
    for _ in range(5000):
        command = "".join(rng.choices(parts, k=rng.randrange(16)))
        parse(f"sh -c {command}")
        for cmd in parse(command, TOP):
            assert cmd.text in command
            for ask in (shell.role, shell.waits, shell.printed_files, shell.written_files):
                ask(cmd)
