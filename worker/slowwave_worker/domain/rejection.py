"""What a model said and code refused, with the reason."""

from typing import Literal

from msgspec import Struct

Reason = Literal[
    "malformed", "cut_short", "no_quote", "already_read", "not_a_person", "quoted_text",
    "not_one_point", "not_a_constraint", "bad_date", "bad_figure", "not_shown", "other_subject",
    "not_ended", "bad_summary", "a_remark", "in_a_rut",
]  # fmt: skip

# Read by an admin, and by the model when it is asked again.
REASONS: dict[Reason, str] = {
    "malformed": "it lacks a quote, a text or a known kind",
    "cut_short": "the reply ran out of room, and only its whole items were read",
    "no_quote": "its quote is not in the chat, word for word",
    "already_read": "its quote is from a turn that was already read",
    "not_a_person": "its quote is the assistant's or a tool's, and this needs a person's own words",
    "quoted_text": "its quote is inside text that the speaker was quoting",
    "not_one_point": "its text is not one short sentence",
    "a_remark": "the model itself called it a passing remark",
    "in_a_rut": "the model gave this point over and over, and the first was kept",
    "not_a_constraint": "asked again, the model called it a remark, so it is no constraint",
    "bad_date": "the turn has no words for that date, so it is kept without it",
    "bad_figure": "the chat does not give that figure, so it is kept in the speaker's words",
    "not_shown": "no known memory has that number, so it replaces nothing",
    "other_subject": "the known memory is about someone or something else, so that stays",
    "not_ended": "the known memory is on another point, and is not said to have ended",
    "bad_summary": "the summary is too long, or gives a year that the chat does not",
}


class Rejection(Struct, frozen=True, omit_defaults=True):
    reason: Reason
    text: str = ""
    quote: str = ""
    kept: bool = False  # the statement was stored, less the part at fault
