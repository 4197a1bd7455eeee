from hypothesis import given
from hypothesis import strategies as st

from slowwave_worker.domain.supersession import held_at, settle, without_turns
from tests.rules.builders import day, record

cities = st.lists(st.sampled_from(["Oslo", "Lisbon", "Quito"]), min_size=1, max_size=7)


def lives(city, said, **fields):
    return record(
        "fact",
        f"I live in {city}.",
        said=said,
        attribute="lives in",
        value=city,
        exclusive=True,
        **fields,
    )


def likes(thing, said, negated=False):
    text = f"I {'hate' if negated else 'love'} {thing}."
    return record("preference", text, said=said, attribute="likes", value=thing, negated=negated)


def one_by_one(statements):
    settled = []
    for statement in statements:
        settled = settle([*settled, statement])
    return settled


def timeline(settled):
    return sorted((r.at, r.value, r.superseded_at, len(r.sources)) for r in settled)


def current(settled):
    return sorted(r.text for r in settled if not r.superseded_by)


@given(cities, st.randoms())
def test_the_order_of_arrival_does_not_matter(history, chance):
    said = [lives(city, n) for n, city in enumerate(history)]
    settled = one_by_one(chance.sample(said, len(said)))
    assert timeline(settled) == timeline(one_by_one(said))
    assert len({r.id for r in settled}) == len(settled)
    for n, city in enumerate(history):
        assert [r.value for r in settled if held_at(r, day(n + 0.5))] == [city]


@given(cities)
def test_settling_twice_changes_nothing(history):
    settled = settle([lives(city, n) for n, city in enumerate(history)])
    assert settle(settled) == settled


@given(cities, st.data())
def test_forgetting_a_turn_is_as_if_it_was_never_said(history, data):
    said = [lives(city, n) for n, city in enumerate(history)]
    gone = data.draw(st.sampled_from(said))
    after = settle(without_turns(settle(said), {gone.sources[0].turn}))
    assert timeline(after) == timeline(settle([each for each in said if each is not gone]))


def test_an_undated_statement_never_supersedes_a_dated_one():
    assert current(settle([lives("Oslo", 0), lives("Quito", 9, undated=True)])) == [
        "I live in Oslo."
    ]


def test_likes_add_up_until_one_is_retracted():
    settled = settle([likes("tea", 0), likes("jazz", 1), likes("tea", 2, negated=True)])
    assert current(settled) == ["I hate tea.", "I love jazz."]


def test_disliking_one_sort_leaves_the_general_liking():
    assert len(current(settle([likes("tea", 0), likes("iced tea", 1, negated=True)]))) == 2


def test_another_subject_replaces_nothing():
    assert len(current(settle([lives("Oslo", 0), lives("Quito", 1, subject="Bram")]))) == 2
