"""Extraction: what a distiller is shown of a segment, and what its answer comes to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import structlog

from slowwave_worker.distil.drafts import (
    Distiller,
    Drafts,
    Exchange,
    Shown,
    as_episode,
    as_statement,
)
from slowwave_worker.distil.gather import with_background
from slowwave_worker.domain.record import only
from slowwave_worker.domain.scope import Scope
from slowwave_worker.domain.segment import Extraction, Segment
from slowwave_worker.domain.turn import Turn
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.errors import DistilError, UnusableReply
from slowwave_worker.language.cues import asks
from slowwave_worker.language.text import is_small_talk
from slowwave_worker.storage.redis.extraction import ExtractionSettings
from slowwave_worker.storage.redis.metrics import Metrics
from slowwave_worker.storage.store import Store

log = structlog.get_logger()


@dataclass(frozen=True)
class Extractor:
    distiller: Distiller
    store: Store
    encoder: Encoder
    metrics: Metrics
    guidance: ExtractionSettings
    shows_background: bool  # only a model can use it

    def gather(self, owner_key: str, segment: Segment) -> Shown:
        stored, ids = self.store.of(owner_key), dict.fromkeys(t.turn_id for t in segment.turns)
        turns = only(Turn, map(stored.get(ids).get, ids))
        if self.shows_background and turns:
            seen = self.store.reading(Scope.seen_from(turns[0].owner, turns[0].space, turns[-1].at))
            shown = with_background(seen, turns, self.encoder.dimensions)
            return replace(shown, guidance=self.guidance.get(turns[0].tenant))
        return Shown(turns)

    def extract(self, shown: Shown) -> Extraction:
        """Raises `DistilError` if there is no answer."""
        name = self.distiller.name
        if not is_worth_reading(shown):
            return Extraction(name, skipped=True)
        drafts = self._drafts(shown)
        # Turns that this distiller has read before are here for a new episode only.
        unread = {turn.id for turn in shown.turns if turn.distiller != name}
        statements = [
            (as_statement(draft, name, [*shown.turns, *shown.earlier]), draft.cites)
            for draft in drafts.statements
            if any(turn.id in unread for turn, _ in draft.evidence)
        ]
        return Extraction(
            distiller=name,
            statements=tuple(statement for statement, _ in statements),
            episodes=tuple(as_episode(draft, name) for draft in drafts.episodes),
            cites={statement.id: cites for statement, cites in statements if cites},
            rejections=tuple(drafts.rejections),
        )

    def _drafts(self, shown: Shown) -> Drafts:
        tenant, exchanges = shown.turns[0].tenant, list[Exchange]()
        try:
            drafts = self.distiller.distil(shown, exchanges)
        except DistilError:
            raise
        except Exception as error:
            log.exception("distiller_failed")
            raise UnusableReply(f"the distiller failed ({type(error).__name__})") from None
        finally:
            self._count(tenant, exchanges)
        for rejection in drafts.rejections:
            self.metrics.add("llm_rejections", f"{rejection.reason} {tenant}")
        return drafts

    def _count(self, tenant: str, exchanges: Sequence[Exchange]) -> None:
        for exchange in exchanges:
            self.metrics.add("llm_calls", tenant)
            self.metrics.add("llm_failures", tenant, exchange.failed)
            self.metrics.add("llm_prompt_tokens", tenant, exchange.prompt_tokens)
            self.metrics.add("llm_completion_tokens", tenant, exchange.completion_tokens)


def is_worth_reading(shown: Shown) -> bool:
    """Greetings and thanks are not. But "No." is, and "👍" too, where it answers a question."""
    pairs = pairwise([*shown.earlier[-1:], *shown.turns])
    answers = any(turn.role == "user" and asks(before.text) for before, turn in pairs)
    return answers or not all(is_small_talk(turn.text) for turn in shown.turns)
