from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slowwave_worker.language.dates import periods

FRIDAY = date(2024, 3, 1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I collected my kiln yesterday.", "2024-02-29"),
        ("the day before yesterday", "2024-02-28"),
        ("last Friday", "2024-02-23"),
        ("We shipped it on Tuesday.", "2024-02-27"),
        ("I'll call on Tuesday.", "2024-03-05"),
        ("three days ago", "2024-02-27"),
        ("two weeks ago", "2024-02-12 to 2024-02-18"),
        ("I got the job on Monday and will start soon", "2024-02-26"),
        ("I'll leave in two days", "2024-03-03"),
        ("last weekend", "2024-02-24 to 2024-02-25"),
        ("last month", "2024-02-01 to 2024-02-29"),
        ("next year", "2025-01-01 to 2025-12-31"),
        ("in the past 3 days", "2024-02-27 to 2024-03-01"),
        ("We married in June.", "2023-06-01 to 2023-06-30"),
        ("last March", "2023-03-01 to 2023-03-31"),
        ("on 7 May, 2023", "2023-05-07"),
        ("May 7th, 2023", "2023-05-07"),
        ("October 2021", "2021-10-01 to 2021-10-31"),
        ("2022-11-05", "2022-11-05"),
        ("I'm planning a party for the pups, who were born in January", "2024-01-01 to 2024-01-31"),
        ("We've booked Lisbon for 12-19 June", "2024-06-12 to 2024-06-19"),
        ("I booked the hall for June 3rd", "2024-06-03"),
        ("I booked the hall on 3 June", "2023-06-03"),
        ("I'm getting married in June", "2024-06-01 to 2024-06-30"),
        ("I worked there until October", "2023-10-01 to 2023-10-31"),
        ("In August we went to Skye", "2023-08-01 to 2023-08-31"),
        ("I heard that the exam is on 9 January", "2025-01-09"),
        ("a few days ago", "2024-02-25 to 2024-02-28"),
    ],
)
def test_date_words_are_counted_from_the_day_they_were_said(text, expected):
    assert [*map(str, periods(text, FRIDAY))] == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "I may go",
        "1.5 years ago",
        "twenty-one days ago",
        "I swam every Friday",
        "on Fridays",
        "30 February",
        "Lisbon in June, maybe",
        "We were going to marry in June",
        "I usually swim in August",
        "2024-13-45",
    ],
)
def test_other_words_name_no_day(text):
    assert periods(text, FRIDAY) == ()


WORDS = "last next this the past in 999 0 31 2099 years ago may week Monday february of".split()


@given(
    st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join),
    st.dates(date(1900, 1, 1), date(3000, 1, 1)),
)
def test_a_period_runs_forwards(text, today):
    assert all(period.first <= period.last for period in periods(text, today, assume_past=True))
