"""Tells which messages of a request its session holds already.

Backends send whole histories or sliding windows; they regenerate, edit and branch; and people
repeat themselves. So a session is kept as a tree, and a request is matched to a path in it. A
request's last exchange is what it was sent for, and whatever comes before that is its context.
Where the evidence is thin a message counts as new, unless it would bring back forgotten words.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from slowwave.messages import GENERATED_ID_PREFIX
from slowwave_worker.domain.record import Tombstone
from slowwave_worker.domain.turn import Turn

SHORTEST_HISTORY = 2
CONVINCING_HISTORY = 4  # messages in a row, wherever in the session they are
RECENT = 6  # a path that ends within this many messages of the latest was only just left
LONGEST_PREAMBLE = 2  # a summary, or an edited opening, ahead of the history
MOST_PATHS = 2000
UNKNOWN_PREDECESSOR = ""  # as `follows`: it may have been sent with its history, or not

Matches = dict[int, int]  # from a place in the request to a place in the session


class Sent(NamedTuple):
    message_id: str
    fingerprints: tuple[
        int, ...
    ]  # the one to store, and then any others that it may be stored under
    by_user: bool
    turn_id: str = ""  # once it has been taken as new

    @property
    def is_anonymous(self) -> bool:
        """Whether the caller gave it no id, so that only its content can identify it."""
        return self.message_id.startswith(GENERATED_ID_PREFIX)


class Known(NamedTuple):
    message_id: str
    fingerprint: int
    follows: str | None = None  # the stored message that it was sent after; else, the previous
    unsaid: bool = False  # forgotten or corrected since
    is_tool_step: bool = False  # a call or its result, which a history may leave out

    @classmethod
    def of(cls, turn: Turn | Tombstone) -> Known:
        if isinstance(turn, Tombstone):
            return cls(turn.sources[0].message_id, turn.fingerprint, turn.follows, unsaid=True)
        is_tool_step = turn.role == "tool" or turn.tool_calls > 0
        return cls(turn.message_id, turn.fingerprint, turn.follows, turn.edited, is_tool_step)


def context_length(sent: Sequence[Sent]) -> int:
    """How many messages come before the last one by a person."""
    return max((place for place, message in enumerate(sent) if message.by_user), default=0)


def align(sent: Sequence[Sent], known: Sequence[Known]) -> list[Known | None]:
    """For each message sent, the one of the session that it repeats, or None if it is new."""
    places = {message.message_id: place for place, message in enumerate(known)}
    matches = {n: places[m.message_id] for n, m in enumerate(sent) if m.message_id in places}
    if known and any(m.is_anonymous and n not in matches for n, m in enumerate(sent)):
        matches = _Alignment(sent, known, places).by_content(matches)
    return [known[matches[n]] if n in matches else None for n in range(len(sent))]


def _before_tool_steps(known: Sequence[Known], parents: Sequence[int]) -> list[int]:
    """Each message's parent in a history that leaves out the tools' calls and results."""
    found: list[int] = []
    for place, parent in enumerate(parents):
        is_left_out = 0 <= parent < place and known[parent].is_tool_step
        found.append(found[parent] if is_left_out else parent)
    return found


class _Alignment:
    def __init__(
        self, sent: Sequence[Sent], known: Sequence[Known], places: dict[str, int]
    ) -> None:
        self._sent, self._known = sent, known
        self._context, self._latest = context_length(sent), len(known) - 1
        self._parents = [places.get(m.follows or "", n - 1) for n, m in enumerate(known)]
        self._spoken_parents = _before_tool_steps(known, self._parents)
        self._saying: dict[int | None, list[int]] = defaultdict(list)
        self._children: dict[tuple[int, int | None], list[int]] = defaultdict(list)
        for place, message in enumerate(known):
            self._saying[message.fingerprint].append(place)
            parents = self._parents if message.is_tool_step else self._spoken_parents
            for parent in {self._parents[place], parents[place]}:
                self._children[parent, message.fingerprint].append(place)
        # A message with an id of the caller's that the session lacks is new, whatever it says.
        self._wanted = [
            next((each for each in m.fingerprints if each in self._saying), None)
            if m.is_anonymous or m.message_id in places
            else None
            for m in sent
        ]
        self._sends_history = any(message.follows for message in known)

    def by_content(self, by_id: Matches) -> Matches:
        matches = (self._continuation() or self._history() or self._replay()) | by_id
        for n, place in by_id.items():  # a known id vouches for what follows it
            if n + 1 not in matches:
                matches = self._longest_path(n, [place]) | matches
        # A client makes up ids once for each call. If one is known, this call was taken before.
        retried = max((n for n in by_id if self._sent[n].is_anonymous), default=0)
        return self._forgotten(matches) | self._anywhere(range(retried)) | matches

    def _path_ends(self, start: int, firsts: Sequence[int]) -> Iterator[Sequence[int]]:
        """Where the paths that match the request from `start` end: those of length 1, 2, …"""
        ends: Sequence[int] = firsts if len(firsts) <= MOST_PATHS else [0, *firsts[-MOST_PATHS:]]
        ends = [end for end in ends if self._known[end].fingerprint == self._wanted[start]]
        for wanted in [*self._wanted[start + 1 :], None]:
            if not ends:
                return
            yield ends
            ends = [child for end in ends for child in self._children.get((end, wanted), ())]

    def _path(self, start: int, length: int, end: int) -> Matches:
        matches = {}
        for n in reversed(range(start, start + length)):
            matches[n], parent = end, self._parents[end]
            is_sent = self._known[parent].fingerprint == self._wanted[n - 1]
            end = parent if is_sent else self._spoken_parents[end]
        return matches

    def _longest_path(self, start: int, firsts: Sequence[int]) -> Matches:
        length, end = 0, 0
        for ends in self._path_ends(start, firsts):
            length, end = length + 1, max(ends)
        return self._path(start, length, end)

    def _continuation(self) -> Matches:
        """The usual case: the request repeats the session up to its latest message, and goes on."""
        sent, ends_by_length = self._sent, self._path_ends(0, self._saying[self._wanted[0]])
        lengths = [n for n, ends in enumerate(ends_by_length, 1) if self._latest in ends]
        length = max((n for n in lengths if n < len(sent)), default=0)
        said_twice = len(sent) == 2 and sent[0].by_user == sent[1].by_user
        return {} if length < self._context or said_twice else self._path(0, length, self._latest)

    def _history(self) -> Matches:
        """A history that was regenerated, edited, branched, or sent again as it was."""
        if self._context < (1 if self._sends_history else SHORTEST_HISTORY):
            return {}
        for start in range(min(self._context, LONGEST_PREAMBLE + 1)):
            path = self._longest_path(start, self._saying[self._wanted[start]])
            whole = self._past_edits(path) if len(path) >= SHORTEST_HISTORY else path
            rejoins = len(whole) > len(path) and self._latest in whole.values()
            if rejoins or self._is_convincing(path, start):
                return self._anywhere(range(start)) | whole
        return {}

    def _replay(self) -> Matches:
        """One exchange is taken as said again, unless its backend would have sent more with it."""
        if len(self._sent) < SHORTEST_HISTORY:
            return {}
        if self._sends_history and (opening := self._longest_path(0, [0])):
            return opening
        firsts = self._saying[self._wanted[0]]
        unsure = [place for place in firsts if self._known[place].follows == UNKNOWN_PREDECESSOR]
        path = self._longest_path(0, unsure)
        return path if len(path) >= SHORTEST_HISTORY else {}

    def _is_convincing(self, path: Matches, start: int) -> bool:
        if not path:
            return False
        first, last = path[start], path[max(path)]
        is_recent = self._latest - last <= RECENT
        if start:
            return len(path) >= CONVINCING_HISTORY and is_recent
        if len(path) < SHORTEST_HISTORY:
            return first == last == self._latest == 0  # a chat whose first message went alone
        if self._sends_history:
            return True
        covers_context = len(path) >= self._context and (first == 0 or is_recent)
        return covers_context or last == self._latest or len(path) >= CONVINCING_HISTORY

    def _past_edits(self, path: Matches) -> Matches:
        """Take up the match again where a message was edited or deleted and the later ones kept."""
        matches, earliest, used = dict(path), min(path.values()), set(path.values())
        for n in range(max(path) + 1, self._context):
            if n not in matches:
                firsts = [
                    p for p in self._saying[self._wanted[n]] if p > earliest and p not in used
                ]
                if len(further := self._longest_path(n, firsts)) >= SHORTEST_HISTORY:
                    matches |= further
                    used.update(further.values())
        return matches

    def _anywhere(self, which: Collection[int]) -> Matches:
        return {n: places[-1] for n in which if (places := self._saying[self._wanted[n]])}

    def _forgotten(self, matches: Matches) -> Matches:
        """Messages that may well be forgotten ones sent again, with the replies that they had."""
        found: Matches = {}
        used, context = set(matches.values()), self._context
        for n in range(len(self._sent)):
            if n in matches or n in found:
                continue
            # A last exchange that follows on from where a message was forgotten was said again.
            passed = min(used) if n >= context and context - 1 in matches else 0
            firsts = [
                place
                for place in self._saying[self._wanted[n]]
                if self._known[place].unsaid and place not in used and place >= passed
                if n <= context
                or self._known[self._parents[place]].fingerprint == self._wanted[n - 1]
            ]
            found |= self._longest_path(n, firsts)
        return found
