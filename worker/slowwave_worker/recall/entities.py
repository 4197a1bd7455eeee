"""A query about an entity also searches for its other names, and one step along its edges."""

from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import datetime

from slowwave_worker.domain.entities import Directory, Identity
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.user_summary import Names
from slowwave_worker.encoders.encoder import QueryVectors, Scale
from slowwave_worker.language.names import index_key, key_of
from slowwave_worker.storage.qdrant.repository import Repository
from slowwave_worker.storage.search import StoredPassage, vectors_of

STATEMENTS_READ = 96
MOST_ALIASES, MOST_EDGES = 4, 2
EDGE_CLOSENESS = 0.9  # an edge is followed only if the query is about it


def encode_with_entities(
    query: str,
    names: Names,
    stored: Repository,
    embed: Callable[[str], QueryVectors],
    scale: Scale,
    now: datetime,
) -> QueryVectors:
    """A query that names no entity costs no read."""
    if not (keys := names.entities_in(query)):
        return embed(query)
    found = _statements_about(keys, query, stored)
    directory = Directory([statement for statement, _ in found.values()])
    asked = _still_so_called(directory.named_in(query), now)
    aliases = [name for each in asked for name in each.names if key_of(name) not in asked[each]]
    vectors = embed(_with_names(query, aliases[:MOST_ALIASES]))

    edges = [
        found[id]
        for id in dict.fromkeys(id for each in asked for id in each.statements)
        if not found[id][0].is_outdated(now) and set(directory.named_by(found[id][0])) - set(asked)
    ]
    cosines = vectors_of([passage for _, passage in edges], len(vectors.dense)) @ vectors.dense
    closeness = scale.closeness(cosines)
    neighbours = [
        each.names[0]
        for place in (-closeness).argsort()[:MOST_EDGES].tolist()
        for each in directory.named_by(edges[place][0])
        if closeness[place] >= EDGE_CLOSENESS and each not in asked
    ]
    # Only as keywords: the query is not about them, and its meaning should stay as it is.
    return vectors._replace(text=_with_names(vectors.text, neighbours))


def _statements_about(
    keys: Collection[str], query: str, stored: Repository
) -> dict[str, tuple[Statement, StoredPassage]]:
    """Those under the names that the query uses, then under the names that those lead to."""
    found = stored.naming(keys, STATEMENTS_READ)
    asked = Directory([statement for statement, _ in found]).named_in(query)
    other_keys = {index_key(name) for each in asked for name in each.names}.difference(keys)
    found += stored.naming(other_keys, STATEMENTS_READ)
    return {statement.id: (statement, passage) for statement, passage in found}


def _still_so_called(named: Mapping[Identity, set[str]], now: datetime) -> dict[Identity, set[str]]:
    """Of two who were called "my boss", only the one of whom that still holds."""

    def is_current(each: Identity) -> bool:
        return any(
            key_of(name.text) in named[each]
            for statement in each.statements.values()
            if not statement.is_outdated(now)
            for entity in statement.entities
            for name in entity.names
        )

    taken = [names for each, names in named.items() if is_current(each)]
    return {each: names for each, names in named.items() if is_current(each) or names not in taken}


def _with_names(query: str, names: Iterable[str]) -> str:
    listed = ", ".join(dict.fromkeys(names))
    return f"{query} ({listed})" if listed else query
