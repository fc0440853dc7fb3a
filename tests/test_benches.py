from pathlib import Path


def test_every_command_has_a_timed_case(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benches")
    import cases

    assert cases.commands_without_a_case() == []
    untimed = ("diff call", "chromhmm Reorder")
    monkeypatch.setattr(cases, "CASES", [c for c in cases.CASES if not c.name.startswith(untimed)])
    assert cases.commands_without_a_case() == list(untimed)
