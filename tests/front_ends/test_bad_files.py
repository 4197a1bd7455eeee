import io
import json
import tracemalloc
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slowwave import limits
from slowwave.replies import Restored
from slowwave_api.backup import restore_from
from slowwave_api.imports import json_records
from slowwave_worker.errors import Invalid
from tests.front_ends.test_identities import FILES, chat, chatgpt, claude, odd_messages
from tests.support.arbitrary import anything, damaged, spoilt
from tests.support.histories import CHATS, MEMORIES, NOON, Offline, import_file

HELLO = '{"role": "user", "content": "Hello."}'
EXPORT = b'{"slowwave_format":1}\n{"record":{"text":"Z\xc3\xbcrich"}}\n{"end":true}\n'


class Restorer:
    def __init__(self):
        self.restored = b""

    def restore(self, lines, first_line):
        self.restored += lines
        return Restored()


@pytest.fixture(scope="module")
def bring_in(tmp_path_factory):
    path = tmp_path_factory.mktemp("bad") / "chats"

    def run(content):
        path.write_bytes(content)
        report, warnings = import_file(Offline(), path, "ada")
        return report.accepted, warnings or [*report.skipped]

    return run


def zipped(text, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        archive.writestr("conversations.json", text)
    return packed.getvalue()


def with_peak_bytes(function, *arguments):
    tracemalloc.start()
    try:
        return function(*arguments), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("pack", [str.encode, zipped])
@pytest.mark.parametrize("opening", [f"[{HELLO}, ", f"{HELLO}\n"])
@pytest.mark.parametrize(("start", "filling"), [('{"a": "', "text"), ('{"a": [', "[], ")])
def test_an_oversized_record_is_refused_without_being_held(
    bring_in, monkeypatch, pack, opening, start, filling
):
    monkeypatch.setattr(json_records, "CHUNK_CHARS", 1_000)
    monkeypatch.setattr(json_records, "RECORD_CHARS", 200_000)
    monkeypatch.setattr(json_records, "RECORD_VALUES", 2_000)
    content = pack(opening + start + filling * 2_000_000)
    (accepted, [warning]), peak = with_peak_bytes(bring_in, content)
    assert accepted == 1
    assert "2: has more than 200,000 characters or 2,000 values" in warning
    assert peak < 2_000_000


def test_a_syntax_error_is_named_however_much_follows_it(bring_in, monkeypatch):
    monkeypatch.setattr(json_records, "RECORD_CHARS", 500_000)
    accepted, [warning] = bring_in(f"[{HELLO}, {{oops}}, {f'{HELLO},' * 30_000}]".encode())
    assert (accepted, "line 1: is not valid JSON" in warning) == (1, True)


@pytest.mark.parametrize("chunk", range(1, 40))
def test_a_record_may_be_cut_anywhere_by_a_chunk(bring_in, monkeypatch, chunk):
    monkeypatch.setattr(json_records, "CHUNK_CHARS", chunk)
    message = {"a": [-1.5e-10, float("-inf"), False, "😀"], "role": "user", "content": "Hello."}
    assert bring_in(json.dumps([message] * 2).encode()) == (2, [])


@pytest.mark.parametrize("chunk", [50, 61, 72, 1_000])
@pytest.mark.parametrize("indent", [None, 2])
def test_pages_of_memories_are_read_an_item_at_a_time(tmp_path, monkeypatch, chunk, indent):
    monkeypatch.setattr(json_records, "CHUNK_CHARS", chunk)
    monkeypatch.setattr(json_records, "RECORD_CHARS", 1_200)
    page = {"count": 2, "results": [{"memory": "Keeps bees."}] * 100, "next": None}
    short = {"results": [{"memory": "Sails."}]}
    (path := tmp_path / "m").write_text(
        "\n".join(json.dumps(p, indent=indent) for p in (page, short))
    )
    report, warnings = import_file(Offline(), path, "ada")
    assert (report.memories, warnings) == (101, [])


def encrypted(packed):
    flags = packed.index(b"PK\x01\x02") + 8
    return packed[:flags] + b"\x01" + packed[flags + 1 :]


def garbled(packed):
    data = packed.index(b"conversations.json") + len("conversations.json")
    return packed[:data] + b"\xff" + packed[data + 1 :]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped(HELLO, zipfile.ZIP_BZIP2), "unpack it first"),
        (encrypted(zipped(HELLO)), "unpack it first"),
        (garbled(zipped(HELLO)), "damaged zip"),
    ],
    ids=["bzip2", "encrypted", "garbled"],
)
def test_a_zip_that_cannot_be_streamed_is_refused(bring_in, content, cause):
    with pytest.raises(Invalid, match=cause):
        bring_in(content)


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ('{"role": "user", "content": ' + "[" * 400 + "]" * 400 + "}", "100 levels"),
        ('{"a": ' + "[" * 500_000 + "]" * 500_000 + "}", "too deep"),
        ('{"a": ' + "9" * 5_000 + "}", "a number is too long"),
    ],
    ids=["deep", "deeper", "long number"],
)
def test_a_record_that_python_would_choke_on_is_named(bring_in, record, cause):
    accepted, [warning] = bring_in(f"{record}\n{HELLO}".encode())
    assert (accepted, cause in warning) == (1, True)


def test_messages_that_are_too_much_for_one_request_go_in_several(bring_in):
    message = {"role": "user", "content": "Hello.", "metadata": {"a": [0] * 400}}
    assert bring_in(json.dumps([message] * 400).encode()) == (400, [])


CHAT = {"s": [("user", "Hello.", NOON), ("assistant", "Hi.", NOON)]}
OTHER_FILES = [write(CHAT) for write in (*CHATS, *MEMORIES)]
RECORDS = [chatgpt(True), claude(True), chat(False), *odd_messages(False)]
RECORDS += [json.loads(f.lstrip("[").splitlines()[0].rstrip("]")) for f in OTHER_FILES[2:7]]
SOUND_FILES = [make(True) for make in FILES.values()] + OTHER_FILES


@given(
    st.lists(st.sampled_from(RECORDS).flatmap(spoilt), max_size=2).map(json.dumps)
    | st.sampled_from([f if isinstance(f, bytes) else f.encode() for f in SOUND_FILES]).flatmap(
        damaged
    )
)
def test_any_file_is_imported_or_told_what_is_wrong(bring_in, content):
    try:
        accepted, warnings = bring_in(content.encode() if isinstance(content, str) else content)
    except Invalid as error:
        accepted, warnings = 0, [str(error)]
    assert accepted or warnings


def restore(content):
    client = Restorer()
    restore_from(client, io.BytesIO(content), lambda _: None)
    return client.restored


def test_an_oversized_line_of_an_export_is_refused_without_being_held(monkeypatch):
    monkeypatch.setattr(limits, "BODY_BYTES", 100_000)
    content = EXPORT + b"a" * 8_000_000
    refusal, peak = with_peak_bytes(pytest.raises, Invalid, restore, content)
    assert refusal.match("line 4 is longer")
    assert peak < 1_000_000


@pytest.mark.parametrize("opening", [b"[" * 5_000, b'"slowwave_format"'], ids=["deep", "string"])
def test_only_an_export_is_restored(opening):
    with pytest.raises(Invalid, match="not a Slowwave export"):
        restore(opening + b"\n" + EXPORT)


@given(damaged(EXPORT) | anything.map(lambda value: EXPORT + json.dumps(value).encode()))
def test_any_export_is_refused_or_sent_whole(content):
    try:
        sent = restore(content)
    except Invalid:
        return
    assert sent.splitlines() == content.removeprefix(b"\xef\xbb\xbf").splitlines()
