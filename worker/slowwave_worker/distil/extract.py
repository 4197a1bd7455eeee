"""Extraction: what a distiller is shown of a segment, and what its answer comes to."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import structlog

from slowwave_worker.distil.drafts import Distiller, Drafts, as_episode, as_statement
from slowwave_worker.domain.record import only
from slowwave_worker.domain.segment import Extraction, Segment
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.turn import Turn
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.errors import DistilError, UnusableReply
from slowwave_worker.language.text import is_small_talk
from slowwave_worker.storage.qdrant.repository import Repository
from slowwave_worker.storage.redis.metrics import Metrics
from slowwave_worker.storage.search import vectors_of
from slowwave_worker.storage.store import Store

log = structlog.get_logger()

KNOWN_STATEMENTS = 8


class Shown(NamedTuple):
    turns: list[Turn]
    known: list[Statement]

    @property
    def ids(self) -> frozenset[str]:
        return frozenset(record.id for records in self for record in records)


@dataclass(frozen=True)
class Extractor:
    distiller: Distiller
    store: Store
    encoder: Encoder
    metrics: Metrics

    def gather(self, owner_key: str, segment: Segment) -> Shown:
        stored, ids = self.store.of(owner_key), dict.fromkeys(t.turn_id for t in segment.turns)
        turns = only(Turn, map(stored.get(ids).get, ids))
        wants_known = self.distiller.calls_a_model and turns
        return Shown(turns, self._related(stored, turns) if wants_known else [])

    def _related(self, stored: Repository, turns: Sequence[Turn]) -> list[Statement]:
        """The current statements closest to any of the user's turns."""
        _, passages = stored.get_with_passages(turn.id for turn in turns if turn.role == "user")
        embedded = [passage for passage in passages.values() if passage.int8_vector]
        nearest = stored.nearest_statements(
            vectors_of(embedded, self.encoder.dimensions), KNOWN_STATEMENTS
        )
        hits = sorted((hit for found in nearest for hit in found.items()), key=lambda h: -h[1])
        ranked = dict.fromkeys(id for id, _ in hits)
        own = {turn.id for turn in turns}
        return [
            statement
            for statement in only(Statement, map(stored.get(ranked).get, ranked))
            if not statement.is_outdated(turns[-1].at)
            and not (statement.sources and all(s.turn_id in own for s in statement.sources))
        ][:KNOWN_STATEMENTS]

    def extract(self, shown: Shown) -> Extraction:
        """Raises `DistilError` if there is no answer."""
        name, drafts = self.distiller.name, self._drafts(shown)
        # Turns that this distiller has read before are here for a new episode only.
        unread = {turn.id for turn in shown.turns if turn.distiller != name}
        statements = [
            (as_statement(draft, name, shown.turns), draft.cites)
            for draft in drafts.statements
            if any(turn.id in unread for turn, _ in draft.evidence)
        ]
        return Extraction(
            distiller=name,
            statements=tuple(statement for statement, _ in statements),
            episodes=tuple(as_episode(draft, name) for draft in drafts.episodes),
            cites={statement.id: cites for statement, cites in statements if cites},
        )

    def _drafts(self, shown: Shown) -> Drafts:
        if all(is_small_talk(turn.text) for turn in shown.turns):
            return Drafts()
        tenant, calls = shown.turns[0].tenant, int(self.distiller.calls_a_model)
        self.metrics.add("llm_calls", tenant, calls)
        try:
            drafts = self.distiller.distil(shown.turns, shown.known)
        except Exception as error:
            self.metrics.add("llm_failures", tenant, calls)
            if isinstance(error, DistilError):
                raise
            log.exception("distiller_failed")
            raise UnusableReply(f"the distiller failed ({type(error).__name__})") from None
        self.metrics.add("llm_prompt_tokens", tenant, drafts.prompt_tokens)
        self.metrics.add("llm_completion_tokens", tenant, drafts.completion_tokens)
        return drafts
