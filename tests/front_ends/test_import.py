import json
import zipfile
from unittest import mock

import pytest

from slowwave_api.imports import json_records
from tests.support import histories
from tests.support.histories import NOON, import_file, lines, table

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
    def run(content, **options):
        (path := tmp_path / "chats").write_bytes(content)
        report, warnings = import_file(memory.client, path, memory.id, **options)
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
    monkeypatch.setattr(json_records, "CHUNK_CHARS", 50)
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


def test_a_file_that_cannot_be_read_on_says_why(bring_in):
    [warning] = bring_in(json.dumps([CHATGPT] * 2).encode()[:-30])[1]
    assert "not valid JSON" in warning


def test_undated_history_never_supersedes_what_is_dated(bring_in, memory):
    memory.hear("I live in Porto.", at="2020-01-01")
    bring_in(b'{"messages": [{"role": "user", "content": "I live in Leeds."}]}')
    assert memory.profile() == ["I live in Porto."]


def test_the_command_reads_a_zip_and_states_the_tokens_first(cli, llm, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "export.zip", "w") as archive:
        archive.writestr("user.json", "{}")
        archive.writestr("conversations.json", FORMS["chatgpt"])
    done = cli("import", path, "--user", llm.id, "--data", llm.stack.data)
    assert (done.returncode, "Expect about" in done.stderr, heard(llm)) == (0, True, SAID)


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


def test_a_reply_stamped_before_its_question_stays_after_it(bring_in, memory):
    bring_in(LINES.replace(str(NOON + 60), str(NOON - 2)).encode())
    assert [turn.role for turn in memory.stored("turn")] == ["user", "assistant"]


def test_a_chat_that_was_stored_with_its_citation_marks_is_not_stored_again(bring_in, memory):
    export = histories.chatgpt({"c1": [("assistant", "It is.【3:0†source】", NOON)]}).encode()
    with mock.patch("slowwave.messages.without_markup", str):  # as the first release read it
        bring_in(export)
    report, warnings = bring_in(export)
    assert (report.duplicates, warnings) == (1, [])
    assert memory.only("turn").text == "It is.【3:0†source】"


def test_the_command_reads_a_pipe_and_gives_each_user_their_own(cli, memory):
    other = memory.stack.user()
    rows = [(memory.id, "I live in Leeds.", "Noted."), (other.id, "I live in Porto.", "Noted.")]
    piped = table(("User ID", "Question", "Answer"), *rows)

    refused = cli("import", "-", "--user", memory.id, input=piped)
    assert (refused.returncode, other.id in refused.stderr, memory.stored()) == (2, True, [])

    report = json.loads(cli("import", "-", "--json", input=piped).stdout)
    assert [report[name] for name in ("users", "accepted", "undated", "pending")] == [2, 4, 4, 0]
    assert (memory.profile(), other.profile()) == (["I live in Leeds."], ["I live in Porto."])


@pytest.mark.parametrize("write", histories.MEMORIES)
def test_another_services_memories_join_the_profile_once(bring_in, memory, write):
    export = write({"s": [("user", "Keeps bees on the roof", NOON)]}).encode()
    reports = [bring_in(export)[0] for _ in range(2)]
    assert [(report.memories, report.duplicates) for report in reports] == [(1, 0), (0, 1)]
    fact = memory.only()
    assert (fact.kind, fact.text, fact.at.timestamp()) == ("fact", "Keeps bees on the roof", NOON)


def test_an_allergy_from_another_service_is_in_every_prompt_until_it_is_denied(bring_in, memory):
    bring_in(histories.mem0({"s": [("user", "Allergic to sesame", NOON)]}).encode())
    assert "Constraints:" in memory.recall("hi").standing
    memory.hear("I'm not allergic to sesame.")
    assert "Constraints:" not in memory.recall("hi").standing


def test_a_forgotten_memory_stays_so_and_a_reworded_one_comes_in(bring_in, memory):
    exported = {"id": "m1", "memory": "Keeps bees", "agent_id": "coach", "metadata": {"tier": 1}}
    bring_in(lines([exported]).encode())
    assert memory.only().metadata == {"agent_id": "coach", "tier": 1}
    memory.client.forget(memory.only().id)
    bring_in(lines([exported, exported | {"memory": "Sails on Sundays"}]).encode())
    assert memory.profile() == ["Sails on Sundays"]


def test_chats_and_memories_go_into_the_space_that_is_named(bring_in, memory):
    bring_in((LINES + lines([{"memory": "Keeps bees"}])).encode(), space="work")
    assert {stored.space for stored in memory.stored()} == {"work"}
    assert (memory.profile(), len(memory.profile(space="work"))) == ([], 2)

    report, [warning] = bring_in(LINES.encode(), space="home")
    assert (report.bad_records, warning.startswith("line 1 and 1 more: space")) == (2, True)


def test_slowwaves_own_tool_calls_are_counted_and_not_stored(bring_in, memory):
    call = {"id": "1", "function": {"name": "mcp__slowwave__recall", "arguments": "{}"}}
    report, _ = bring_in(lines([*MESSAGES, {"role": "assistant", "tool_calls": [call]}]).encode())
    assert (report.skipped, heard(memory)) == ({"messages that came from Slowwave": 1}, SAID)
