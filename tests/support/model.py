"""A scripted OpenAI-compatible server on loopback."""

import hashlib
import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from slowwave_worker.distil.model import compare

TURN = re.compile(r'^(\d+) ([^":\n]+): (".*")$', re.MULTILINE)
KNOWN = re.compile(r'^(\d+) "[^"]*" (".*")$', re.MULTILINE)
PAIR = re.compile(r'^(\d+) [^"]*A (".*") B (".*")$', re.MULTILINE)


class Raw(NamedTuple):
    """A reply that is not a completion."""

    status: int
    body: object = None
    headers: tuple = ()


def item(text, attribute="", value="", *, kind="fact", turns=(1,), subject="user", **more):
    usual = {
        "negated": False,
        "single": False,
        "days": None,
        "importance": 0.6,
        "replaces": [],
        "cites": [],
    }
    named = {"text": text, "kind": kind, "subject": subject, "attribute": attribute, "value": value}
    return {"turns": list(turns), **named, **usual, **more}


def answer(*memories, summary=None):
    return json.dumps({"memories": memories, "summary": summary})


def completion(content, finish_reason="stop"):
    message = {"role": "assistant", "content": content}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return Raw(200, {"id": "1", "object": "chat.completion", "choices": [choice], "usage": usage})


def turns_in(request):
    """The number, speaker and text of each turn in a request."""
    return [
        (int(n), who, json.loads(text))
        for n, who, text in TURN.findall(request["messages"][-1]["content"])
    ]


def known_in(request):
    return {
        json.loads(text): int(n) for n, text in KNOWN.findall(request["messages"][-1]["content"])
    }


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
        self.script = lambda request: answer()
        self.comparisons = []  # reconciling's requests, which `compare` answers
        self.compare = lambda request: verdicts(request, lambda *_: "both")

    def says(self, *memories, summary=None):
        self.script = lambda request: answer(*memories, summary=summary)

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
        if "messages" in request and request["messages"][0]["content"] == compare.INSTRUCTIONS:
            self.server.comparisons.append(request)
            reply = self.server.compare(request)
            return reply if isinstance(reply, Raw) else completion(reply)
        self.server.requests.append(request)
        reply = self.server.script(request)
        if isinstance(reply, Raw):
            return reply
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
