"""Which names are taken for one entity, and which are not."""

from datetime import UTC, datetime, timedelta

import pytest

from slowwave_worker.domain.base import Entity, Name
from slowwave_worker.domain.entities import Directory
from slowwave_worker.domain.statement import Statement
from slowwave_worker.language.names import holds


def entities_among(*mentions):
    """Each mention is like "Anna, my sister", or "Ben: Anna, my sister" where Ben said it."""
    statements = []
    for number, mention in enumerate(mentions):
        speaker, _, names = mention.rpartition(": ")
        entity = Entity(tuple(Name(name, "turn") for name in names.split(", ")), speaker or None)
        at = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=number)
        owned = {"id": str(number), "tenant": "t", "user_id": "u", "at": at}
        statements.append(
            Statement(**owned, text=names, kind="fact", tier="semantic", entities=(entity,))
        )
    directory = Directory(statements)
    return len({each for statement in statements for each in directory.named_by(statement)})


@pytest.mark.parametrize(
    ("mentions", "count"),
    [
        (["Anna", "my sister", "Anna, my sister"], 1),
        (["Anna, my sister", "Anna, Annie", "Annie"], 1),
        (["Anna, my sister", "My sister, anna"], 1),
        (["Anna Reed, Anna", "Anna"], 1),
        (["Ana, mi hermana", "su hermana"], 1),
        (["小红, 我姐姐", "我的姐姐"], 1),
        (["Ben: Anna, my sister", "Cleo: Anna"], 1),
        (["Anna, my sister", "Anna, my colleague"], 2),
        (["Anna, my sister", "Beth, my sister"], 2),
        (["Anna, Anna Reed", "Anna, Anna Shaw"], 2),
        (["Ben: Anna, my sister", "Cleo: my sister"], 2),
        (["Anna, my sister", "Beth, my sister", "my sister"], 3),
        (["Anna, my sister", "Anna, my colleague", "Anna"], 3),
    ],
)
def test_names_are_joined_only_where_one_entity_can_be_meant(mentions, count):
    assert entities_among(*mentions) == count
    assert entities_among(*reversed(mentions)) == count


@pytest.mark.parametrize(
    ("text", "name", "is_held"),
    [
        ("What is my sister's job?", "My sister", True),
        ("Will is my son.", "Will", True),
        ("我姐姐住在哪里", "我的姐姐", True),
        ("Annabel called.", "Anna", False),
        ("She called.", "she", False),
        ("Ella llamó.", "ella", False),
        ("Ella called.", "Ella", True),
    ],
)
def test_a_name_is_found_in_any_of_its_forms_and_a_pronoun_is_no_name(text, name, is_held):
    assert holds(text, name) == is_held
