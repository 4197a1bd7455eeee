"""A scripted OpenAI-compatible server on loopback."""

import hashlib
import json
import re
import threading
from contextlib import suppress
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from slowwave_worker.distil.model import compare, screening
from slowwave_worker.distil.model.prompt import SECOND_ASK
from slowwave_worker.language.text import sentences, terms

TURN = re.compile(r'^(\d+) ([^":\n]+): (".*")$', re.MULTILINE)
KNOWN = re.compile(r'^(\d+) "(?:[^"\\]|\\.)*" \S+ (".*")$', re.MULTILINE)
PAIR = re.compile(r'^(\d+) [^"]*A (".*") B (".*")$', re.MULTILINE)
DAY = re.compile(r"^Chat on \w+ (\d{4}-\d\d-\d\d):$", re.MULTILINE)
SHORT_ANSWER_WORDS = 3
OWN_KINDS = {"constraint": "instruction", "context": "action"}


class Raw(NamedTuple):
    """A reply that is not a completion."""

    status: int
    body: object = None
    headers: tuple = ()


def item(text, attribute="", value="", *, kind="fact", turns=(1,), subject="user", **more):
    """One memory. Unless `quote` is given, the server takes one from the first turn cited.

    `negated`, `single`, `days`, `replaces` and `cites` are short for the fields that say so.
    """
    named = {"text": text, "kind": kind, "subject": subject, "attribute": attribute, "value": value}
    return {"turns": list(turns), **named, **more}


def _in_full(short, request):
    if not (isinstance(short, dict) and "turns" in short):
        return short
    given, said = dict(short), {n: text for n, _, text in turns_in(request)}
    turn = next(iter(given.pop("turns")), 0)
    wanted = terms(f"{given.get('text')} {given.get('value')}")
    quote = max(sentences(said.get(turn, "")), key=lambda s: len(terms(s) & wanted), default="")
    if not terms(quote) & wanted and len(said.get(turn, "").split()) > SHORT_ANSWER_WORDS:
        quote = given.get("text")  # the turn does not say it, so the quote is made up
    holds = {"ended": "negated", "temporary": "days", "single": "single"}
    links = {"ended": "replaces", "still true": "cites"}
    full = {
        "turn": turn,
        "quote": quote,
        "holds": next((name for name, short in holds.items() if given.get(short)), "lasting"),
        "when": None,
        "known": [{"number": n, "now": now} for now in links for n in given.pop(links[now], ())],
    }
    if days := given.get("days"):
        today = date.fromisoformat(DAY.search(chat_in(request))[1])
        last = today + timedelta(days - 1)
        words = " ".join(quote.split()[-2:])
        full["when"] = {"words": words, "first": str(today), "last": str(last)}
    if given.get("kind") in OWN_KINDS:
        given["kind"] = OWN_KINDS[given["kind"]]
    return full | {name: value for name, value in given.items() if name not in holds.values()}


def filled_in(content, request):
    """The content, with every `item` in it written out as a model would."""

    def fill(found):
        short, end = json.JSONDecoder().raw_decode(content, found.start())
        return json.dumps(_in_full(short, request)), end

    while isinstance(content, str) and (found := re.search(r'\{"turns": \[', content)):
        try:
            full, end = fill(found)
        except json.JSONDecodeError:  # cut short on purpose
            break
        content = content[: found.start()] + full + content[end:]
    return content


def answer(*memories, summary=None, names=()):
    return json.dumps({"memories": memories, "names": names, "summary": summary})


# What `doctor` must get for its trial chat.
PASSES_TRIAL = answer({"quote": "I live in Lisbon", "text": "Lives in Lisbon.", "kind": "fact"})


def completion(content, finish_reason="stop"):
    message = {"role": "assistant", "content": content}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return Raw(200, {"id": "1", "object": "chat.completion", "choices": [choice], "usage": usage})


