"""Scripts for `ScriptedModel` that keep each provider's limits, and fail as it does.

The limits are from the providers' docs, and the errors' shapes from those and from public bug
reports. Each takes a request and what the model would write, and gives the server's reply.
"""

import json

from tests.support.model import Raw, completion

CHARS_PER_TOKEN = 4
THOUGHT_TOKENS = 3000


def error(status, message, **fields):
    return Raw(status, {"error": {"message": message, **fields}})


def tokens(text):
    return len(text) // CHARS_PER_TOKEN


def prompt_of(request):
    return "".join(message["content"] for message in request["messages"])


def limit_of(request):
    return request.get("max_tokens") or request.get("max_completion_tokens")


def format_of(request):
    return request.get("response_format", {}).get("type")


def written(request, text, *, room=None, thought=0, read=None):
    """As much of the text as the limit leaves room for, once the model has thought."""
    kept = text[: max((room or limit_of(request)) - thought, 0) * CHARS_PER_TOKEN]
    reply = completion(kept, "stop" if kept == text else "length")
    usage = {"prompt_tokens": read or tokens(prompt_of(request)), "completion_tokens": tokens(kept)}
    reply.body["usage"] = usage | {"total_tokens": sum(usage.values()) + thought}
    return reply


def openai(request, text):
    """A reasoning model. Azure's behave alike."""
    if "max_tokens" in request:
        said = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        return error(400, said, code="unsupported_parameter", param="max_tokens")
    reply = written(request, text, thought=THOUGHT_TOKENS)
    usage = reply.body["usage"]
    usage["completion_tokens"] += THOUGHT_TOKENS
    usage["completion_tokens_details"] = {"reasoning_tokens": THOUGHT_TOKENS}
    return reply


def anthropic(request, text):
    """Its docs say that it ignores `response_format`; it is reported to refuse `json_object`."""
    if format_of(request) == "json_object":
        return error(400, "response_format.type: Input should be 'json_schema'")
    return written(request, f"```json\n{text}\n```")


def gemini(request, text):
    if unknown := request.keys() & {"store"}:
        return Raw(400, [error(400, f"Unknown name {unknown}", status="INVALID_ARGUMENT").body])
    return written(request, text, thought=THOUGHT_TOKENS)


def groq(request, text):
    """The free tier, and a model with no structured output. It counts the limit as spent."""
    if format_of(request) == "json_schema":
        return error(400, "This model does not support response format `json_schema`.")
    if (asked := tokens(prompt_of(request)) + limit_of(request)) > 6000:
        said = f"Request too large on tokens per minute (TPM): Limit 6000, Requested {asked}"
        return error(413, said, type="tokens", code="rate_limit_exceeded")
    return written(request, text)


def mistral(request, text):
    """A reasoning model, whose content is a list of blocks."""
    if extra := request.keys() & {"max_completion_tokens", "store"}:
        detail = [{"type": "extra_forbidden", "loc": ["body", name]} for name in extra]
        return Raw(422, {"object": "error", "message": {"detail": detail}})
    reply = written(request, text)
    message = reply.body["choices"][0]["message"]
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Maybe {this}?"}]}
    message["content"] = [thinking, {"type": "text", "text": message["content"]}]
    return reply


def deepseek(request, text):
    if format_of(request) == "json_schema":
        return error(400, "This response_format type is unavailable now")
    if format_of(request) == "json_object" and "json" not in prompt_of(request).lower():
        return error(400, "Prompt must contain the word 'json'")
    if request.get("max_tokens", 0) > 8192:
        return error(400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]")
    return written(request, text, room=request.get("max_tokens", 4096))


def vllm(request, text, context=8192):
    if tokens(prompt_of(request)) + limit_of(request) > context:
        said = f"'max_tokens' is too large. This model's maximum context length is {context} tokens"
        return Raw(400, {"object": "error", "message": said, "type": "BadRequestError"})
    return written(request, text)


def ollama(request, text, context=4096):
    """It ignores `max_completion_tokens`, and cuts a long prompt without a word."""
    read = min(tokens(prompt_of(request)), context)
    return written(request, text, room=request.get("max_tokens", 10 * context), read=read)


def llama_cpp(request, text, context=4096):
    if tokens(prompt_of(request)) >= context:
        said = "the request exceeds the available context size, try increasing it"
        return error(400, said, code=400, type="exceed_context_size_error", n_ctx=context)
    return written(request, text)


PROVIDERS = {
    "openai": openai,
    "azure": openai,
    "anthropic": anthropic,
    "gemini": gemini,
    "openrouter": written,
    "groq": groq,
    "mistral": mistral,
    "deepseek": deepseek,
    "vllm": vllm,
    "ollama": ollama,
    "llama.cpp": llama_cpp,
}


def flagged_by_openrouter(request):
    quoted = {"reasons": ["violence"], "flagged_input": json.dumps(request["messages"])}
    return error(403, "This model requires moderation.", code=403, metadata=quoted)
