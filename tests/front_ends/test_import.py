import json
import zipfile

import pytest

from slowwave_api.imports import files
from slowwave_api.imports.importer import publish_file

NOON = 1714564800
SAID = [("user", "I live in Zürich.", NOON), ("assistant", "Grüezi!", NOON + 60)]
MESSAGES = [{"role": role, "content": text, "timestamp": at} for role, text, at in SAID]
LINES = "".join(json.dumps(message, ensure_ascii=False) + "\n" for message in MESSAGES)


def node(id, parent, role, text, at):
    message = {
        "id": id,
        "author": {"role": role},
        "create_time": at,
        "content": {"content_type": "text", "parts": [text]},
    }
    return {id: {"id": id, "parent": parent, "message": message}}


CHATGPT = {
    "id": "c1",
    "current_node": "kept",
    "mapping": {"root": {"message": None}}
    | node("prompt", "root", "system", "Be nice.", None)
    | node("first", "prompt", *SAID[0])
    | node("kept", "first", *SAID[1])
    | node("dropped", "first", "assistant", "A branch that was regenerated.", NOON + 99),
}
CLAUDE = {
    "uuid": "c1",
    "chat_messages": [
        {"uuid": "a", "sender": "human", "text": SAID[0][1], "created_at": "2024-05-01T12:00:00Z"},
        {
            "uuid": "b",
            "sender": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm."},
                {"type": "text", "text": SAID[1][1]},
            ],
            "created_at": "2024-05-01T12:01:00Z",
        },
    ],
}
FORMS = {
    "chatgpt": json.dumps([CHATGPT]).encode(),
    "claude": json.dumps([CLAUDE], indent=2).encode(),
    "one claude chat": json.dumps(CLAUDE, indent=2).encode(),
    "array of messages": json.dumps(MESSAGES).encode(),
    "line of messages": json.dumps({"messages": MESSAGES}).encode(),
    "message a line": LINES.encode(),
    "byte-order mark": LINES.encode("utf-8-sig"),
    "utf-16": LINES.encode("utf-16"),
    "crlf and blank lines": ("\n" + LINES.replace("\n", "\r\n\r\n")).encode(),
    "other case": LINES.replace('"user"', '"USER"').replace('"role"', '"Role"').encode(),
    "milliseconds": LINES.replace("}", "000}").encode(),
    "iso times": LINES.replace(str(NOON), '"2024-05-01 14:00:00+02:00"').encode(),
}


@pytest.fixture
def bring_in(memory, tmp_path):
    def run(content):
        (path := tmp_path / "chats").write_bytes(content)
        warnings = []
        report = publish_file(memory.client, memory.id, path, lambda *_: None, warnings.append)
        memory.flush()
        return report, warnings

    return run


def heard(memory):
    return [(m.role, m.text, m.at.timestamp()) for m in memory.stored("turn")]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_turns_and_can_be_run_again(bring_in, memory, form):
    assert bring_in(FORMS[form])[1] == []
    assert bring_in(FORMS[form])[0].duplicates == 2
    assert heard(memory) == SAID


def test_an_array_is_read_across_chunks(bring_in, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_CHARS", 50)
    report, warnings = bring_in(
        json.dumps([CHATGPT | {"id": str(n)} for n in range(9)], indent=1).encode()
    )
    assert (report.conversations, report.accepted, warnings) == (9, 18, [])


def test_a_bad_record_is_named_and_the_rest_go_in(bring_in, memory):
    first, second = LINES.splitlines()
    bad = [
        "{broken",
        '{"role": "robot", "content": "x"}',
        '{"role": "user", "content": "x", "at": "2999-01-01"}',
        "7",
    ]
    _, warnings = bring_in("\n".join([first, *bad, second]).encode())
    assert sorted(warning.split(":")[0] for warning in warnings) == [
        f"line {n}" for n in (2, 3, 4, 5)
    ]
    assert heard(memory) == SAID


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps([CHATGPT] * 2).encode()[:-30], "not valid JSON"),
        (LINES.encode("cp1252"), "UTF-8"),
    ],
)
def test_a_file_that_cannot_be_read_on_says_why(bring_in, content, cause):
    [warning] = bring_in(content)[1]
    assert cause in warning


def test_undated_history_never_supersedes_what_is_dated(bring_in, memory):
    memory.hear("I live in Porto.", at="2020-01-01")
    bring_in(b'{"messages": [{"role": "user", "content": "I live in Leeds."}]}')
    assert memory.profile() == ["I live in Porto."]


def test_the_command_reads_a_zip_and_states_the_tokens_first(cli, llm, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "export.zip", "w") as archive:
        archive.writestr("user.json", "{}")
        archive.writestr("conversations.json", FORMS["chatgpt"])
    done = cli("import", path, "--user", llm.id, "--data", llm.stack.data)
    assert (done.returncode, done.stderr.startswith("Expect about"), heard(llm)) == (0, True, SAID)


def test_a_file_that_has_grown_adds_only_its_end(bring_in, memory):
    bring_in(LINES.splitlines()[0].encode())
    bring_in(LINES.encode())
    assert heard(memory) == SAID


def test_an_attachment_is_kept_but_not_as_the_users_own_words(bring_in, memory):
    message = {
        "sender": "human",
        "text": "",
        "attachments": [{"extracted_content": "I am allergic to nuts."}],
    }
    bring_in(json.dumps({"chat_messages": [message]}).encode())
    assert "allergic to nuts" in memory.only().text
