from datetime import UTC, datetime, timedelta

from hypothesis import strategies as st

from slowwave_worker.domain.base import Source
from slowwave_worker.domain.episode import Episode
from slowwave_worker.domain.ids import new_id
from slowwave_worker.domain.policy import Policy
from slowwave_worker.domain.statement import PROFILE_KINDS, Statement
from slowwave_worker.domain.turn import Turn

START = datetime(2025, 1, 1, tzinfo=UTC)
POLICY = Policy()


def day(number):
    return START + timedelta(days=number)


def record(kind="note", text="Something.", *, said=0, sessions=1, undated=False, **fields):
    sources = tuple(
        Source(
            session_id=f"s{said}-{n}",
            message_id="1",
            turn_id=new_id(),
            at=day(said),
            undated=undated,
            quote=text,
            wording=text,
        )
        for n in range(sessions)
    )
    tier = "working" if kind == "turn" else "semantic" if kind in PROFILE_KINDS else "episodic"
    usual = {"id": new_id(), "tenant": "t", "user_id": "u", "tier": tier, "at": day(said)}
    if kind == "turn":
        fields.pop("type", None)
        own = {"session_id": f"s{said}", "message_id": new_id(), "role": "user"}
        return Turn(**usual | own | fields, text=text, undated=undated)
    fields = usual | {"subject": "user", "text": text, "sources": sources} | fields
    return Episode(**fields) if kind == "episode" else Statement(kind=kind, **fields)


days = st.floats(-50, 800).map(day)
records = st.builds(
    record,
    st.sampled_from(["turn", "episode", "note", *PROFILE_KINDS]),
    type=st.sampled_from(sorted(POLICY.type_bonus)),
    importance=st.floats(0, 1),
    pinned=st.booleans(),
    uses=st.integers(0, 300),
    sessions=st.integers(1, 14),
)
