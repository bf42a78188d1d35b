"""The mixed load under a seeded schedule of faults."""

import pytest

from local_runtime import LocalRuntime
from schedule import ROUNDS, SEED, plan
from trial import survive


@pytest.mark.timeout(600 + 300 * ROUNDS)
def test_every_invariant_holds_under_a_schedule_of_faults(deployment, capsys):
    with capsys.disabled():
        survive(deployment, SEED, ROUNDS)


def test_a_seed_settles_the_schedule():
    first, again, other = (list(plan(seed, 2, LocalRuntime.faults)) for seed in (1, 1, 2))
    assert first == again != other
