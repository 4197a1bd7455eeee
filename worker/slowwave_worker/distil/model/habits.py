"""Undoes what a small model does to a whole answer out of habit."""

from collections import Counter

from slowwave_worker.distil.model.answer import Item

MOST_SINGLES_UNQUESTIONED, ROTE_SHARE = 5, 0.8
TIMES_ROUND_A_RUT = 3


def mend(items: list[Item]) -> tuple[list[Item], list[Item]]:
    """Those to check, and those dropped as a rut. Both count towards what is done by rote."""
    return _out_of_ruts([*map(_as_claimed_constraint, _without_rote(items))])


def _without_rote(items: list[Item]) -> list[Item]:
    """It repeats `single` down a whole list, by which each outing would retire the one before."""
    singles = [item for item in items if item.holds == "single"]
    is_misread = any(item.kind in ("event", "allergy") for item in singles)
    if len(singles) > ROTE_SHARE * len(items) and (
        is_misread or len(singles) > MOST_SINGLES_UNQUESTIONED
    ):
        return [i.model_copy(update={"holds": "lasting"}) if i in singles else i for i in items]
    return items


def _as_claimed_constraint(item: Item) -> Item:
    """It calls an allergy a fact, or the question that came with it."""
    if item.attribute == "allergy" and item.kind in ("fact", "question") and item.holds != "ended":
        return item.model_copy(update={"kind": "constraint"})
    return item


def _out_of_ruts(items: list[Item]) -> tuple[list[Item], list[Item]]:
    """Having run out of points, it can go round and round, pinning any sentence to its last
    one. Of a point that it has given three times in the same words, the first stands."""
    counts = Counter((item.point, item.quote, item.text) for item in items)
    ruts = {point for (point, _, _), count in counts.items() if count >= TIMES_ROUND_A_RUT}
    kept, dropped, given = list[Item](), list[Item](), set[object]()
    for item in items:
        (dropped if item.point in ruts and item.point in given else kept).append(item)
        given.add(item.point)
    return kept, dropped
