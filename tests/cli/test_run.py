"""What an agent inherits from `te run`."""

import sys

import pytest

from te_core.hosts import Plugins


@pytest.fixture
def run_as_agent(box):
    host = Plugins().hosts()[0]
    box.path.append(box.root / "bin")

    def run(program, *options, **variables):
        box.write(box.root / "bin" / host.info.executable, program).chmod(0o700)
        return box.te(*options, "run", host.name, env=variables)

    return run


def test_a_pipe_that_closes_ends_its_writer_as_it_would_without_te(run_as_agent):
    done = run_as_agent("#!/bin/sh\nyes | head -n 1\n")
    assert (done.stdout, done.stderr) == ("y\n", "")


def test_the_agent_is_told_the_folder_that_it_was_started_in(run_as_agent, box):
    folder = box.write("lib/module.py", "").parent
    # Not a shell, which would mend the variable.
    program = f"#!{sys.executable} -IS\nimport os; print(os.environ['PWD'])\n"
    done = run_as_agent(program, "--cwd", folder, PWD=str(box.repo))
    assert done.stdout.splitlines()[0] == str(folder)


def test_an_agent_without_launch_flags_does_not_inherit_the_mark_of_one(run_as_agent):
    assert run_as_agent('#!/bin/sh\necho "[$TE_LAUNCHED]"\n', TE_LAUNCHED="x").stdout == "[]\n"
