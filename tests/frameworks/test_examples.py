import pytest
from PIL import Image

from stack import ROOT

EXAMPLES = ROOT / "examples/python"


def test_the_coding_agent_fixes_the_test(model, python):
    fix = {"path": "stats.py", "old_text": "ordered[len(ordered) // 2]"}
    fix["new_text"] = "(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2"
    model.calls = [("run_command", {"command": "python3 -m unittest"}), ("edit_file", fix)]
    said = python(EXAMPLES / "fix_test.py")
    assert "FAILED (failures=1)" in model.results[0]
    assert f"+    return {fix['new_text']}" in said
    assert said.endswith("The tests pass.\n")


def test_the_coding_agent_does_not_trust_a_changed_test(model, python):
    model.calls = [("run_command", {"command": "sed -i s/2.5/3/ test_stats.py"})]
    with pytest.raises(AssertionError, match="The tests still fail"):
        python(EXAMPLES / "fix_test.py")


def test_the_analysis_returns_a_chart(python, tmp_path):
    assert "Best region: north" in python(EXAMPLES / "chart.py")
    assert len(Image.open(tmp_path / "chart.png").getcolors(1 << 20)) > 10


def test_best_of_n(python):
    *trials, winner = python(EXAMPLES / "best_of_n.py").splitlines()
    assert [line.split(": ")[1].split(",")[0] for line in trials] == ["wrong", "right", "right"]
    assert winner == "Kept: sieve"
