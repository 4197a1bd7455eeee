"""A part of a message's content: text, a tool's call or result, reasoning, or a file."""

import re
from typing import Any

from slowwave import limits
from slowwave.shapes.objects import Fields, as_text, fields_of, first, is_object

TEXT_KEYS = ("text", "value", "content")
CALL = re.compile(r"(tool_use|[-_]call|^(function|tool)Call|^toolUse|^executable_?[cC]ode)$")
RESULT = re.compile(
    r"(tool[-_](result|return|error)|_call_(output|result)|^toolResult"
    r"|^(function|tool)_?[rR]esponse|^code_?[eE]xecution_?[rR]esult)$"
)
UNSAID = re.compile(
    r"reasoning|thinking|thought|compaction|approval|^step-start$|^(source|data)-|^cache-?[pP]oint$"
)
# Gemini and Bedrock give a part no type: the one field that is filled says what it is.
UNTYPED_FILES = ("inline_data", "inlineData", "file_data", "fileData")
SIGNATURES = ("thought_signature", "thoughtSignature")
PYDANTIC_AI_SAID = ("text", "user-prompt", "speech", "file")

CALL_IDS = ("call_id", "callId", "tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "id")
NAMES = ("name", "toolName", "tool_name")
ARGUMENTS = ("arguments", "input", "args", "action", "queries", "code")
OUTPUTS = ("output", "result", "response", "content", "errorText", "error")
FILE = re.compile("image|audio|video|file|media|document|binary|inline_?[dD]ata")
FILE_KEYS = {"source", "data", "base64", "image_url", "file_data"}
VERCEL_OUTPUTS = ("text", "json", "content", "error-text", "error-json")


def kind_of(part: Fields) -> str:
    """Empty for plain text that names no type."""
    if kind := first(part, "type", "part_kind", "kind"):
        return str(kind)
    if part.get("thought"):
        return "thought"
    if first(part, *TEXT_KEYS) is not None:
        return ""
    filled = [name for name, value in part.items() if is_object(value)]
    known = (n for n in filled if n in UNTYPED_FILES or CALL.search(n) or RESULT.search(n))
    return str(next(known, filled[0] if filled else ""))


def is_text(kind: str) -> bool:
    is_other = RESULT.search(kind) or UNSAID.search(kind)
    return kind in ("", "user-prompt") or ("text" in kind and not is_other)


def is_file(part: Fields) -> bool:
    return bool(FILE.search(kind_of(part)))


def part_fields(given: Any) -> Any:
    """The fields of a `Part`. What is no part at all is left for validation to refuse."""
    if isinstance(given, str):
        return {"text": given}
    if not is_object(given):
        return given
    part = fields_of(given)
    kind = kind_of(part)
    as_sent = {name: part[name] for name in ("text", "refusal") if part.get(name) is not None}
    as_sent |= {"type": kind} if kind else {}
    if part.get("hidden") is True or _is_unsaid(kind, part):
        return as_sent | {"hidden": True}
    if tool := part.get("tool") if is_object(part.get("tool")) else _tool_use(kind, part):
        return as_sent | {"tool": tool}
    if is_text(kind) or (isinstance(first(part, *TEXT_KEYS), str) and not is_file(part)):
        return as_sent | {"text": _text(part)}
    return as_sent | ({"text": part["transcript"]} if part.get("transcript") else {})


def _is_unsaid(kind: str, part: Fields) -> bool:
    if "part_kind" in part:
        return kind not in PYDANTIC_AI_SAID and not part.get("tool_name")
    if _is_ui_tool(use := fields_of(part.get("toolInvocation")) or part):
        return not str(use["state"]).startswith(("output-", "result"))  # it is not answered yet
    is_signature = not (kind or part.get("text")) and first(part, *SIGNATURES)
    return bool(is_signature or UNSAID.search(kind))


def _is_ui_tool(use: Fields) -> bool:
    return "toolCallId" in use and "state" in use


def _text(part: Fields) -> Any:
    text = first(part, *TEXT_KEYS)
    if is_object(text):  # OpenAI's threads have {"text": {"value": …}}
        text = first(fields_of(text), *TEXT_KEYS) or text
    if text is None and not part.get("refusal"):
        unread = [name for name, value in part.items() if value and name not in ("type", "id")]
        if unread:
            raise ValueError("its text cannot be found: put it under `text`")
    return text


def _tool_use(kind: str, part: Fields) -> Fields | None:
    use = fields_of(first(part, kind, "toolInvocation")) or part
    # Vercel's UI messages, and tools that the provider runs, have call and result in one.
    is_both = _is_ui_tool(use) or kind == "mcp_call"
    is_call = is_both or CALL.search(kind)
    if not (is_call or RESULT.search(kind) or "tool_name" in part):
        return None
    name = first(use, *NAMES) or (kind.removeprefix("tool-") if is_call else "")
    server = first(use, "server_label", "server_name")
    tool = {"id": str(first(use, *CALL_IDS) or ""), "name": f"{server}.{name}" if server else name}
    if is_call:
        tool["arguments"] = _cut(as_text(first(use, *ARGUMENTS)))
    if is_both or not is_call:
        tool["output"] = output_text(first(use, *OUTPUTS))
    return tool


def output_text(output: Any) -> str:
    """What a tool gave: text, content parts, or any value."""
    if (wrapped := fields_of(output)).get("type") in VERCEL_OUTPUTS and "value" in wrapped:
        output = wrapped["value"]
    elif len(wrapped) == 1 and isinstance(text := first(wrapped, "output", "result"), str):
        output = text  # Gemini takes only an object
    if isinstance(output, list) and output:
        return _cut("\n".join(map(_content_line, output)))
    return _cut(as_text(output))


def _content_line(item: Any) -> str:
    """A file leaves a marker. A row of data, which may have a `type` or a `text` too, is whole."""
    part = fields_of(item)
    kind, filled = kind_of(part), {name for name, value in part.items() if value is not None}
    if is_text(kind) and "text" in filled and (kind or filled == {"text"}):
        return as_text(part["text"])
    return f"[{kind}]" if filled & FILE_KEYS and is_file(part) else as_text(item)


def _cut(text: str) -> str:
    return text if len(text) <= limits.TOOL_CHARS else text[: limits.TOOL_CHARS - 1] + "…"
