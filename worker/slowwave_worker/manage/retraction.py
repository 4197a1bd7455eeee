"""Taking words out of an owner's records, and out of everything that was derived from them."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from msgspec.structs import replace

from slowwave_worker.distil.drafts import as_episode
from slowwave_worker.distil.revise import revise
from slowwave_worker.distil.rules import distiller as rules
from slowwave_worker.domain.base import Revision
from slowwave_worker.domain.episode import Episode
from slowwave_worker.domain.ids import id_at, neighbour
from slowwave_worker.domain.metadata import inheriting_metadata
from slowwave_worker.domain.record import Record, only
from slowwave_worker.domain.statement import Statement
from slowwave_worker.domain.supersession import say_the_same, without_turns
from slowwave_worker.domain.turn import Turn
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.language import dates
from slowwave_worker.language.echoes import SCRUBBED, Echoes
from slowwave_worker.storage.search import Search
from slowwave_worker.storage.unit_of_work import UnitOfWork

MOST_ECHOES = 500
SUMMARY_FIELDS = ("text", "sources", "metadata", "cues", "distiller")


class Retraction:
    """Stages its changes in `work`. `Forgetter.retracting` commits them."""

    def __init__(self, work: UnitOfWork, encoder: Encoder, now: datetime) -> None:
        self.work = work
        self.to_distil: set[str] = set()  # turns that a distiller should read again
        self._encoder = encoder
        self._now = now

    def forget(self, records: Sequence[Record]) -> int:
        """Says how many more went with them."""
        # Statements first, while their turns can still lead to the replies that echoed them.
        self._forget_distilled([record for record in records if not isinstance(record, Turn)])
        return self.forget_turns(self.work.current(only(Turn, records)))

    def forget_turns(self, turns: Sequence[Turn]) -> int:
        """Drop or rebuild what was derived from them too. Says how many of those went."""
        derived = self._derived_from(turns)
        self.work.tombstone(*turns)
        self._unlink({turn.id: "" for turn in turns})
        self._rederive(derived, {turn.id for turn in turns})
        ids = [record.id for record in derived]
        gone = set(ids) - {record.id for record in self.work.get(ids)}
        self._uncite(gone)
        return len(gone)

    def forget_space(self, records: Sequence[Record]) -> None:
        """All of one space's. Nothing outside it was derived from them."""
        self.work.tombstone(*records)
        self._uncite({record.id for record in records if not isinstance(record, Turn)})

    def correct_turn(self, turn: Turn) -> Turn:
        """Store it, less whatever was distilled from its old words."""
        self.work.put(turn := replace(turn, edited=True, distiller=None))
        self._rederive(self._derived_from([turn]), {turn.id})
        self._unlink({turn.id: ""})
        self.to_distil.add(turn.id)
        return turn

    def scrub(self, statement: Statement, correction: Statement | None = None) -> None:
        """Take its words out of the turns that said it, and the replies that echoed it.

        A correction keeps them as revisions. If it only rewords, the replies still hold, and stay.
        """
        keep_as_revision = correction is not None
        is_reworded = correction is not None and say_the_same(statement, correction)
        quotes = {source.turn_id: source.quote for source in statement.sources if source.quote}
        replies = {neighbour(source.turn_id, 1) for source in statement.sources}
        # An earlier correction may have left the words in these turns' revisions.
        said_in = {source.turn_id for source in statement.sources} | replies
        may_echo = set() if is_reworded else replies | self._sharing_words(statement)
        echoes, scrubbed = _echoes_of(statement), list[Turn]()
        for turn in only(Turn, self.work.get(said_in | may_echo)):
            text = turn.text.replace(quotes[turn.id], SCRUBBED) if turn.id in quotes else turn.text
            if turn.id in may_echo and turn.role != "user" and turn.said_at >= statement.at:
                text = echoes.scrubbed(text, is_the_reply=turn.id in replies)
            if text != turn.text or (
                turn.revisions and not keep_as_revision and turn.id in said_in
            ):
                old = (*turn.revisions, Revision(turn.text, self._now)) if keep_as_revision else ()
                happened = dates.periods(text, turn.at.date()) if turn.happened else ()
                scrubbed.append(
                    replace(turn, text=text, revisions=old, happened=happened, edited=True)
                )
        self.work.put(*scrubbed)

        texts = {turn.id: turn.text for turn in scrubbed}
        self._unlink(texts)
        for record in self._derived_from(scrubbed):
            if isinstance(record, Episode):
                self._summarise_again(record)
                continue
            sources = tuple(
                s if s.quote in texts.get(s.turn_id, s.quote) else replace(s, quote="", whole=False)
                for s in record.sources
            )
            self.work.put(replace(record, sources=sources))

    def _forget_distilled(self, records: Sequence[Statement | Episode]) -> None:
        # All at once, or taking out one could merge the next into a statement that stays.
        revise(self.work, statements := only(Statement, records), [])
        for statement in statements:
            self.scrub(statement)
        self._uncite({record.id for record in records})
        self.work.tombstone(*records)

    def _sharing_words(self, statement: Statement) -> set[str]:
        """The ids of the assistant's and the tools' turns that may say it back."""
        query = self._encoder.query(statement.value or statement.text)
        search = Search(("other_turns",), "keywords", MOST_ECHOES)
        # What has no space may have been recalled, and echoed, in any.
        stored = self.work.stored.within(statement.space) if statement.space else self.work.stored
        [found] = stored.search([(query, search)])
        return {id_at(position) for position, _ in found.addresses}

    def _derived_from(self, turns: Sequence[Turn]) -> list[Statement | Episode]:
        """An earlier step may have merged one into a record that the store knows by other turns."""
        ids = {turn.id for turn in turns}
        stored = self.work.current(self.work.stored.distilled_from(turns))
        staged = (
            record
            for record in self.work.staged()
            if not isinstance(record, Turn) and any(s.turn_id in ids for s in record.sources)
        )
        return list({record.id: record for record in (*stored, *staged)}.values())

    def _rederive(self, derived: Sequence[Record], unsaid: set[str]) -> None:
        statements = only(Statement, derived)
        remaining = without_turns(statements, unsaid)
        turns = self.work.get(s.turn_id for statement in remaining for s in statement.sources)
        revise(self.work, statements, inheriting_metadata(remaining, turns))
        for episode in only(Episode, derived):
            self._summarise_again(episode)

    def _summarise_again(self, episode: Episode) -> None:
        """The rules write it afresh from what is left of its turns, until a model has."""
        turns = only(Turn, self.work.get(source.turn_id for source in episode.sources))
        if episode.distiller != rules.RulesDistiller.name:
            self.to_distil.update(turn.id for turn in turns)
        covered = [
            s.quote for record in self._derived_from(turns) for s in record.sources if s.quote
        ]
        if draft := rules.episode(turns, covered):
            fresh = as_episode(draft, rules.RulesDistiller.name)
            changed = {name: getattr(fresh, name) for name in SUMMARY_FIELDS}
            self.work.put(replace(episode, revisions=(), **changed))
        else:
            self.work.delete(episode)

    def _unlink(self, texts: Mapping[str, str]) -> None:
        """Drop the later words that these turns, given their new texts, no longer hold."""
        for record in self.work.current(self.work.stored.quoting_later(texts)):
            later = tuple(w for w in record.later if w.quote in texts.get(w.turn_id, w.quote))
            self.work.put(replace(record, later=later))

    def _uncite(self, gone: set[str]) -> None:
        for cited in self.work.current(self.work.stored.linked_to(gone)):
            cited_by = tuple(id for id in cited.cited_by if id not in gone)
            self.work.put(replace(cited, cited_by=cited_by))


def _echoes_of(statement: Statement) -> Echoes:
    names = [name.attribute or "" for name in (statement, statement.second_name) if name]
    value = statement.value or statement.text
    return Echoes(statement.text, value, " ".join(names), "name" in names)
