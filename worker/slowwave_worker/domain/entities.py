"""Which names stand for the same entity.

No entity is stored by itself. Each statement keeps the names that it came with, and they are put
together on reading, so forgetting a statement or a turn takes apart whatever it joined.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from slowwave_worker.domain.base import Entity
from slowwave_worker.domain.statement import Statement
from slowwave_worker.language.names import holds, is_description, key_of

Key = tuple[str, str | None]  # a name's key and, for a description, who used it


def wording_of(text: str, subject: str | None, value: str | None) -> str:
    """Where a statement can name an entity."""
    return " ".join(filter(None, [text, subject, value]))


def with_names_still_said(statement: Statement, turn_texts: Mapping[str, str]) -> Statement:
    """The statement, less the names that were in words which these turns no longer have."""
    wording = wording_of(statement.text, statement.subject, statement.value)
    entities = []
    for entity in statement.entities:
        names = tuple(
            name
            for name in entity.names
            if holds(turn_texts.get(name.turn_id, name.text), name.text)
            or holds(wording, name.text)
        )
        if any(holds(wording, name.text) for name in names):
            entities.append(replace(entity, names=names))
    return replace(statement, entities=tuple(entities))


def _key(name: str, speaker: str | None) -> Key:
    return key_of(name), speaker if is_description(name) else None


@dataclass(eq=False)
class Identity:
    """One entity, under all of its names."""

    spellings: dict[Key, str]  # its own name first
    statements: dict[str, Statement] = field(default_factory=dict)  # those that name it, by id

    @property
    def names(self) -> list[str]:
        return list(self.spellings.values())

    @property
    def own_key(self) -> Key:
        return next(iter(self.spellings))

    @property
    def particulars(self) -> set[Key]:
        """The aliases that could tell it from a namesake: "my sister" can, "Annie" cannot."""
        aliases = list(self.spellings.items())[1:]
        return {key for key, name in aliases if not (name.istitle() and name.isalpha())}

    def could_be(self, other: Identity) -> bool:
        """Sharing one name is too little: there are many Annas, and some have two sisters."""
        shared = self.spellings.keys() & other.spellings.keys()
        if len(shared) >= min(2, len(other.spellings)) and other.own_key in shared:
            return True
        return self.own_key == other.own_key and not (self.particulars and other.particulars)

    def absorb(self, other: Identity) -> None:
        self.spellings = self.spellings | other.spellings | self.spellings  # ours lead, as spelt
        self.statements |= other.statements


class Directory:
    """The entities that some statements name. In doubt, two stay two."""

    def __init__(self, statements: Collection[Statement]) -> None:
        self._by_name: dict[str, list[Identity]] = defaultdict(list)
        self._by_statement: dict[str, list[Identity]] = defaultdict(list)
        mentions: dict[frozenset[Key], Identity] = {}
        for statement in sorted(statements, key=lambda statement: (statement.at, statement.id)):
            for entity in statement.entities:
                spellings = _spellings(entity)
                mention = mentions.setdefault(frozenset(spellings), Identity(spellings))
                mention.statements[statement.id] = statement
        # The fullest first, so that a bare "Anna" is placed once every Anna is known.
        for mention in sorted(mentions.values(), key=_fullness, reverse=True):
            self._place(mention)
        for statement in statements:
            for ruling in statement.rulings:
                if ruling.verdict == "same_entity" and not ruling.undone:
                    self._join_namesakes(statement.id, ruling.other_id)

    def _place(self, mention: Identity) -> None:
        fitting = [known for known in self.namesakes(mention) if known.could_be(mention)]
        self._merge(fitting[0] if len(fitting) == 1 else mention, mention)

    def _join_namesakes(self, one_id: str, other_id: str) -> None:
        ours, theirs = self._by_statement[one_id], self._by_statement[other_id]
        pairs = [(own, other) for own in ours for other in self.namesakes(own) if other in theirs]
        if len(pairs) == 1:  # or else there is no telling which two were meant
            self._merge(*pairs[0])

    def _merge(self, identity: Identity, mention: Identity) -> None:
        identity.absorb(mention)
        for listed in (
            *(self._by_name[name] for name, _ in mention.spellings),
            *(self._by_statement[id] for id in mention.statements),
        ):
            listed[:] = [each for each in listed if each not in (identity, mention)] + [identity]

    def namesakes(self, identity: Identity) -> list[Identity]:
        """The others that share a name with it."""
        found = dict.fromkeys(
            each for name, _ in identity.spellings for each in self._by_name[name]
        )
        return [
            other
            for other in found
            if other is not identity and not other.spellings.keys().isdisjoint(identity.spellings)
        ]

    def named_by(self, statement: Statement) -> list[Identity]:
        return self._by_statement[statement.id]

    def called(self, name: str, statement: Statement) -> Identity | None:
        """Whom a statement's subject or value means, if only one entity can be meant."""
        key = key_of(name)
        anyone = self._by_name[key]
        own = [each for each in self.named_by(statement) if each in anyone]
        # "My sister Anna" is no name of hers, but two of them.
        own = own or [each for each in self.named_by(statement) if _is_made_of(key, each)]
        candidates = own or anyone
        return candidates[0] if len(candidates) == 1 else None

    def named_in(self, text: str) -> dict[Identity, set[str]]:
        """Each with the names used. "My colleague Anna" leaves out every other Anna."""
        used: dict[Identity, set[str]] = defaultdict(set)
        said = f" {key_of(text)} "
        for name, identities in self._by_name.items():
            for identity in identities if f" {name} " in said else ():
                used[identity].add(name)
        return {
            each: names
            for each, names in used.items()
            if not any(names < others for others in used.values())
        }


def _spellings(entity: Entity) -> dict[Key, str]:
    return {_key(name.text, entity.speaker): name.text for name in entity.names}


def _fullness(mention: Identity) -> tuple[bool, int]:
    return bool(mention.particulars), len(mention.spellings)


def _is_made_of(key: str, identity: Identity) -> bool:
    terms = {term for name, _ in identity.spellings for term in name.split()}
    return bool(key) and set(key.split()) <= terms
