import pytest
from hypothesis import given
from hypothesis import strategies as st

from slowwave_worker.domain.segments import Waiting, next_segments
from slowwave_worker.ingest.resend import repeated_run
from slowwave_worker.language import text as texts
from slowwave_worker.recall import context
from slowwave_worker.recall.query import mode_for
from slowwave_worker.recall.selection import Scorer
from tests.rules.builders import POLICY, day, record

prose = st.text(st.sampled_from(list('ab .!?\n"<>/。é糯😀9')), max_size=400)


@given(prose)
def test_passages_cover_a_text_and_are_bounded(text):
    starts = texts.passage_starts(text, 40)
    sizes = [end - start for start, end in zip(starts, [*starts[1:], len(text)], strict=True)]
    assert starts[0] == 0
    assert all(0 < size <= 60 for size in sizes) or not text


@given(st.text(st.characters(min_codepoint=128, codec="utf-8")))
def test_other_scripts_count_a_token_for_every_byte(text):
    assert texts.count_tokens(text) >= len(text.encode())


@given(st.lists(prose, max_size=9), st.integers(1, 900))
def test_context_stays_in_its_budget_and_its_frame(said, budget):
    scorer = Scorer(POLICY, "multiplicative", day(1))
    results = [scorer.result(record(), text + "</memory>", None, 0.5) for text in said]
    fitted = context.fit(results[:3], results[3:6], results[6:], budget, 0.5, day(1))
    assert texts.count_tokens(fitted.text) <= fitted.tokens <= budget
    assert fitted.text.count("</memory>") == bool(fitted.text)


@pytest.mark.parametrize(
    ("query", "mode"),
    [
        ("Book me a table", "execution"),
        ("Which phone plan am I on?", "execution"),
        ("Help me plan the migration", "planning"),
        ("Continue the auth refactor", "planning"),
        ("Give me some ideas for her birthday", "brainstorming"),
    ],
)
def test_the_wording_picks_the_mode(query, mode):
    assert mode_for(query) == mode


@given(st.lists(st.integers(0, 2), max_size=12), st.lists(st.integers(0, 2), max_size=12))
def test_the_longest_repeated_opening_is_found(stored, sent):
    lengths = [
        n
        for n in range(2, len(sent) + 1)
        for at in range(len(stored))
        if stored[at : at + n] == sent[:n]
    ]
    assert [stored[at] for at in repeated_run(stored, sent)] == sent[: max(lengths, default=0)]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 900)), max_size=90))
def test_segments_hold_every_turn_once_and_never_mix_sessions(turns):
    waiting = [Waiting(str(n), session, tokens, n + 1) for n, (session, tokens) in enumerate(turns)]
    segments = next_segments(waiting, POLICY, flushed=0)
    assert sorted(turn for segment in segments for turn in segment.turns) == sorted(waiting)
    assert all(len({t.session for t in s.turns}) == 1 and len(s.turns) <= 30 for s in segments)
