import pytest

from opencode.samples import load_database
from te_core.model import Environment


@pytest.fixture
def env(tmp_path):
    return Environment({"HOME": str(tmp_path)}, tmp_path)


@pytest.fixture(params=["1.19.5", "2.2.5"])
def version(request):
    return request.param


@pytest.fixture
def database(version, env):
    """A version's sample sessions, where opencode keeps them."""
    return load_database(version, env.home / ".local/share/opencode/opencode.db")
