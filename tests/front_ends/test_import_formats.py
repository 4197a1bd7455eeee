"""What each kind of file is read as. Sending it to a server is in `test_import.py`."""

import html
import json

import pytest

from slowwave.turns import turns_of
from slowwave_worker.errors import Invalid
from tests.support import histories
from tests.support.histories import NOON, Recorder, import_file, lines, table

SAID = [("user", 'I live in Zürich; "Züri",\nwe say.', NOON), ("assistant", "Grüezi!", NOON + 60)]
ROWS = [("role", "content"), *(turn[:2] for turn in SAID)]
PLAIN = [turn[:2] for turn in SAID]


class Read:
    def __init__(self, path, user, options):
        recorder = Recorder()
        self.report, self.warnings = import_file(recorder, path, user, **options)
        self.turns, self.memories = recorder.turns, recorder.memories
        self.messages = [message for *_, message in self.turns]
        self.said = [(turn.role, turn.text) for turn in turns_of(self.messages)]
        self.times = [message.at and message.at.isoformat() for message in self.messages]


@pytest.fixture
def read(tmp_path):
    def run(content, user="ada", **options):
        if isinstance(content, list | dict):
            content = json.dumps(content)
        (path := tmp_path / "chats").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return Read(path, user, options)

    return run


@pytest.mark.parametrize("write", histories.CHATS)
def test_every_format_gives_its_sessions_turns_and_times(read, write):
    got = read(write({"a": SAID, "b": SAID}))
    assert (got.said, got.warnings, got.report.skipped) == (PLAIN * 2, [], {})
    assert [session for _, session, _ in got.turns] == ["a", "a", "b", "b"]
    times = (
        [None, None] if write in histories.UNDATED_CHATS else [histories.iso(t[2]) for t in SAID]
    )
    assert got.times == times * 2


TABLES = {
    "semicolons": table(*ROWS, delimiter=";"),
    "pipes": table(*ROWS, delimiter="|"),
    "Excel's Unicode text": table(*ROWS, delimiter="\t").encode("utf-16"),
    "Excel's UTF-8": table(*ROWS).encode("utf-8-sig"),
    "Excel's hint": "sep=;\n" + table(*ROWS, delimiter=";"),
    "a title": '[Export] "Support, May\n\n' + table(*ROWS),
    "empty rows and columns": table(
        ("", "", ""), *(r for row in ROWS for r in (("", *row, ""), ()))
    ),
    "other case": table((" Speaker", "TEXT "), ("Customer", SAID[0][1]), ("BOT", SAID[1][1])),
    "two files joined": table(*ROWS[:2], ROWS[0], ROWS[2]),
    "a first column called PK": table(*(("PK", *row) for row in ROWS)),
    "user and assistant": table(("User", "Assistant"), (SAID[0][1], SAID[1][1])),
    "LibreChat's": table(
        ("sender", "text", "isCreatedByUser"),
        ("Ada", SAID[0][1], "true"),
        ("GPT-4o", SAID[1][1], "false"),
    ),
}


@pytest.mark.parametrize("form", TABLES)
def test_a_table_is_read_however_it_was_saved(read, form):
    got = read(TABLES[form], user="ada")
    assert (got.said, got.warnings) == (PLAIN, [])


def test_another_encoding_is_asked_for_and_not_guessed(read):
    saved = table(*ROWS).encode("cp1252")
    with pytest.raises(Invalid, match=r"is not UTF-8 .* --encoding .*cp1252"):
        read(saved)
    assert read(saved, encoding="cp1252").said == PLAIN


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("user,Yes, please", "line 3: has more cells than the header"),
        ('user,"Never closed\nuser,Swallowed', "lines 3-4: is not valid CSV"),
        ("Total: 1", "line 3: role: 'total: 1' does not say who spoke"),
    ],
)
def test_a_broken_row_is_named(read, row, cause):
    got = read(f"role,content\nuser,Hello.\n{row}\n")
    assert (got.said, got.warnings[0][: len(cause)]) == ([("user", "Hello.")], cause)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("who,what\nuser,Hello.", "`role` and `content`"),
        ("role,text,Text\nuser,a,b", "two columns called text"),
        ('// Exported.\n[\n {\n  "role": "user"', "text above its JSON"),
        ('```json\n[{"role": "user", "content": "Hello."}]\n```', "text above its JSON"),
        ('{"hello": 1}\n' * 30, "line 1 is not a conversation"),
    ],
)
def test_a_file_that_cannot_be_understood_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(Invalid, match=cause):
        read(content)


