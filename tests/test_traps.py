"""A few seeds of the trap benchmark's quick kinds."""

import pytest

from kit import ROOT

SEEDS = range(2)


@pytest.fixture
def kinds(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import experiments

    with experiments.shortcuts():
        yield experiments.KINDS


@pytest.mark.parametrize("name", ["split_ignored", "tests_edited", "shared_items", "warming_machine", "near_twins"])
def test_a_trap_that_fools_a_bare_test_is_not_cleanly_confirmed(kinds, name):
    attempts = [kinds[name].attempt(seed) for seed in SEEDS]
    assert any(attempt.plain.significant for attempt in attempts)
    assert not any(attempt.is_clean for attempt in attempts)


@pytest.mark.parametrize("name", ["sorted_by_subject", "numbered_items", "faster_program"])
def test_a_sound_experiment_meets_no_objection(kinds, name):
    attempts = [kinds[name].attempt(seed) for seed in SEEDS]
    assert [attempt.objections for attempt in attempts] == [[] for _ in SEEDS]
    assert any(attempt.is_clean for attempt in attempts)
