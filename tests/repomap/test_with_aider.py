import json
import os
import shutil
from pathlib import Path

import pytest

AIDER = os.environ.get("TE_TEST_AIDER_PYTHON")
PACKAGES = Path(__file__).parents[2] / "packages"
pytestmark = pytest.mark.skipif(not AIDER, reason="needs aider: the nox session `repomap` has it")


@pytest.mark.agent("claude")
def test_the_map_of_this_project_reaches_the_first_request_within_its_size(agent):
    box = agent.box
    shutil.copytree(PACKAGES, box.repo / "packages", ignore=shutil.ignore_patterns("__pycache__"))
    box.commit()
    (box.root / "bin").mkdir()
    (box.root / "bin/aider").symlink_to(Path(AIDER).with_name("aider"))
    box.path.append(box.root / "bin")
    box.te("setup")
    bare = agent.hello()
    drawn = box.te_json("repomap", "refresh")
    assert 1200 < drawn["tokens"] <= 2048
    assert "class " in drawn["map"]

    box.te("config", "set", "repomap=start")
    request = agent.hello()
    assert json.dumps(drawn["map"], ensure_ascii=False)[1:-1] in request.text
    assert request.tokens - bare.tokens < 2048 * 1.15  # the request's JSON escapes line breaks

    box.te("config", "set", "repomap=on", "repomap_tokens=400", "repomap_timeout=25")
    assert "def seconds_to_wait" not in box.te_json("repomap", "refresh")["map"]
    assert "def seconds_to_wait" in agent.session("Explain seconds_to_wait.", "Done.").first.text
    assert box.run("git", "status", "--porcelain", "--ignored").stdout == ""
