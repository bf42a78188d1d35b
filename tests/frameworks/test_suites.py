"""Runs the files of suites/ among the frameworks' packages, and counts what ran."""

from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

from stack import ROOT

SUITES = Path(__file__).with_name("suites")


@pytest.fixture
def outcomes(python, tmp_path):
    def run(suite, *options):
        common = ["-q", "--tb=short", "-c", SUITES / "pytest.ini", "--junit-xml=report.xml"]
        python("-m", "pytest", *common, *options, SUITES / suite)
        cases = ElementTree.parse(tmp_path / "report.xml").iter("testcase")
        return Counter(case[0].get("type") if len(case) else "passed" for case in cases)

    return run


def test_inspects_self_check(outcomes):
    assert outcomes("inspect_self_check.py") == {"passed": 47, "pytest.xfail": 3}


def test_langchains_suite_on_the_deepagents_of_its_time(outcomes):
    older = f"pythonpath={ROOT}/build/frameworks/deepagents-0.6"
    assert outcomes("deepagents_standard.py", "-o", older) == {"passed": 86}


def test_langchains_suite_on_the_present_deepagents(outcomes):
    assert outcomes("deepagents_standard.py") == {"passed": 79, "pytest.xfail": 7}


def test_own_checks(outcomes):
    assert outcomes("own_checks.py").keys() == {"passed"}
