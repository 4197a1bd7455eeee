"""Labels: what records are looked up by. Each is hashed with its owner into one integer index."""

from collections.abc import Iterable, Iterator
from typing import Any

from slowwave.fields import State, Tier
from slowwave_worker.domain import lifecycle, supersession
from slowwave_worker.domain.base import Source
from slowwave_worker.domain.ids import hash63
from slowwave_worker.domain.metadata import matchable
from slowwave_worker.domain.record import Stored, Tombstone
from slowwave_worker.domain.scope import concerned
from slowwave_worker.domain.statement import PROFILE_KINDS, Statement
from slowwave_worker.domain.turn import Turn
from slowwave_worker.language.names import index_key

Label = tuple[str, ...]

PINNED: Label = ("pinned",)
MAY_SHADOW: Label = ("may shadow",)
CURRENT_OWN_FIELD: Label = ("current own field",)
USER_SUMMARY = hash63("user summary")  # the one label that is the same for every owner


def hashed(owner_key: str, labels: Iterable[Label]) -> list[int]:
    return list({hash63(owner_key, *label) for label in labels})


def in_session(session_id: str) -> Label:
    return ("session", session_id)


def from_message(session_id: str, message_id: str) -> Label:
    """Carried by the turn itself, by its tombstone, and by all that was distilled from it."""
    return ("message", session_id, message_id)


def from_source(source: Source) -> Label:
    return from_message(source.session_id, source.message_id)


def with_fingerprint(session_id: str, fingerprint: int) -> Label:
    return ("fingerprint", session_id, str(fingerprint))


def of_kind(kind: str) -> Label:
    return ("kind", kind)


def current(kind: str) -> Label:
    """Carried by the profile's entries that nothing has superseded."""
    return (f"current {kind}",)


def in_state(tier: Tier, status: State) -> Label:
    return ("state", tier, status)


def in_space(space: str | None) -> Label:
    return ("space", space or "")


def with_metadata(key: str, value: Any) -> list[Label]:
    return [("metadata", key, text) for text in matchable(value)]


def concerning(name: str) -> Label:
    return ("concerning", name)


def linked_to(record_id: str) -> Label:
    """Carried by what the record supersedes, and by what it cites."""
    return ("linked", record_id)


def naming(index_key: str) -> Label:
    """Carried by a statement about an entity that goes by this name."""
    return ("naming", index_key)


def with_a_name_from(turn_id: str) -> Label:
    return ("name from", turn_id)


def quoting_later(turn_id: str) -> Label:
    return ("later words", turn_id)


def bearing_on(statement: Statement) -> list[Label]:
    """The labels of whatever could repeat the statement, supersede it or give way to it."""
    topics = supersession.topics(statement).items()
    rivals = [("topic" if exclusive else "exclusive", *topic) for topic, exclusive in topics]
    return [*_wording(statement), *rivals]


def shadowing(statement: Statement) -> list[Label]:
    """The labels of whatever, in a space, could hide it."""
    return [*bearing_on(statement), ("replacing", statement.id)]


def _wording(statement: Statement) -> list[Label]:
    topics, gist = supersession.topics(statement), sorted(supersession.gist(statement))
    labels: list[Label] = [("text", statement.text.casefold())]
    if statement.attribute is None:
        return [*labels, ("gist", *gist)]
    return labels + [("value", *topic, term) for topic in topics for term in gist]


def of_each_passage(record: Stored) -> Iterator[Label]:
    """What a scope or a search may filter by."""
    yield in_space(record.space)
    if isinstance(record, Tombstone):
        return
    yield from map(concerning, concerned(record))
    for key, value in (record.metadata or {}).items():
        yield from with_metadata(key, value)
    if not isinstance(record, Turn):
        yield of_kind(record.kind)


def labels_of(record: Stored) -> Iterator[Label]:
    yield from of_each_passage(record)
    for source in record.sources:
        yield in_session(source.session_id)
        yield from_source(source)
    if not isinstance(record, Tombstone):
        if record.pinned:
            yield PINNED
        yield from (in_state(record.tier, each) for each in lifecycle.possible_statuses(record))
        yield from (quoting_later(words.turn_id) for words in record.later)
    if isinstance(record, Turn | Tombstone):
        if record.kind == "turn":
            yield with_fingerprint(record.sources[0].session_id, record.fingerprint)
        return
    yield from map(linked_to, filter(None, (record.superseded_by, *record.cited_by)))
    if isinstance(record, Statement):
        yield from _wording(record)
        for topic, exclusive in supersession.topics(record).items():
            yield ("topic", *topic)
            if exclusive:
                yield ("exclusive", *topic)
        for name in (name for entity in record.entities for name in entity.names):
            yield from (naming(index_key(name.text)), with_a_name_from(name.turn_id))
        if supersession.may_shadow(record):
            yield MAY_SHADOW
            yield from (("replacing", id) for id in record.replaces)
        if record.kind in PROFILE_KINDS and not record.superseded_by:
            yield current(record.kind)
            if record.is_own_field and not record.negated:
                yield CURRENT_OWN_FIELD
