"""Makes turns of a file's messages, with ids that stay the same from run to run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from slowwave import SlowwaveError, limits
from slowwave.messages import Message
from slowwave.problems import checked
from slowwave.shapes.envelopes import PROMPT_ROLES, ROLES, message_fields
from slowwave.sizes import checked_values
from slowwave_api.imports.items import Bad, Conversation, RawMessage, Skipped, Stamp
from slowwave_api.imports.times import read_time
from slowwave_worker.domain.identity import text_as_sent
from slowwave_worker.domain.ids import digest, hash63

NAMING_TURNS = 2
SHOWN_CHARS = 40
UNKNOWN_ROLE = "does not say who spoke: write user, assistant, tool or system"
NO_TEXT = Skipped("messages with no text")


class Turn(NamedTuple):
    position: str
    user: str | None
    session: str
    message: Message


@dataclass
class Run:
    """Messages of one session that follow one another in the file."""

    id: str | None
    session: str | None = None
    at: datetime | None = None  # of its latest message
    so_far: str = ""  # a digest of all its messages


class TurnReader:
    """Is given a file's conversations in order, as a row of a log continues the rows before it."""

    def __init__(self, day_first: bool) -> None:
        self._day_first = day_first
        self._open_runs: dict[str | None, Run] = {}  # by user
        self._latest_users: dict[str | None, str] = {}  # by session
        self._openings = Counter[int]()

    def read(self, conversation: Conversation) -> Iterator[Turn | Bad | Skipped]:
        user = self._user_of(conversation)
        run = self._run_of(conversation, user)
        said: list[tuple[str, Message]] = []
        for raw in conversation.messages:
            read = self._message(raw, run, conversation.started)
            if isinstance(read, Bad | Skipped):
                yield read
            else:
                said.append(read)
        if not said:
            return
        if run.session is None:
            naming = 1 if conversation.is_open_ended else NAMING_TURNS
            listed = said[:-1] if conversation.has_reply_apart and len(said) > 1 else said
            opening = [message for _, message in listed[:naming]]
            run.session = _session(run.id, opening)
            if conversation.is_open_ended and run.id:
                run.so_far = self._seed(user, run.session, opening[0])
        # A message that is only a file's marker is not stored, but the ids after it rest on it.
        for position, message in said:
            sent = text_as_sent(message)
            run.so_far = digest(run.so_far, message.role, sent, str(message.at), size=10)
            message.id = message.id or run.so_far
            yield Turn(position, user, run.session, message) if _has_text(message) else NO_TEXT

    def _user_of(self, row: Conversation) -> str | None:
        """Logs often leave the user out of a reply, or of all but a session's first row."""
        if not row.is_open_ended:
            return row.user
        if row.user:
            self._latest_users[row.id] = row.user
            return row.user
        latest = self._latest_users.get(row.id)
        return latest if latest and (row.id or not any(map(_is_users, row.messages))) else None

    def _run_of(self, conversation: Conversation, user: str | None) -> Run:
        run = self._open_runs.pop(user, None)
        if not conversation.is_open_ended:
            return Run(conversation.id)
        self._open_runs[user] = run if run and run.id == conversation.id else Run(conversation.id)
        return self._open_runs[user]

    def _seed(self, user: str | None, session: str, opening: Message) -> str:
        """Where sessions interleave, two runs of one can open alike, and must get other ids."""
        if opening.id or (opening.at and (opening.at.second or opening.at.microsecond)):
            return ""  # these tell them apart, and need no memory
        key = hash63(repr(user), session, opening.role, text_as_sent(opening), str(opening.at))
        self._openings[key] += 1
        return str(self._openings[key]) if self._openings[key] > 1 else ""

    def _message(
        self, raw: RawMessage | Bad | Skipped, run: Run, started: Stamp | None
    ) -> tuple[str, Message] | Bad | Skipped:
        """One without a time takes the time before it, if there is one."""
        if not isinstance(raw, RawMessage):
            return raw
        if (role := raw.fields.get("role")) and str(role).strip().lower() not in ROLES:
            return Bad(raw.position, f"role: {str(role)[:SHOWN_CHARS]!r} {UNKNOWN_ROLE}")
        try:
            checked_values(raw.fields, most=limits.BODY_VALUES, depth=limits.BODY_DEPTH)
            message = checked(Message, raw.fields | {"at": self._time(raw.stamp)})
            if message.role in PROMPT_ROLES:
                return Skipped("system prompts")
            run.at = message.at = message.at or run.at or self._time(started)
        except (SlowwaveError, ValueError) as error:
            return Bad(raw.position, str(error))
        message.undated = message.at is None
        is_blank = not (text_as_sent(message).strip() or message.text.strip())
        return NO_TEXT if is_blank else (raw.position, message)

    def _time(self, stamp: Stamp | None) -> datetime | None:
        return read_time(stamp, self._day_first) if stamp and stamp.value else None


def _has_text(message: Message) -> bool:
    """More than reasoning, or the markers that files leave."""
    parts = message.content if isinstance(message.content, list) else []
    markers = {str(part) for part in parts if not (part.text or part.refusal)}
    return any(line.text.strip() and line.text not in markers for line in message.lines)


def _is_users(raw: RawMessage | Bad | Skipped) -> bool:
    return isinstance(raw, RawMessage) and message_fields(raw.fields).get("role") == "user"


def _session(own_id: str | None, opening: Sequence[Message]) -> str:
    """A session that has no id is named for its opening."""
    if own_id is None:
        return "import-" + digest(*(f"{m.at} {text_as_sent(m)}" for m in opening), size=8)
    own = own_id.encode(errors="replace").decode()
    return own if len(own) <= limits.ID_CHARS else digest(own)
