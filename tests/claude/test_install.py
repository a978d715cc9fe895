"""What `te doctor` says of the plugin's folder."""

import pytest

from te_claude import install, paths
from te_core import Environment, Launchers


@pytest.mark.parametrize("name", ["hooks.json", "register.ts"])
def test_doctor_sees_a_file_that_another_version_wrote(tmp_path, name):
    env = Environment({"HOME": str(tmp_path)}, tmp_path)
    launchers = Launchers(hook=tmp_path / "te-hook", te=tmp_path / "te")
    install.te_install(env, launchers)
    (paths.plugin_folder(env) / "hooks" / name).write_text("// An older TokenEconomizer's")

    (finding,) = install.te_doctor(env, launchers, tmp_path)
    assert not finding.ok
    assert name in finding.text
