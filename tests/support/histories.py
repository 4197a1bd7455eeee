"""Files of chats and of memories, in each format that `import` reads, and a way to import one."""

import csv
import io
import json
from datetime import UTC, datetime

from slowwave import calls
from slowwave.replies import Published, Written
from slowwave_api.imports.files import open_source
from slowwave_api.imports.history import survey
from slowwave_api.imports.importer import Importer

NOON = 1714564800


class Offline:
    """A client that checks what it is given, as the real one does, and sends nothing."""

    def publish(self, user_id, session_id, messages, space):
        calls.publish(user_id, session_id, messages, space=space)
        return Published.model_construct(accepted=[m.id for m in messages], duplicates=[])

    def remember_many(self, user_id, memories, space):
        calls.remember_many(user_id, memories, space=space)
        return Written(memories=[], duplicates=[])


class Recorder(Offline):
    def __init__(self):
        self.turns, self.memories = [], []

    def remember_many(self, user_id, memories, space):
        self.memories += memories
        return super().remember_many(user_id, memories, space)

    def publish(self, user_id, session_id, messages, space):
        reply = super().publish(user_id, session_id, messages, space)
        self.turns += [(user_id, session_id, message) for message in messages]
        return reply


def import_file(client, path, user=None, *, space=None, encoding=None, day_first=None):
    """The report, and the warnings."""
    warnings = []
    with open_source(path, encoding) as source:
        history = survey(source, day_first)
        report = Importer(client, warnings.append, space).send(history, user, lambda *_: None)
    return report, warnings


def iso(at):
    return datetime.fromtimestamp(at, UTC).isoformat()


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def table(*rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


# Each of these takes chats: a dict from a session's id to its turns, each a role, text and time.


def _numbered(id, turns):
    """Each turn, after its own id and its parent's."""
    return [(f"{id}-{n}", f"{id}-{n - 1}", *turn) for n, turn in enumerate(turns)]


def _rows(chats):
    return [(id, *turn) for id, turns in chats.items() for turn in turns]


def chatgpt(chats):
    def mapping(id, turns):
        return {
            own: {
                "parent": parent,
                "message": {
                    "id": own,
                    "author": {"role": role},
                    "create_time": at,
                    "content": {"content_type": "text", "parts": [text]},
                },
            }
            for own, parent, role, text, at in _numbered(id, turns)
        }

    return json.dumps([{"id": id, "mapping": mapping(id, turns)} for id, turns in chats.items()])


def claude(chats):
    def messages(id, turns):
        return [
            {"uuid": own, "sender": role.replace("user", "human"), "text": text}
            | {"created_at": iso(at)}
            for own, _, role, text, at in _numbered(id, turns)
        ]

    return json.dumps([{"uuid": id, "chat_messages": messages(id, t)} for id, t in chats.items()])


def claude_code(chats):
    return lines(
        {"type": role, "uuid": own, "parentUuid": parent, "sessionId": id, "timestamp": iso(at)}
        | {"message": {"id": "msg_1", "role": role, "content": [{"type": "text", "text": text}]}}
        for id, turns in chats.items()
        for own, parent, role, text, at in _numbered(id, turns)
    )


def open_webui(chats):
    def history(id, turns):
        messages = {
            own: {"id": own, "parentId": parent, "role": role, "content": text, "timestamp": at}
            for own, parent, role, text, at in _numbered(id, turns)
        }
        return {"history": {"currentId": list(messages)[-1], "messages": messages}}

    return json.dumps([{"id": id, "chat": history(id, turns)} for id, turns in chats.items()])


def librechat(chats):
    def tree(id, turns):
        children = []
        for own, parent, role, text, at in reversed(_numbered(id, turns)):
            message = {"messageId": own, "parentMessageId": parent, "createdAt": iso(at)}
            said = {"sender": "Somebody", "isCreatedByUser": role == "user", "text": text}
            children = [message | said | {"children": children}]
        return children

    return lines({"conversationId": id, "messagesTree": tree(id, t)} for id, t in chats.items())


def sharegpt(chats):
    speakers = {"user": "human", "assistant": "gpt"}
    return json.dumps(
        [
            {"id": id, "conversations": [{"from": speakers[r], "value": s} for r, s, _ in turns]}
            for id, turns in chats.items()
        ]
    )


def langchain(chats):
    types = {"user": "human", "assistant": "ai"}
    return lines(
        {"session_id": id, "message": {"type": types[role], "data": {"content": text}}}
        for id, role, text, _ in _rows(chats)
    )


def zep_threads(chats):
    def messages(turns):
        return [
            {"role": "Somebody", "role_type": role, "content": text, "created_at": iso(at)}
            for role, text, at in turns
        ]

    return lines({"thread_id": id, "messages": messages(turns)} for id, turns in chats.items())


def message_lines(chats):
    return lines(
        {"sessionId": id, "role": role, "text": text, "ts": at}
        for id, role, text, at in _rows(chats)
    )


def message_rows(chats):
    written = "{:%d %B %Y, %H:%M}".format
    rows = ((*row, written(datetime.fromtimestamp(at, UTC))) for *row, at in _rows(chats))
    return table(("Conversation ID", "Sender", "Message", "Sent at"), *rows)


def exchange_rows(chats):
    rows = (
        (id, question, reply)
        for id, turns in chats.items()
        for (_, question, _), (_, reply, _) in zip(turns[::2], turns[1::2], strict=True)
    )
    return table(("session", "question", "answer"), *rows)


def mem0(chats):
    memories = [
        {"id": f"{id}-{at}", "memory": text, "created_at": iso(at), "categories": ["personal"]}
        for id, _, text, at in _rows(chats)
    ]
    return json.dumps({"count": len(memories), "next": None, "results": memories})


def zep_edges(chats):
    return json.dumps(
        [
            {"uuid": f"{id}-{at}", "name": "SAID", "fact": text, "created_at": iso(at)}
            for id, _, text, at in _rows(chats)
        ]
    )


UNDATED_CHATS = (sharegpt, langchain, exchange_rows)
CHATS = (
    *(chatgpt, claude, claude_code, open_webui, librechat, zep_threads),
    *(message_lines, message_rows, *UNDATED_CHATS),
)
MEMORIES = (mem0, zep_edges)
