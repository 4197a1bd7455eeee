"""A generated history of any length, in which one turn in twenty makes a statement."""

import json
import random
from pathlib import Path

QUERY = "What happened to the copper kettle?"
STUFF = "copper linen granite walnut amber velvet cedar marble wicker pewter".split()
THINGS = "kettle ladder compass lantern saddle barrel teapot mirror anchor easel".split()
SAID = [
    "The {0} {1} from lot {2} arrived with a dent, so it went back to the {3} workshop.",
    "Could you work out what {2} of the {0} {1}s would cost, if the {3} ones are dearer?",
    "Our supplier in bay {2} swears that a {0} {1} outlasts any made of {3}.",
]
STATED = ["I love the {0} {1} from lot {2}.", "We decided to sell the {0} {1} from lot {2}."]


def write_history(path: Path, turns: int) -> None:
    chance = random.Random(turns)

    def turn(n: int) -> dict[str, object]:
        form = chance.choice(STATED if n % 20 == 0 else SAID)
        text = form.format(chance.choice(STUFF), chance.choice(THINGS), n, chance.choice(STUFF))
        return {
            "role": ("user", "assistant")[n % 2],
            "content": text,
            "at": 1_700_000_000 + 900 * n,
        }

    chats = (
        {"messages": [turn(n) for n in range(first, first + 20)]} for first in range(0, turns, 20)
    )
    path.write_text("".join(json.dumps(chat) + "\n" for chat in chats))
