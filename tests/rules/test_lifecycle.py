from datetime import timedelta

import pytest
from hypothesis import given
from msgspec.structs import replace

from slowwave_worker.domain import lifecycle
from slowwave_worker.domain.lifecycle import advance, strength
from slowwave_worker.domain.policy import Policy
from tests.rules.builders import POLICY, day, days, record, records


@pytest.mark.parametrize(("age", "expected"), [(0, 1), (7, 0.79), (30, 0.37), (60, 0.135), (-5, 1)])
def test_strength_decays_over_thirty_days(age, expected):
    assert strength(record(), POLICY, day(age)) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(("uses", "expected"), [(0, 0), (1, 0), (10, 0.5), (100, 1), (5000, 1)])
def test_the_access_score_is_logarithmic(uses, expected):
    assert lifecycle.access_score(record(uses=uses), POLICY) == pytest.approx(expected)


def test_use_and_references_slow_decay():
    well_used = record(uses=100, sessions=11)
    assert strength(well_used, POLICY, day(90)) == pytest.approx(
        strength(record(), POLICY, day(30))
    )


@given(records, days, days)
def test_strength_never_grows_by_itself(memory, one, other):
    assert (
        0
        <= strength(memory, POLICY, max(one, other))
        <= strength(memory, POLICY, min(one, other))
        <= 1
    )


@given(records, days)
def test_a_second_sweep_changes_nothing(memory, now):
    once = advance(memory, POLICY, now)
    due = lifecycle.due_at(once, POLICY)
    assert advance(once, POLICY, now) == once
    assert due is None or due > now


@given(records, days)
def test_a_record_that_would_change_is_due(memory, now):
    if advance(memory, POLICY, now) != memory:
        assert lifecycle.due_at(memory, POLICY) <= now


@given(records, days, days)
def test_a_late_sweep_ends_where_a_punctual_one_does(memory, one, other):
    late = advance(memory, POLICY, max(one, other))
    punctual = advance(advance(memory, POLICY, min(one, other)), POLICY, max(one, other))
    assert (late.tier, late.type, bool(late.dormant_since)) == (
        punctual.tier,
        punctual.type,
        bool(punctual.dormant_since),
    )


@given(records, days)
def test_only_weak_unimportant_episodic_records_are_dormant(memory, now):
    after = advance(memory, POLICY, now)
    fading = (
        after.tier == "episodic" and strength(after, POLICY, now) < 0.05 and after.importance < 0.9
    )
    assert bool(after.dormant_since) == fading


def test_promotion_takes_a_week_and_a_mean_of_one_half():
    earned = record(type="decision", importance=0.6, uses=10)
    assert advance(earned, POLICY, day(6.9)).tier == "episodic"
    assert advance(earned, POLICY, day(7)).tier == "semantic"
    assert advance(replace(earned, importance=0.59), POLICY, day(7)).tier == "episodic"


@pytest.mark.parametrize(("sessions", "type"), [(3, "fix"), (4, "pattern")])
def test_a_fix_from_three_other_sessions_is_a_pattern(sessions, type):
    assert advance(record(type="fix", sessions=sessions), POLICY, day(1)).type == type


def test_retention_counts_from_the_sweep_that_made_it_dormant():
    policy = Policy(retention_days=10)
    dormant = advance(record(), policy, day(400))
    assert lifecycle.expires_at(dormant, policy) == day(400) + timedelta(days=10)
    assert lifecycle.expires_at(dormant, POLICY) is None


@given(records)
def test_one_asker_counts_once(memory):
    once = lifecycle.use(memory, "a", day(200))
    assert once.uses == memory.uses + 1
    assert lifecycle.use(once, "a", day(201)) == once