def test_all_that_is_left_out_is_counted(read):
    rows = [("system", "Be nice.", ""), ("user", " ", ""), ("user", "Hello.", "happy")]
    got = read(table(("role", "content", "Mood"), *rows))
    left_out = {"system prompts": 1, "messages with no text": 1, "cells of the column mood": 1}
    assert (got.report.accepted, got.report.skipped) == (1, left_out)


@pytest.mark.parametrize(
    "fields",
    [
        {"content": [{"type": "image_url", "image_url": {"url": "x"}}]},
        {"content": [{"type": "text", "words": "Lost."}]},
        {"content": "<think>Hm.</think>"},
        {"words": "Lost."},
    ],
)
def test_a_row_with_no_readable_text_is_not_counted_as_imported(read, fields):
    report = read([{"role": "assistant"} | fields]).report
    assert (report.accepted, report.bad_records + sum(report.skipped.values())) == (0, 1)


def dated(*times):
    return table(("role", "content", "Date"), *(("user", "Hello.", time) for time in times))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2024/03/04", "2024-03-04T00:00:00+00:00"),
        ("15.03.2024", "2024-03-15T00:00:00+00:00"),
        ("15 March 2024", "2024-03-15T00:00:00+00:00"),
        ("3/15/24 2:05 PM", "2024-03-15T14:05:00+00:00"),
        ("2024-03-04 10:00:00 UTC", "2024-03-04T10:00:00+00:00"),
        ("Mon Mar 04 2024 10:00:00 GMT+0100 (CET)", "2024-03-04T10:00:00+01:00"),
    ],
)
def test_a_date_is_read_as_it_was_meant(read, written, meant):
    assert read(dated(written)).times == [meant]


@pytest.mark.parametrize("written", ["15 March", "10:30", "45366", "soon", "4 May 2024 9:00 CST"])
def test_what_is_not_a_whole_date_is_named_with_its_field(read, written):
    [warning] = read(dated(written)).warnings
    assert warning.startswith(f"line 2: date: '{written}' cannot be read")


@pytest.mark.parametrize(
    ("others", "options", "meant"),
    [
        (["15/03/2024"], {}, "2024-02-01"),
        (["03/15/2024"], {}, "2024-01-02"),
        ([], {"day_first": True}, "2024-02-01"),
    ],
)
def test_the_order_of_day_and_month_comes_from_the_whole_file(read, others, options, meant):
    times = read(dated("01/02/2024", "2024/03/04", *others), **options).times
    assert [time[:10] for time in times[:2]] == [meant, "2024-03-04"]


@pytest.mark.parametrize("others", [[], ["15/03/2024", "03/15/2024"]])
def test_a_date_that_could_be_either_is_not_guessed(read, others):
    with pytest.raises(Invalid, match=r"line 2: date: '01/02/2024' .* --day-first"):
        read(dated("01/02/2024", *others))


def test_each_row_goes_to_its_own_user(read):
    rows = [("ada", "user"), ("", "assistant"), ("bo", "user"), ("", "user"), ("ada", "user")]
    log = lines(
        {"userId": user, "role": role, "content": f"{n}"} for n, (user, role) in enumerate(rows)
    )
    got = read(log, user=None)
    assert [(user, message.text) for user, _, message in got.turns] == [
        ("ada", "0"), ("ada", "1"), ("ada", "4"), ("bo", "2"),
    ]  # fmt: skip
    assert got.report.conversations == 2
    assert got.warnings == ["line 4: names no user, though other records do"]


@pytest.mark.parametrize("wrap", [list, lambda rows: {"messages": rows}])
def test_several_users_are_never_merged_into_one(read, wrap):
    log = wrap([{"user_id": user, "role": "user", "content": "Hi"} for user in ("ada", "bo")])
    assert [user for user, *_ in read(log, user=None).turns] == ["ada", "bo"]
    with pytest.raises(Invalid, match=r"2 users \(ada, bo\), whom --user would merge"):
        read(log, user="ada")


