import pytest

from te_core.api import Environment


@pytest.fixture
def env(tmp_path):
    home = tmp_path.resolve() / "home"
    for folder in (".codex", "app"):
        (home / folder).mkdir(parents=True)
    return Environment({"HOME": str(home)}, home / "app")
