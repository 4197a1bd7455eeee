from hypothesis import given
from hypothesis import strategies as st

from slowwave_worker.domain.supersession import resolve, without_turns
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
    resolved = []
    for statement in statements:
        resolved = resolve([*resolved, statement])
    return resolved


def timeline(resolved):
    return sorted((r.at, r.value, r.superseded_at, len(r.sources)) for r in resolved)


def current(resolved):
    return sorted(r.text for r in resolved if not r.superseded_by)


@given(cities, st.randoms())
def test_the_order_of_arrival_does_not_matter(history, chance):
    said = [lives(city, n) for n, city in enumerate(history)]
    resolved = one_by_one(chance.sample(said, len(said)))
    assert timeline(resolved) == timeline(one_by_one(said))
    assert len({r.id for r in resolved}) == len(resolved)
    for n, city in enumerate(history):
        assert [r.value for r in resolved if r.held_at(day(n + 0.5))] == [city]


@given(cities)
def test_resolving_twice_changes_nothing(history):
    resolved = resolve([lives(city, n) for n, city in enumerate(history)])
    assert resolve(resolved) == resolved


@given(cities, st.data())
def test_forgetting_a_turn_is_as_if_it_was_never_said(history, data):
    said = [lives(city, n) for n, city in enumerate(history)]
    gone = data.draw(st.sampled_from(said))
    after = resolve(without_turns(resolve(said), {gone.sources[0].turn_id}))
    assert timeline(after) == timeline(resolve([each for each in said if each is not gone]))


def test_an_undated_statement_never_supersedes_a_dated_one():
    assert current(resolve([lives("Oslo", 0), lives("Quito", 9, undated=True)])) == [
        "I live in Oslo."
    ]


def test_likes_add_up_until_one_is_retracted():
    resolved = resolve([likes("tea", 0), likes("jazz", 1), likes("tea", 2, negated=True)])
    assert current(resolved) == ["I hate tea.", "I love jazz."]


def test_disliking_one_sort_leaves_the_general_liking():
    assert len(current(resolve([likes("tea", 0), likes("iced tea", 1, negated=True)]))) == 2


def test_another_subject_replaces_nothing():
    assert len(current(resolve([lives("Oslo", 0), lives("Quito", 1, subject="Bram")]))) == 2
