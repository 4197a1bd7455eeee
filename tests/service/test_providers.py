"""Every provider works from a URL, a key and a name, and a failure is blamed on the right party."""

import json
import threading
from functools import partial

import pytest

from slowwave_worker.clients import make_distiller, make_provider
from slowwave_worker.distil.model.provider import patience_s
from slowwave_worker.errors import ModelPaused, ModelUnavailable, UnusableReply
from slowwave_worker.manage.model_checks import check_model
from tests.support import providers
from tests.support.model import PASSES_TRIAL, Raw, answer, completion
from tests.support.providers import PROVIDERS, error, format_of, prompt_of, written
from tests.support.stack import settings_from

SCHEMA = {"type": "object", "properties": {"instrument": {"type": "string"}}}
OBOE = '{"instrument": "oboe"}'
SECRET = "Odalys"


@pytest.fixture
def ask(model):
    """Calls on one provider, which keeps what it learns."""
    provider = make_provider(settings_from(**model.environment))

    def ask(said=f"{SECRET} plays the oboe.", budget=1000):
        messages = [{"role": "system", "content": "Take notes."}, {"role": "user", "content": said}]
        return provider.ask(messages, SCHEMA, budget)

    return ask


def behave(model, provider, text=OBOE, **limits):
    model.script = partial(provider, text=text, **limits)


@pytest.mark.parametrize("name", PROVIDERS)
@pytest.mark.parametrize("budget", [1000, 8000])
def test_each_provider_answers_at_default_settings(model, ask, name, budget):
    behave(model, PROVIDERS[name])
    for reply in ask(budget=budget), ask(budget=budget):
        assert (reply.text.strip("`json\n"), reply.cut_short) == (OBOE, False)
        assert reply.prompt_tokens > 0 < reply.completion_tokens


@pytest.mark.parametrize("name", PROVIDERS)
def test_the_doctor_passes_each_provider(model, name):
    behave(model, PROVIDERS[name], PASSES_TRIAL)
    settings = settings_from(**model.environment)
    assert "answers in the schema" in check_model(settings, make_distiller(settings))


def test_the_doctor_fails_a_model_that_keeps_nothing(model):
    settings = settings_from(**model.environment)
    with pytest.raises(UnusableReply, match="kept nothing"):
        check_model(settings, make_distiller(settings))


@pytest.mark.parametrize("name", ["openai", "gemini", "deepseek"])
def test_a_servers_ways_are_learnt_once(model, ask, name):
    behave(model, PROVIDERS[name])
    ask()
    model.requests.clear()
    ask()
    assert len(model.requests) == 1


def test_a_server_that_refuses_a_schema_is_told_it_in_words(model, ask):
    behave(model, providers.deepseek)
    ask()
    assert format_of(model.requests[-1]) == "json_object"
    assert "instrument" in prompt_of(model.requests[-1])


def test_a_server_with_no_json_mode_is_still_asked(model, ask):
    model.script = lambda request: Raw(422) if format_of(request) else OBOE
    assert ask().text == OBOE


def test_a_model_that_rambles_is_stopped_at_the_budget(model, ask):
    behave(model, providers.ollama, OBOE * 1000)
    reply = ask(budget=300)
    assert (reply.cut_short, reply.completion_tokens, len(model.requests)) == (True, 300, 1)


def test_thinking_is_counted_as_paid_for(model, ask):
    behave(model, providers.gemini)
    assert ask().completion_tokens > 2 * providers.THOUGHT_TOKENS


def test_json_that_groq_finds_fault_with_is_handed_on_for_mending(model, ask):
    failed = error(400, "Failed", code="json_validate_failed", failed_generation=OBOE[:-1])
    model.script = lambda _: failed
    assert ask().text == OBOE[:-1]


@pytest.mark.parametrize(
    ("provider", "context", "tokens"),
    [
        (providers.ollama, 4096, 4200),
        (providers.ollama, 3000, 9000),
        (providers.llama_cpp, 4096, 4200),
        (providers.vllm, 4096, 4200),
    ],
)
def test_a_prompt_that_does_not_fit_is_never_taken_as_read(model, ask, provider, context, tokens):
    behave(model, provider, context=context)
    with pytest.raises(UnusableReply, match="OLLAMA_CONTEXT_LENGTH"):
        ask("oboe" * tokens)


def test_a_prompt_that_happens_to_be_a_contexts_size_is_not_taken_as_cut(model, ask):
    behave(model, providers.ollama, context=8192)
    assert ask("oboe" * 4094).prompt_tokens == 4096


def test_the_doctor_finds_a_context_too_small_for_a_full_segment(model):
    behave(model, providers.ollama, answer())
    settings = settings_from(**model.environment, SLOWWAVE_SEGMENT_TOKENS="12000")
    with pytest.raises(UnusableReply, match="SLOWWAVE_SEGMENT_TOKENS"):
        check_model(settings, make_distiller(settings))


