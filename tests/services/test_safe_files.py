import os
import stat
import subprocess
import sys

import pytest

from te_core.model import Refusal
from te_core.safe_files import locked, private_dir, remove_own_file, write_atomic, write_own_file


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_new_file_is_private_and_an_old_one_keeps_its_mode(tmp_path):
    path = tmp_path / "new folder" / "설정"
    write_atomic(path, "한\r\n")
    assert (path.read_bytes(), mode(path)) == ("한\r\n".encode(), 0o600)
    path.chmod(0o664)
    write_atomic(path, b"two")
    assert mode(path) == 0o664
    write_atomic(path, b"three", 0o755)
    assert mode(path) == 0o755


def test_a_symlinked_dotfile_stays_a_link(tmp_path):
    (tmp_path / "link").symlink_to("target")
    write_atomic(tmp_path / "link", "new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "target").read_text() == "new"


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "file"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        write_atomic(path, "new")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_replace_that_a_reader_holds_up_is_tried_again_as_on_windows(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(), PermissionError()], os.replace

    def held_up(source, target):
        if refusals:
            raise refusals.pop()
        replace(source, target)

    monkeypatch.setattr("te_core.safe_files._RETRY_PAUSES", (0, 0))
    monkeypatch.setattr(os, "replace", held_up)
    write_atomic(tmp_path / "file", "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["new"]


def test_a_private_folder_is_created_or_tightened(tmp_path):
    folder = private_dir(tmp_path / "a" / "b")
    assert mode(folder) == 0o700
    folder.chmod(0o755)
    assert mode(private_dir(folder)) == 0o700


def test_a_lock_keeps_others_out_and_dies_with_its_process(tmp_path):
    script = (
        "import sys, pathlib; from te_core.safe_files import locked\n"
        "with locked(pathlib.Path(sys.argv[1]), 5): print(flush=True); input()"
    )
    lock = tmp_path / "lock"
    command = [sys.executable, "-c", script, lock]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(TimeoutError, match="still locked"), locked(lock, 0.05):
            pass
        holder.kill()
    with locked(lock, 5):
        pass


def test_a_file_of_ours_is_rewritten_only_when_it_differs(tmp_path):
    path = tmp_path / "plugin.js"
    write_own_file(path, "// TokenEconomizer 1")
    first = path.stat().st_ino
    write_own_file(path, "// TokenEconomizer 1")
    assert (path.stat().st_ino, mode(path)) == (first, 0o644)
    write_own_file(path, "// tokeneconomizer 2")
    assert path.read_text().endswith("2")
    assert [remove_own_file(path), remove_own_file(path)] == [True, False]


def test_somebody_elses_file_is_neither_replaced_nor_removed(tmp_path):
    path = tmp_path / "plugin.js"
    path.write_text("mine")
    with pytest.raises(Refusal, match=r"plugin\.js exists"):
        write_own_file(path, "// TokenEconomizer")
    assert not remove_own_file(path)
    assert path.read_text() == "mine"
