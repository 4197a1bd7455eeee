"""The check that a JSON body gets before it is parsed: a parser holds up every other thread."""

import json

from slowwave import limits
from slowwave.sizes import has_more_values
from slowwave_worker.errors import Invalid

MOST_VALUES = 2 * limits.BODY_VALUES  # an empty list or object counts twice


def refuse_too_many_values(body: bytes) -> None:
    if len(body) > MOST_VALUES:
        text = body.decode(json.detect_encoding(body), "replace")
        if has_more_values(text, MOST_VALUES):
            raise Invalid("body", f"holds more than {limits.BODY_VALUES:,} values")