@pytest.mark.parametrize(
    "refuse",
    [
        providers.flagged_by_openrouter,
        lambda request: Raw(200, providers.flagged_by_openrouter(request).body),
        lambda _: error(400, "The response was filtered", code="content_filter"),
        lambda _: completion(None, "content_filter"),
        lambda _: Raw(403, "<html>Blocked by a firewall</html>"),
        lambda request: error(400, f"Cannot read: {prompt_of(request)}"),
    ],
    ids=["openrouter", "openrouter in a 200", "azure", "azure's reply", "firewall", "quoted"],
)
def test_one_refused_segment_holds_up_no_other_whatever_it_says(model, ask, refuse):
    model.script = lambda r: refuse(r) if SECRET in prompt_of(r) else written(r, OBOE)
    with pytest.raises(UnusableReply) as raised:
        ask(f"{SECRET}: my credit balance is too low, and my API key has no response_format.")
    assert SECRET not in str(raised.value)
    assert ask("I play the oboe.").text == OBOE
    assert format_of(model.requests[-1]) == "json_schema"


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (error(400, "Your credit balance is too low to access the Anthropic API."), "add credit"),
        (error(429, "You exceeded your current quota", code="insufficient_quota"), "add credit"),
        (error(402, "Insufficient Balance"), "add credit"),
        (error(200, "Insufficient credits", code=402), "add credit"),
        (Raw(400, [error(400, "API key not valid.", code=400).body]), "OPENAI_API_KEY"),
        (error(403, "Country, region, or territory not supported"), "OPENAI_API_KEY"),
        (error(404, "The deployment does not exist", code="DeploymentNotFound"), "LLM_MODEL"),
        (error(400, "Model Not Exist"), "LLM_MODEL"),
        (Raw(400, {"message": "Invalid model: x", "type": "invalid_model"}), "LLM_MODEL"),
        (error(200, "Rate limit exceeded", code=429), "throttling"),
        (error(498, "Flex tier capacity exceeded"), "throttling"),
    ],
)
def test_a_fault_of_the_account_pauses_and_says_what_to_change(model, ask, reply, advice):
    model.script = lambda _: reply
    with pytest.raises(ModelPaused, match=advice):
        ask()


def test_geminis_delay_is_honoured(model, ask):
    body = error(429, "Check your plan and billing details", details=[{"retryDelay": "17s"}]).body
    model.script = lambda _: Raw(429, [body])
    with pytest.raises(ModelPaused, match="throttling") as raised:
        ask()
    assert raised.value.retry_after_s == 17


@pytest.mark.parametrize(
    "reply",
    [
        error(529, "Overloaded", type="overloaded_error"),
        error(200, "Provider returned error", code=502),
        Raw(200, {"choices": [{"message": {"content": "{"}, "error": {"code": 502}}]}),
        completion("{", "insufficient_system_resource"),
        Raw(200, "<html>A proxy's front page</html>"),
        error(400, "Unsupported value: 'temperature'"),
    ],
)
def test_any_other_failure_of_every_request_is_tried_again_later(model, ask, reply):
    model.script = lambda _: reply
    with pytest.raises(ModelUnavailable):
        ask()


def test_a_flagged_segment_is_parked_and_its_words_reach_no_status(llm, model):
    model.script = lambda r: (
        providers.flagged_by_openrouter(r) if SECRET in prompt_of(r) else answer()
    )
    llm.publish(f"My niece is called {SECRET}.")
    assert llm.flush().parked == 1
    status = llm.client.status()
    assert (status.llm.paused, "flagged" in status.llm.last_error) == (None, True)
    assert SECRET not in status.model_dump_json()


def test_a_limit_among_the_options_is_the_only_one_sent(model):
    options = json.dumps({"max_completion_tokens": 77})
    provider = make_provider(settings_from(**model.environment, SLOWWAVE_LLM_OPTIONS=options))
    provider.ask([{"role": "user", "content": "Hello."}], SCHEMA, 1000)
    assert providers.limit_of(model.requests[0]) == 77


def test_an_empty_base_url_is_as_if_unset(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "")
    settings = settings_from(SLOWWAVE_LLM_MODEL="m", OPENAI_API_KEY="k", OPENAI_BASE_URL="")
    assert make_provider(settings)._client.base_url.host == "api.openai.com"


@pytest.mark.parametrize("budget", [300, 2000, 8000])
def test_the_default_timeout_outlasts_a_model_that_writes_five_tokens_a_second(budget):
    assert patience_s(budget) > 60 + budget / 5


def test_a_timeout_that_is_set_is_kept_and_named(model):
    given_up = threading.Event()
    model.script = lambda _: given_up.wait(30) and OBOE
    provider = make_provider(settings_from(**model.environment, SLOWWAVE_LLM_TIMEOUT_S="0.2"))
    with pytest.raises(ModelUnavailable, match="SLOWWAVE_LLM_TIMEOUT_S"):
        provider.ask([{"role": "user", "content": "Hello."}], SCHEMA, 1000)
    given_up.set()
