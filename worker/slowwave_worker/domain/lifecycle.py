"""How a memory strengthens, rises through the tiers and fades."""

import math
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from slowwave.fields import State
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.record import Record
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn

AT_ONCE = datetime(1900, 1, 1, tzinfo=UTC)
END_OF_TIME = datetime.max.replace(tzinfo=UTC)
DAY_S = 86_400
REMEMBERED_ASKERS = 128


def seconds_since(moment: datetime, now: datetime) -> float:
    return max(0.0, (now - moment).total_seconds())


def repeats(record: Record) -> int:
    """How many further sessions the user has said it in."""
    if not isinstance(record, Statement) or len(record.sources) < 2:
        return 0
    first = record.sources[0].session_id
    return len({source.session_id for source in record.sources if source.by_user} - {first})


def references(record: Record) -> int:
    return repeats(record) + len(record.cited_by)


def access_score(record: Record, policy: Policy) -> float:
    return min(1.0, math.log(record.uses, policy.full_access_uses)) if record.uses else 0.0


def reference_score(record: Record, policy: Policy) -> float:
    return min(1.0, references(record) / policy.full_references)


def touched_at(record: Record) -> datetime:
    """When it was last said, referenced or used."""
    return max(filter(None, (record.said_at, record.cited_at, record.used_at)))


def _decay_s(record: Record, policy: Policy) -> float:
    slowing = 1 + access_score(record, policy) + reference_score(record, policy)
    return policy.decay_days * DAY_S * slowing


def strength(record: Record, policy: Policy, now: datetime) -> float:
    if record.pinned or record.kind == "constraint":
        return 1.0
    return math.exp(-seconds_since(touched_at(record), now) / _decay_s(record, policy))


def recency(record: Record, policy: Policy, now: datetime) -> float:
    return math.exp(-policy.recency_per_hour * seconds_since(record.said_at, now) / 3600)


def promotion_score(record: Record, policy: Policy) -> float:
    earned = access_score(record, policy) + reference_score(record, policy)
    return round((earned + policy.type_bonus[record.type] + record.importance) / 4, 9)


def old_enough_at(record: Record, policy: Policy) -> datetime:
    return record.at + timedelta(days=policy.promotion_days)


def promotes_at(record: Record, policy: Policy) -> datetime | None:
    if isinstance(record, Turn) or record.tier != "episodic" or record.valid_until:
        return None
    if record.made_dormant_at or promotion_score(record, policy) < policy.promotion_threshold:
        return None
    return old_enough_at(record, policy)


def fades_at(record: Record, policy: Policy) -> datetime | None:
    """When it becomes dormant if nothing touches it again."""
    if record.tier == "semantic" or record.pinned:
        return None
    if record.made_dormant_at:
        return record.made_dormant_at
    if record.importance >= policy.lasting_importance:
        return None
    seconds = -math.log(policy.dormant_strength) * _decay_s(record, policy)
    return touched_at(record) + timedelta(seconds=seconds)


def leaves_working_at(record: Record, policy: Policy) -> datetime:
    return record.at + timedelta(hours=policy.working_hours)


def expires_at(record: Record, policy: Policy) -> datetime | None:
    """When retention deletes it, counted from the sweep that made it dormant."""
    if policy.retention_days is None or record.dormant_since is None:
        return None
    return record.dormant_since + timedelta(days=policy.retention_days)


def is_pattern(record: Record, policy: Policy) -> bool:
    return record.type in ("finding", "fix") and repeats(record) >= policy.pattern_sessions


def has_come(moment: datetime | None, now: datetime) -> bool:
    return moment is not None and moment <= now


def advance[R: Record](record: R, policy: Policy, now: datetime) -> R:
    """The record as it stands at `now`. The sweep stores this; ranking works it out afresh."""
    if isinstance(record, Turn):
        aged = has_come(leaves_working_at(record, policy), now)
        record = replace(record, tier="episodic" if aged else "working")
    if is_pattern(record, policy):
        record = replace(record, type="pattern")
    if has_come(promotes_at(record, policy), now):
        record = replace(record, tier="semantic")
    faded = has_come(fades_at(record, policy), now)
    return replace(record, dormant_since=(record.dormant_since or now) if faded else None)


def due_at(record: Record, policy: Policy) -> datetime | None:
    """The first moment at which a sweep would change or delete the record."""
    fades = fades_at(record, policy)
    woken = record.dormant_since is not None and not has_come(fades, record.dormant_since)
    if woken or is_pattern(record, policy):
        return AT_ONCE
    moments = (
        leaves_working_at(record, policy) if record.tier == "working" else None,
        promotes_at(record, policy),
        expires_at(record, policy) if record.dormant_since else fades,
    )
    return min(filter(None, moments), default=None)


def changes(before: Record, after: Record) -> list[str]:
    """The names of the steps that `advance` took."""
    steps = {
        f"to_{after.tier}": before.tier != after.tier and after.tier != "working",
        "to_pattern": before.type != after.type,
        "to_dormant": not before.dormant_since and after.dormant_since,
        "woken": before.dormant_since and not after.dormant_since,
    }
    return [name for name, taken in steps.items() if taken]


def status(record: Record, now: datetime) -> State:
    return (
        "superseded" if record.is_outdated(now) else "dormant" if record.dormant_since else "active"
    )


def possible_statuses(record: Record) -> set[State]:
    """Those that it can have without being written again: a statement may lapse by itself."""
    return {status(record, moment) for moment in (AT_ONCE, END_OF_TIME)}


def wake[R: Record](record: R, now: datetime) -> R:
    return replace(
        record, used_at=max(now, record.used_at or now), dormant_since=None, made_dormant_at=None
    )


def use[R: Record](record: R, asker: str, now: datetime) -> R:
    """Count a use, once for each asker, so that being returned cannot feed itself."""
    if asker in record.askers:
        return record
    askers = (*record.askers, asker)[-REMEMBERED_ASKERS:]
    return replace(wake(record, now), uses=record.uses + 1, askers=askers)


def cite[R: Record](record: R, by: Record) -> R:
    if by.id in record.cited_by or by.id == record.id:
        return record
    cited_at = max(by.said_at, record.cited_at or by.said_at)
    return replace(record, cited_by=(*record.cited_by, by.id), cited_at=cited_at)
