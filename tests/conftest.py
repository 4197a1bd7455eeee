from datetime import timedelta

import hypothesis
import pytest

from slowwave_worker.logs import configure_logging
from tests.support.model import ScriptedModel
from tests.support.stack import shared

hypothesis.settings.register_profile(
    "seeded", derandomize=True, max_examples=80, deadline=None, database=None
)
hypothesis.settings.load_profile("seeded")
configure_logging("error")


@pytest.fixture(scope="session")
def rules_stack(tmp_path_factory):
    with shared(tmp_path_factory.mktemp("rules")) as stack:
        yield stack


@pytest.fixture(scope="session")
def scripted():
    with ScriptedModel() as model:
        yield model


@pytest.fixture(scope="session")
def llm_stack(tmp_path_factory, scripted):
    with shared(tmp_path_factory.mktemp("llm"), **scripted.environment) as stack:
        yield stack


def _user_of(stack):
    user = stack.user()
    yield user
    stack.client.erase(user.id)
    stack.client.flush()
    stack.clock.offset = timedelta()


@pytest.fixture
def stack(rules_stack):
    return rules_stack


@pytest.fixture
def memory(stack):
    """A new user of a server that has no model."""
    yield from _user_of(stack)


@pytest.fixture
def clock(memory):
    return memory.stack.clock


@pytest.fixture
def model(scripted):
    scripted.reset()
    yield scripted
    scripted.reset()


@pytest.fixture
def llm(llm_stack, model):
    """A new user of a server whose model is scripted."""
    yield from _user_of(llm_stack)


@pytest.fixture(params=["memory", "llm"])
def either(request, model):
    """A new user, once with each distiller. The rules distiller ignores the model's script."""
    return request.getfixturevalue(request.param)
