"""Arbitrary JSON, with enough of the right words in it to get past a parser's first check."""

from copy import deepcopy

from hypothesis import strategies as st

AWKWARD = [
    "", " ", "\ud83d", "\x00", "user", "assistant", "human", "text", "a", "b", "2024-05-01",
    "12:00", "0001-01-01T00:00:00+23:59", "3000-12-31T23:59:59-23:59", "٢٠٢٤٠٥٠١", "20241301",
    "1e400", "nan", 1714564800, 2**63, -(2**63), 10**400, 1e308,
]  # fmt: skip
scalars = st.one_of(
    st.sampled_from(AWKWARD),
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(max_size=8),
)
anything = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["a", "text", "type", "role", "\ud83d"]), inner, max_size=3
        )
    ),
    max_leaves=6,
)


def _places(value):
    """Each container and key within a value."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from _places(value[key])


@st.composite
def spoilt(draw, sound):
    """A sound value, with a few of its parts removed or replaced by anything."""
    root = [deepcopy(sound)]
    for _ in range(draw(st.integers(1, 3))):
        container, key = draw(st.sampled_from(list(_places(root))))
        if isinstance(container, dict) and draw(st.booleans()):
            del container[key]
        else:
            container[key] = deepcopy(draw(anything))
    return root[0]


@st.composite
def damaged(draw, sound):
    """Sound bytes, with a few runs overwritten, added or cut."""
    content = bytearray(sound)
    for _ in range(draw(st.integers(1, 3))):
        at, new = draw(st.integers(0, len(content))), draw(st.binary(max_size=3))
        content[at : at + draw(st.sampled_from([len(new), len(new), 0, len(content)]))] = new
    return bytes(content)
