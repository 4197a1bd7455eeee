"""Writes a recall's reply, from whatever had been gathered by its deadline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from slowwave.fields import Mode
from slowwave.replies import Memory, Recalled
from slowwave.requests import Recall
from slowwave_worker import views
from slowwave_worker.domain import lifecycle
from slowwave_worker.domain.record import Record
from slowwave_worker.domain.turn import Turn
from slowwave_worker.encoders.embedders import Floats
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.recall import render, standing
from slowwave_worker.recall.excerpt import Support
from slowwave_worker.recall.select import Result, Scorer


class Essentials(NamedTuple):
    """What no reply may be without, however late it is."""

    entries: standing.Entries
    buffer: list[Result]


class WrittenReply(NamedTuple):
    reply: Recalled
    memories: list[Result]  # those that had room in it


@dataclass(frozen=True)
class ReplyWriter:
    request: Recall
    user_id: str
    mode: Mode
    scorer: Scorer
    encoder: Encoder
    query_vector: Floats | None  # None for small talk, or if time ran out first

    def write(
        self, essentials: Essentials, memories: Sequence[Result] | None, support: Support
    ) -> WrittenReply:
        """`memories` is None if time ran out before they were chosen."""
        (entries, buffer), request, policy = essentials, self.request, self.scorer.policy
        always = standing.write(entries, policy, request.max_tokens, self.user_id)
        constraints = [each for each in entries.constraints if each.id in always.ids]
        fitted = render.fit(
            memories or [],
            buffer if request.buffer_in_context else [],
            always.ids,
            (request.max_tokens or policy.modes[self.mode].tokens) - always.tokens,
            self.scorer.now,
            support,
            self.user_id,
        )
        reply = Recalled(
            memories=[],
            constraints=[],
            constraints_omitted=len(entries.constraints) - len(constraints),
            working=[],
            standing=always.text,
            recalled=fitted.text,
            context=always.followed_by(fitted.text),
            tokens=always.tokens + fitted.tokens,
            standing_tokens=always.tokens,
            mode=self.mode,
            partial=memories is None,
        )
        if not request.only_context:
            weighed = (self._weighed(each, entries.vectors[each.id]) for each in constraints)
            reply.memories = [*map(self._view, fitted.memories)]
            reply.supporting = [self._plain_view(turn, text) for turn, text in fitted.supporting]
            reply.constraints = [*map(self._view, weighed)]
            reply.working = [*map(self._view, buffer)]
        return WrittenReply(reply, fitted.memories)

    def _weighed(self, constraint: Record, vector: Floats) -> Result:
        closeness = 0.0
        if self.query_vector is not None:
            cosine = vector @ self.query_vector
            closeness = float(self.encoder.scale.closeness(cosine).clip(0, 1))
        return self.scorer.result(constraint, constraint.text, None, closeness)

    def _view(self, result: Result) -> Memory:
        why = {
            "relevance": result.relevance,
            "importance": result.record.importance,
            "strength": result.strength,
            "recency": result.recency,
            "tier_weight": result.tier_weight,
        }
        fields = views.fields(result.record, result.strength, self.scorer.now)
        return Memory.model_validate(
            fields | {"text": result.text, "score": result.score, "why": why}
        )

    def _plain_view(self, turn: Turn, text: str) -> Memory:
        turn_now = lifecycle.advance(turn, self.scorer.policy, self.scorer.now)
        memory = views.memory(turn_now, self.scorer.policy, self.scorer.now)
        memory.text = text
        return memory
