"""What a model is shown beside a segment, so that it can read "No." and see what has changed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest

from slowwave_worker.distil.drafts import Shown
from slowwave_worker.domain.base import UNNAMED_USER
from slowwave_worker.domain.ids import id_at, neighbour
from slowwave_worker.domain.record import only
from slowwave_worker.domain.statement import STATEMENT_KINDS, Statement
from slowwave_worker.domain.turn import Turn
from slowwave_worker.encoders.encoder import QueryVectors
from slowwave_worker.language.text import PASSAGE_CHARS
from slowwave_worker.storage.qdrant.repository import Repository
from slowwave_worker.storage.search import DISTILLED, Matches, Search, vectors_of

EARLIER_TURNS = 4
NEAREST_STATEMENTS = 10
MOST_CONSTRAINTS, MOST_FIELDS = 100, 40
MOST_ATTRIBUTES = 20


def with_background(stored: Repository, turns: Sequence[Turn], dimensions: int) -> Shown:
    own = {turn.id for turn in turns}

    def is_known(statement: Statement) -> bool:
        """What was drawn from these very turns is for the model to find again."""
        is_theirs = statement.sources and all(s.turn_id in own for s in statement.sources)
        return not (is_theirs or statement.is_outdated(turns[-1].at))

    profile = sorted(filter(is_known, stored.profile()), key=lambda entry: entry.said_at)
    constraints = [entry for entry in profile if entry.kind == "constraint"][-MOST_CONSTRAINTS:]
    fields = [entry for entry in profile if entry.is_own_field and not entry.negated]
    always = [*constraints, *(entry for entry in fields[-MOST_FIELDS:] if entry not in constraints)]
    nearest = filter(is_known, _nearest(stored, turns, dimensions))
    others = [statement for statement in nearest if statement not in always]
    known = [*always, *others[:NEAREST_STATEMENTS]]

    before = [neighbour(turns[0].id, offset) for offset in range(-EARLIER_TURNS, 0)]
    earlier = only(Turn, map(stored.get(before).get, before))
    names = (e for e in profile[::-1] if (e.subject, e.attribute) == (UNNAMED_USER, "name"))
    return Shown(
        turns,
        # One that was never read is parked, and whatever had it refused would park these too.
        earlier=[turn for turn in earlier if turn.distiller],
        known=known,
        name=next((entry for entry in names if not entry.negated), None),
        attributes=_attributes(profile, besides={statement.attribute for statement in known}),
    )


def _nearest(stored: Repository, turns: Sequence[Turn], dimensions: int) -> list[Statement]:
    """By meaning and by keywords in turn: "gone off coffee" shares one word with what it ends."""
    said = {turn.id: turn.text[:PASSAGE_CHARS] for turn in turns if turn.role == "user"}
    _, passages = stored.get_with_passages(said)
    embedded = {id: passage for id, passage in passages.items() if passage.int8_vector}
    vectors = vectors_of(list(embedded.values()), dimensions)
    queries = [QueryVectors(said[id], vector) for id, vector in zip(embedded, vectors, strict=True)]
    ways = (
        Search(DISTILLED, "meaning", NEAREST_STATEMENTS, kinds=STATEMENT_KINDS),
        Search(DISTILLED, "keywords", NEAREST_STATEMENTS, kinds=STATEMENT_KINDS),
    )
    found = stored.search([(query, way) for query in queries for way in ways])
    by_meaning, by_keywords = (
        _each_turns_best_first(found[::2]),
        _each_turns_best_first(found[1::2]),
    )
    ranked = dict.fromkeys(filter(None, chain(*zip_longest(by_meaning, by_keywords))))
    return only(Statement, map(stored.get(ranked).get, ranked))


def _each_turns_best_first(found: Iterable[Matches]) -> list[str]:
    """So that one turn on a much-discussed topic does not crowd out the others."""
    hits = sorted(
        (rank, -score, id_at(*address))
        for matches in found
        for rank, (address, score) in enumerate(zip(*matches, strict=True))
    )
    return list(dict.fromkeys(id for _, _, id in hits))


def _attributes(profile: Sequence[Statement], besides: set[str | None]) -> dict[str, str]:
    """Single-valued ones first, as a second name for one of those leaves two values standing."""
    users = {e.attribute: e for e in profile if e.attribute and e.attribute not in besides}
    uses = Counter(entry.attribute for entry in profile)
    ranked = sorted(users, key=lambda name: (not users[name].exclusive, -uses[name]))
    return {name: users[name].id for name in ranked[:MOST_ATTRIBUTES]}
