from te_core.text import said_once


def test_notes_that_differ_only_in_their_agent_become_one():
    notes = [(name, f"Pings do nothing on {name}.") for name in ("Pi", "Codex", "Pi", "opencode")]
    assert said_once([*notes, ("Pi", "Same."), ("Codex", "Same.")]) == [
        "Pings do nothing on Pi, Codex and opencode.",
        "Same.",
    ]


def test_notes_with_figures_stay_apart():
    notes = [(name, f"On {name}, it saves $1.00.") for name in ("Pi", "Codex")]
    assert said_once(notes) == [note for _, note in notes]