def chat_in(request):
    """The message that holds the chat: the last, unless this is a second ask."""
    asked = [m["content"] for m in request["messages"] if m["role"] == "user"]
    return asked[-2 if is_second_ask(request) else -1]


def is_second_ask(request):
    return request["messages"][-1]["content"].startswith(SECOND_ASK)


def turns_in(request):
    """The number, speaker and text of each turn in a request."""
    return [(int(n), who, json.loads(text)) for n, who, text in TURN.findall(chat_in(request))]


def known_in(request):
    return {json.loads(text): int(n) for n, text in KNOWN.findall(chat_in(request))}


def pairs_in(request):
    """The number and the two texts of each pair that reconciling asks about."""
    found = PAIR.findall(request["messages"][-1]["content"])
    return [(int(n), json.loads(earlier), json.loads(later)) for n, earlier, later in found]


def verdicts(request, word):
    """`word` is given each pair's two texts."""
    given = [{"pair": n, "verdict": word(*texts)} for n, *texts in pairs_in(request)]
    return json.dumps({"verdicts": given})


def bag_of_words(text, size=64):
    """An embedding whose cosines are all high, as some real models' are."""
    vector = [0.0] * size + [0.0]
    for word in re.findall(r"\w{4,}", text.lower()):
        vector[hashlib.sha256(word[:5].encode()).digest()[0] % size] += 1
    vector[-1] = 2 * (sum(x * x for x in vector) or 1) ** 0.5
    return vector


def embeddings(texts):
    data = [{"index": n, "embedding": bag_of_words(text)} for n, text in enumerate(texts)]
    return Raw(200, {"data": data})


class ScriptedModel(ThreadingHTTPServer):
    """`script` turns a request into the reply's content, or into a `Raw`."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.environment = {"SLOWWAVE_LLM_MODEL": "scripted", "OPENAI_BASE_URL": self.url}
        self.reset()

    def reset(self):
        self.requests = []
        self.embed = embeddings
        self.questions = []  # whether constraints are such; `label` answers for each line
        self.label = lambda line: {"lasts": "longer", "sort": "rule"}
        self.script = lambda request: answer()
        self.comparisons = []  # reconciling's requests, which `compare` answers
        self.compare = lambda request: verdicts(request, lambda *_: "both")

    def says(self, *memories, summary=None, names=()):
        self.script = lambda request: answer(*memories, summary=summary, names=names)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        with suppress(ConnectionError, json.JSONDecodeError):  # the caller was killed
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            self._send(self._reply(request))

    def _reply(self, request):
        if self.path.endswith("/embeddings"):
            return self.server.embed(request["input"])
        instructions = request["messages"][0]["content"] if "messages" in request else None
        if instructions == compare.INSTRUCTIONS:
            self.server.comparisons.append(request)
            reply = self.server.compare(request)
            return reply if isinstance(reply, Raw) else completion(reply)
        if instructions == screening.INSTRUCTIONS:
            self.server.questions.append(request)
            lines = enumerate(request["messages"][-1]["content"].splitlines(), 1)
            labels = [{"line": n, **self.server.label(line)} for n, line in lines]
            return completion(json.dumps({"labels": labels}))
        self.server.requests.append(request)
        reply = self.server.script(request)
        if isinstance(reply, Raw):
            return reply
        reply = filled_in(reply, request)
        if not request.get("stream"):
            return completion(reply)
        chunks = (
            {"choices": [{"index": 0, "delta": {"content": word}}]}
            for word in re.findall(r"\S+\s*", reply)
        )
        return Raw(
            200, "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
        )

    def _send(self, reply):
        is_stream = isinstance(reply.body, str)
        body = (reply.body if is_stream else json.dumps(reply.body or {})).encode()
        self.send_response(reply.status)
        self.send_header("content-type", "text/event-stream" if is_stream else "application/json")
        self.send_header("content-length", str(len(body)))
        for name, value in reply.headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