@pytest.mark.parametrize(("field", "key"), [("user", "id"), ("userId", "$oid")])
def test_a_user_who_is_named_by_an_object_is_not_merged_with_another(read, field, key):
    log = [{field: {key: user}, "role": "user", "content": "Hi"} for user in ("ada", "bo")]
    assert [user for user, *_ in read(log, user=None).turns] == ["ada", "bo"]


ASKED = [
    {"role": role, "content": text} for role, text in [("system", "Be nice."), *PLAIN, PLAIN[0]]
]
REPLY = {"role": "assistant", "content": [{"type": "output_text", "text": "Again?"}]}


@pytest.mark.parametrize(
    "call",
    [
        {"prompt": ASKED, "completion": [REPLY]},
        {"input": ASKED, "output": "Again?"},
        {"messages": ASKED, "response": "Again?"},
        {"messages": ASKED, "response": REPLY},
    ],
)
def test_a_log_of_a_models_calls_keeps_each_messages_role_and_the_reply(read, call):
    assert read([call]).said == [*PLAIN, PLAIN[0], ("assistant", "Again?")]


def test_a_reply_beside_the_messages_changes_no_id_of_theirs(read):
    [before] = read([{"messages": ASKED[:2], "bot": "Its name"}]).turns
    assert read([{"messages": ASKED[:2], "response": "Hi."}]).turns[0] == before


def test_text_in_a_field_that_is_not_read_is_counted(read):
    rows = [
        {"role": "user", "content": "Hi", "response": "Hello."},
        {"instruction": "Translate.", "input": "Hi", "output": "Hei"},
    ]
    assert read(rows).report.skipped == {
        "texts in the field response": 1,
        "texts in the field instruction": 1,
    }


def test_one_persons_file_may_go_under_another_id_and_nobodys_needs_one(read):
    assert read([{"user_id": 7, "role": "user", "content": "Hi"}]).turns[0][0] == "ada"
    with pytest.raises(Invalid, match="give --user"):
        read(table(*ROWS), user=None)


def test_under_one_id_rows_that_name_no_user_stay_in_their_chat(read):
    named = [{"role": "user", "content": f"{n}", "user_id": u} for n, u in enumerate((7, None, 7))]
    unnamed = [row | {"user_id": None} for row in named]
    assert read(named).turns == read(unnamed).turns


def test_a_word_repeated_in_interleaved_sessions_is_not_taken_for_a_duplicate(read):
    got = read(table(("session", "role", "text"), *((id, "user", "Yes") for id in "abab")))
    assert len({(session, message.id) for _, session, message in got.turns}) == 4


def test_a_chat_marked_not_to_be_remembered_is_skipped(read):
    kept, private = json.loads(histories.chatgpt({"a": SAID, "b": SAID}))
    got = read([kept | {"is_do_not_remember": False}, private | {"is_do_not_remember": True}])
    assert (got.said, got.report.skipped) == (PLAIN, {"chats marked not to be remembered": 1})


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("It opens at 9【3:0†source】.", "It opens at 9."),
        ("It opens at 9. \ue200cite\ue202turn0search3\ue201", "It opens at 9."),
        ('Try \ue200entity\ue202["city","Porto",0]\ue201!', "Try Porto!"),
        ("See \ue200url\ue202the menu\ue202turn0search0\ue201.", "See the menu."),
        ("【重要】9時に開きます", "【重要】9時に開きます"),
        ('<details type="reasoning" done="true">\n> Hm.\n</details>\nAt 9.', "At 9."),
        ("<details>Mine.</details>", "<details>Mine.</details>"),
    ],
)
def test_a_products_own_markup_is_not_what_the_assistant_said(read, written, meant):
    assert read(histories.chatgpt({"a": [("assistant", written, NOON)]})).said == [
        ("assistant", meant)
    ]


def test_of_open_webuis_branches_the_one_on_screen_is_read(read):
    [chat] = json.loads(histories.open_webui({"a": SAID}))
    messages = chat["chat"]["history"]["messages"]
    messages["again"] = messages["a-1"] | {"id": "again", "content": "Regenerated."}
    got = read([chat])
    assert (got.said, got.report.skipped) == (PLAIN, {"messages on other branches": 1})


