"""A backend that sends histories, windows, regenerations and edits stores each message once."""

import random
from itertools import count

import pytest

from slowwave_worker.domain.resend import Known, Sent, align


class Session:
    """What the API does with `align`. A message is a word; those in capitals are the user's.

    `t` is a tool's call, and `r` its result.
    """

    def __init__(self):
        self.known, self.stored, self._ids = [], [], count()

    def request(self, words):
        return [
            Sent(f"auto-{next(self._ids)}", (int(w.encode().hex(), 16),), w[0].isupper())
            for w in words
        ]

    def take(self, sent):
        matches, new = align(sent, self.known), []
        for place, message in enumerate(sent):
            if matches[place] is None:
                follows = matches[place - 1].message_id if place and matches[place - 1] else None
                new.append(bytes.fromhex(f"{message.fingerprints[0]:x}").decode())
                known = Known(message.message_id, *message.fingerprints, follows)
                self.known.append(known._replace(is_tool_step=new[-1] in ("t", "r")))
        self.stored += new
        return new

    def send(self, words):
        return " ".join(self.take(self.request(words.split())))

    def forget(self, word):
        place = self.stored.index(word)
        self.known[place] = self.known[place]._replace(unsaid=True)


@pytest.mark.parametrize(
    ("earlier", "sent", "new"),
    [
        pytest.param(["A a"], "A a B b", "B b", id="whole history"),
        pytest.param(["A a B b"], "A a B b", "", id="the same history again"),
        pytest.param(["A a B b"], "A a B x", "x", id="regenerated"),
        pytest.param(["A a B b", "A a B x"], "A a B x C c", "C c", id="after regenerating"),
        pytest.param(["A a B b", "A a B x"], "A a B b C c", "C c", id="back to the first reply"),
        pytest.param(["A a B b C c"], "A a X x", "X x", id="edited"),
        pytest.param(["A a B b C c"], "A a X b C c D d", "X D d", id="edited in place"),
        pytest.param(["A a B b C c D d"], "A a C c D d E e", "E e", id="an exchange deleted"),
        pytest.param(["A a B b C c"], "C c D d", "D d", id="a window"),
        pytest.param(["A a B b C c"], "c D d", "D d", id="a window that opens with a reply"),
        pytest.param(["A a B b C c"], "s B b C c D d", "s D d", id="a summary, then a window"),
        pytest.param(["A"], "A a", "a", id="the question first, then with its reply"),
        pytest.param(["A a", "A a B b"], "A a", "", id="a chat's requests replayed"),
        pytest.param(["A", "A a B", "A a B b C"], "A a B x C", "x C", id="sent before each reply"),
        pytest.param(
            ["A a", "a B b", "b C c"], "b C x", "x", id="regenerated in a window of three"
        ),
        pytest.param(["A a", "A a B b"], "B b", "B b", id="a repeat in a chat that came whole"),
        pytest.param(["A a"], "A a", "A a", id="a dose logged twice"),
        pytest.param(["A n", "B n"], "A n", "A n", id="a change of mind changed back"),
        pytest.param(["A n A n A n"], "A n A n", "A n", id="a window of repeats"),
        pytest.param(["A t r a"], "A t r a", "A t r a", id="the same tool loop twice"),
        pytest.param(["A t r a"], "A a B b", "B b", id="a history without its tool calls"),
        pytest.param(
            ["A t r a", "A a B t r t r b"], "A a B b C c", "C c", id="only the last step's calls"
        ),
        pytest.param(["A t r a B t r b"], "A a B t r b C c", "C c", id="only old calls dropped"),
        pytest.param(["A t r a"], "A a", "A a", id="said again, and answered with no tool"),
        pytest.param(["A"], "A", "A", id="yes, twice"),
        pytest.param(["A a B b C c D d E e F f"], "B b X x", "B b X x", id="a batch with a repeat"),
        pytest.param(["A a B b"], "A a B b A a C c", "A a C c", id="a repeat between two sends"),
    ],
)
def test_only_what_is_new_is_stored(earlier, sent, new):
    session = Session()
    for words in earlier:
        session.send(words)
    assert session.send(sent) == new


@pytest.mark.parametrize(
    ("sent", "new"),
    [
        ("B", ""),
        ("B b", ""),
        ("B x", "x"),
        ("X x B b Y y", "X x Y y"),
        ("A a B b C c B b", "B b"),
        ("A a B x", "x"),
    ],
)
def test_a_forgotten_message_returns_only_if_it_was_surely_said_again(sent, new):
    session = Session()
    session.send("A a B b C c")
    session.forget("B")
    assert session.send(sent) == new


@pytest.mark.parametrize("window", [None, 10, 7, 4], ids=lambda size: f"window {size}")
@pytest.mark.parametrize("seed", range(20))
def test_a_backend_that_does_everything_stores_each_message_once(seed, window):
    chance, session, numbers = random.Random(seed), Session(), count()
    chat, branches, said, forgotten = [], [], [], set()

    def say(word):
        said.append(word if chance.random() < 0.3 else f"{word}{next(numbers)}")
        return said[-1]

    def fresh(word):
        said.append(f"{word}{next(numbers)}")
        return said[-1]

    chat += [fresh("Hi"), fresh("hello")]
    session.take(session.request(chat))
    for _ in range(40):
        act = (
            chance.choice(["talk"] * 5 + ["regenerate", "edit", "branch"])
            if len(chat) > 4
            else "talk"
        )
        branches.append(list(chat))
        if act == "talk":
            # A window must hold something that was said only once, or it could be anywhere.
            chat += [say("Yes") if chat[-2] != "Yes" else fresh("Yes"), say("noted")]
        elif act == "regenerate":
            chat[-1] = fresh("again")
        else:
            base = chat[:-2] if act == "edit" else chance.choice(branches)
            chat = [*base, fresh("Or"), say("noted")]
        request = session.request(chat[-window:] if window else chat)
        for _ in range(chance.choice([1, 1, 2])):  # the client retries
            session.take(request)
        if chance.random() < 0.1 and (word := chance.choice(chat))[-1].isdigit():
            session.forget(word)
            forgotten.add(word)
    assert session.stored == said


def test_a_long_history_of_one_word_is_aligned():
    session = Session()
    session.send("A a " * 999)
    assert session.send("A a " * 1000) == "A a"
