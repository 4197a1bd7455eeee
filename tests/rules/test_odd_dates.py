from datetime import date

from hypothesis import given
from hypothesis import strategies as st

from slowwave_worker.language.dates import MAX_PERIODS, MAX_SEARCHED_CHARS, periods

WORDS = """0 00 1 29 31 99 999 ٣ ² 1900 2024 2099 2024-02-29 2023/13/00 29th of in the
last past this next a few couple twelve day days weekend weeks month years ago feb
february may sept. friday yesterday tomorrow will went since until and , . İ ſeptember""".split()


@given(
    st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join),
    st.dates(date(1900, 1, 1), date(3000, 12, 31)),
    st.booleans(),
)
def test_any_run_of_date_words_gives_a_few_periods_that_run_forwards(text, today, assume_past):
    found = periods(text, today, assume_past=assume_past)
    assert len(found) <= MAX_PERIODS
    assert all(period.first <= period.last for period in found)


def test_a_long_table_of_numbers_does_not_hide_the_date_after_it():
    [period] = periods("1\n" * MAX_SEARCHED_CHARS + "That was yesterday.", date(2024, 5, 2))
    assert str(period) == "2024-05-01"


def test_a_sentence_too_long_to_search_is_passed_over():
    text = "today " * MAX_SEARCHED_CHARS + "\nThat was yesterday."
    assert [str(period) for period in periods(text, date(2024, 5, 2))] == ["2024-05-01"]
