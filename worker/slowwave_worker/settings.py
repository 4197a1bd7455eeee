"""Settings, read from the environment. Most are `SLOWWAVE_` and their name."""

import math
import os
from pathlib import Path
from typing import Any, Literal

from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from slowwave_worker.domain.policy import Policy
from slowwave_worker.errors import Misconfigured

ENGLISH_EMBEDDER = "Xenova/all-MiniLM-L6-v2"
LONGEST_LLM_TIMEOUT_S = 1800  # unless one is set
MOST_LLM_CALLS_FOR_A_SEGMENT = 4


class Settings(BaseSettings, Policy):
    model_config = SettingsConfigDict(env_prefix="SLOWWAVE_", env_ignore_empty=True)

    redis_url: str | None = Field(None, validation_alias="REDIS_URL", repr=False)
    qdrant_url: str | None = Field(None, validation_alias="QDRANT_URL")
    qdrant_api_key: SecretStr | None = Field(None, validation_alias="QDRANT_API_KEY")
    collection: str = Field("slowwave", pattern=r"^[\w-]+$")
    store_timeout_s: PositiveInt = 4
    admin_key: SecretStr | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    redact: bool = True

    embedder: str = ENGLISH_EMBEDDER
    embedder_file: Path | None = None
    embedder_pooling: Literal["mean", "cls"] = "mean"
    embedder_query_prefix: str = ""
    embedder_passage_prefix: str = ""
    embedder_threads: PositiveInt = min(os.process_cpu_count() or 1, 4)
    embedder_url: str | None = None
    embedder_api_key: SecretStr | None = None

    llm_model: str | None = None
    llm_base_url: str | None = Field(None, validation_alias="OPENAI_BASE_URL")
    llm_api_key: SecretStr | None = Field(None, validation_alias="OPENAI_API_KEY")
    llm_options: dict[str, Any] = {}
    llm_timeout_s: PositiveFloat | None = None
    llm_concurrency: PositiveInt = 4
    llm_pause_s: PositiveFloat = 30

    index_concurrency: PositiveInt = 2
    lease_s: PositiveFloat = 15
    retry_s: PositiveFloat = 1
    parked_retry_s: PositiveFloat = 600
    sweep_interval_s: PositiveFloat = 60
    erase_within_s: PositiveFloat = 600
    session_hours: PositiveFloat = 24
    changes_kept: PositiveInt = 50_000
    backlog_turns: PositiveInt = 200_000
    backlog_bytes: PositiveInt = 512 * 1024 * 1024

    @property
    def calls_a_model(self) -> bool:
        return bool(self.llm_model)

    @property
    def longest_wait_for_model_s(self) -> int:
        return MOST_LLM_CALLS_FOR_A_SEGMENT * math.ceil(self.llm_timeout_s or LONGEST_LLM_TIMEOUT_S)

    @field_validator("type_bonus", "tier_weights", "modes")
    @classmethod
    def _over_the_defaults(cls, given: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        return {**cls.model_fields[str(info.field_name)].default, **given}

    @field_validator("modes", mode="before")
    @classmethod
    def _over_each_modes_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        usual = {mode: dict(budget) for mode, budget in cls.model_fields["modes"].default.items()}
        return {
            mode: usual.get(mode, {}) | budget if isinstance(budget, dict) else budget
            for mode, budget in given.items()
        }


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]
        name, *within = map(str, problem["loc"])
        name = name if name.isupper() else f"SLOWWAVE_{name.upper()}"
        raise Misconfigured(f"{'.'.join([name, *within])}: {problem['msg']}") from None
    except SettingsError as error:
        raise Misconfigured(f"{error}: it must be JSON") from None
