"""Puts a user's text into a prompt so that it stays text."""

import re
from json.encoder import encode_basestring

# Whatever could open or close a tag, or start a line, in a reader's eyes.
# It begins with a set of characters, which `re` scans for far more quickly than for alternatives.
UNSAFE = re.compile(
    r"[<\x7f-\x9f\u2028\u2029\u202a-\u202e](?:(?<!<)|(?=(?i:\s*/|\s*memory|[a-z|!?])))"
)


def quoted(text: str) -> str:
    """The text as a JSON string, on one line, that cannot close the frame."""
    return UNSAFE.sub(lambda m: f"\\u{ord(m[0]):04x}", encode_basestring(text))
