"""Whatever a lever has written into a checkout leaves it when the lever goes off."""

import pytest

from te_core.levers import LEVERS

FILES = {"claude": ".claude/settings.local.json", "codex": ".codex/config.toml"}
OWN = {"claude": '{\n    "theme": "dark"\n}\n', "codex": '# mine\nmodel = "gpt-5.5"\n'}
VALUES = {"context_budget": 90_000, "tool_output_limit": 2000, "cache_lifetime": "1h"}


@pytest.mark.parametrize("host", FILES)
@pytest.mark.parametrize("way", ["each off", "unset"])
def test_the_users_file_is_as_it_was(box, host, way):
    pytest.importorskip(f"te_{host}")
    box.env["TE_HOST"] = host
    file = box.write(FILES[host], OWN[host])
    on = {lever.key.name: lever.on for lever in LEVERS if lever.on} | VALUES
    box.te("--host", host, "setup", "--yes")
    box.te("config", "set", *(f"{key}={value}" for key, value in on.items()))
    assert len(file.read_text().splitlines()) >= len(OWN[host].splitlines()) + 3
    if way == "unset":
        box.te("config", "unset", *on)
    else:
        box.te("config", "set", *(f"{lever.key.name}={lever.key.off}" for lever in LEVERS))
    assert file.read_text() == OWN[host]
