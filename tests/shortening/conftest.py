import pytest

from support.bench import shell
from te_core.mechanisms.shortening.shortening import finish, shorten


@pytest.fixture
def shown(tmp_path):
    """What the model would get for an output, with nothing stored."""

    def shown(text, command="", checkout=tmp_path, view=None, **more):
        call = shell(command, text, **more)
        short = shorten(call, checkout, view=view)
        return (short and finish(short, call, "te expand 0123456789")) or text

    return shown
