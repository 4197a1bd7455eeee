"""Measures JSON before anything is spent on each of its values.

A size in bytes bounds too little: `[[],[],…]` takes seconds and gigabytes to parse and validate.
"""

from typing import Any


def _separators(text: str) -> int:
    return text.count(",") + text.count("[") + text.count("{")


def has_more_values(text: str, most: int) -> bool:
    """Whether JSON text has more than `most` values, without parsing it.

    An empty list or object counts as two.
    """
    if _separators(text) <= most:
        return False
    unescaped = text.replace("\\\\", "").replace('\\"', "")
    if unescaped.count('"') > 4 * most:  # a value and its key have four between them
        return True
    return _separators("".join(unescaped.split('"')[::2])) > most


def checked_values(root: Any, *, most: int, depth: int) -> list[Any]:
    """Every value inside parsed JSON. Raises ValueError as soon as they are too many or deep."""
    values: list[Any] = []
    level = [root]
    for _ in range(depth + 1):
        containers = [node for node in level if isinstance(node, (dict, list))]
        if not containers:
            return values
        if len(values) + sum(map(len, containers)) > most:
            raise ValueError(f"holds more than {most:,} values")
        level = [
            child
            for node in containers
            for child in (node.values() if isinstance(node, dict) else node)
        ]
        values += level
    raise ValueError(f"nested more than {depth} levels deep")