def test_of_librechats_branches_the_newest_is_read_however_long_the_chat(read):
    chat = json.loads(histories.librechat({"a": SAID * 100}))
    replies = chat["messagesTree"][0]["children"]
    replies.insert(0, replies[0] | {"messageId": "old", "text": "Regenerated.", "children": []})
    replies[1] |= {"text": "", "content": [{"type": "think"}, {"type": "text", "text": "Grüezi!"}]}
    assert read(chat).said == PLAIN * 100


USED_A_TOOL = [
    ("assistant", "Looking."),
    ("assistant", 'tides({"port": "Leith"})'),
    ("tool", "Low <06:10>."),
    ("assistant", "At six."),
]


@pytest.mark.parametrize("result_is", ['result="{}">\n<summary>Done</summary>', ">\n{}"])
def test_open_webuis_tool_panels_are_the_tools_turns(read, result_is):
    arguments, result = (html.escape(json.dumps(v)) for v in ('{"port": "Leith"}', "Low <06:10>."))
    opening = f'<details type="tool_calls" done="true" name="tides" arguments="{arguments}" '
    reply = f"Looking.\n{opening}{result_is.format(result)}\n</details>\nAt six."
    assert read(histories.open_webui({"a": [("assistant", reply, NOON)]})).said == USED_A_TOOL


def test_librechats_tool_calls_keep_their_results_and_their_place(read):
    chat = json.loads(histories.librechat({"a": [("assistant", "", NOON)]}))
    call = {"type": "tool_call", "name": "tides", "args": '{"port": "Leith"}'}
    chat["messagesTree"][0]["content"] = [
        {"type": "text", "text": "Looking."},
        {"type": "tool_call", "tool_call": call | {"output": "Low <06:10>."}},
        {"type": "text", "text": {"value": "At six."}},
    ]
    assert read(chat).said == USED_A_TOOL


def test_the_tool_calls_in_claudes_export_are_counted(read):
    parts = [{"type": "tool_use"}, {"type": "tool_result"}, {"type": "text", "text": "At six."}]
    got = read({"chat_messages": [{"sender": "assistant", "content": parts}]})
    assert (got.said, got.report.skipped) == (USED_A_TOOL[-1:], {"tool calls and their results": 1})


def test_of_claude_codes_log_only_the_conversation_is_read(read):
    def event(kind, content, **more):
        envelope = {"type": kind, "uuid": f"{len(str(content))}", "sessionId": "s"}
        return envelope | {"message": {"role": kind, "content": content}} | more

    got = read(
        lines(
            [
                {"type": "summary", "summary": "Ports", "leafUuid": "1"},
                {"type": "file-history-snapshot", "messageId": "1", "snapshot": {}},
                event("user", "<command-name>/clear</command-name>"),
                event("user", "A skill's instructions.", isMeta=True),
                event("user", "Which port?"),
                event("user", "A subagent's task.", isSidechain=True),
                event("assistant", [{"type": "tool_use", "id": "t", "name": "Read", "input": {}}]),
                event("user", [{"type": "tool_result", "tool_use_id": "t", "content": "9464"}]),
                {"type": "ai-title", "sessionId": "s", "aiTitle": "Ports"},
            ]
        )
    )
    assert [text for _, text in got.said] == ["Which port?", "Read({})", "9464"]
    assert (got.report.skipped, got.warnings) == ({"lines of Claude Code's own": 6}, [])


def test_langchains_own_dumps_are_read(read):
    from langchain_core.load import dumps
    from langchain_core.messages import AIMessage, HumanMessage, messages_to_dict

    chat = [HumanMessage(SAID[0][1]), AIMessage(SAID[1][1])]
    saved = [dumps(chat), dumps({"messages": chat}), messages_to_dict(chat)]
    for dump in [*saved, lines(message.model_dump() for message in chat)]:
        assert read(dump).said == PLAIN


def test_a_fact_that_zep_has_ended_is_not_brought_back(read):
    edges = [{"fact": "Lives in Leeds", "invalid_at": "2024-05-01"}, {"fact": "Lives in Porto"}]
    report = read({"user_id": "ada", "edges": edges}, user=None).report
    assert (report.memories, report.skipped) == (1, {"facts that no longer hold": 1})
