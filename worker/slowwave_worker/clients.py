"""The one place where the embedder's and the model's clients are built."""

from typing import TYPE_CHECKING

from pydantic import SecretStr

from slowwave_worker.distil.drafts import Distiller
from slowwave_worker.distil.rules.distiller import RulesDistiller
from slowwave_worker.encoders.embedders import Embedder, OnnxEmbedder
from slowwave_worker.encoders.encoder import Encoder
from slowwave_worker.errors import Misconfigured
from slowwave_worker.settings import Settings

if TYPE_CHECKING:
    from openai import OpenAI

    from slowwave_worker.distil.model.provider import Provider

EMBEDDER_TIMEOUT_S = 30
# Given outright: left to itself, the SDK would take an empty OPENAI_BASE_URL for the URL.
OPENAI_URL = "https://api.openai.com/v1"


def _openai(url: str, key: SecretStr | None) -> OpenAI:
    from openai import OpenAI

    # Local servers want no key. Retrying is left to the jobs, which outlive this process.
    secret = key.get_secret_value() if key else "none"
    return OpenAI(base_url=url, api_key=secret, max_retries=0)


def _embedder(settings: Settings) -> Embedder:
    if settings.embedder_url:
        from slowwave_worker.encoders.remote import RemoteEmbedder

        client = _openai(settings.embedder_url, settings.embedder_api_key)
        return RemoteEmbedder(client.with_options(timeout=EMBEDDER_TIMEOUT_S), settings.embedder)
    return OnnxEmbedder(settings)


def make_encoder(settings: Settings) -> Encoder:
    prefixes = settings.embedder_query_prefix, settings.embedder_passage_prefix
    return Encoder(_embedder(settings), *prefixes)


def make_provider(settings: Settings) -> Provider | None:
    """The way to the model, if one is set."""
    if not settings.llm_model:
        return None
    if not (settings.llm_api_key or settings.llm_base_url):
        raise Misconfigured(
            "SLOWWAVE_LLM_MODEL needs OPENAI_API_KEY, or OPENAI_BASE_URL for a local server"
        )
    from slowwave_worker.distil.model.provider import Provider

    client = _openai(settings.llm_base_url or OPENAI_URL, settings.llm_api_key)
    return Provider(
        client,
        settings.llm_model,
        settings.llm_options,
        settings.llm_pause_s,
        settings.llm_timeout_s,
    )


def make_distiller(settings: Settings) -> Distiller:
    if not (provider := make_provider(settings)):
        return RulesDistiller(settings)
    from slowwave_worker.distil.model.distiller import LlmDistiller

    return LlmDistiller(provider)
