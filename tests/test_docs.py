"""The manual's examples run as written, and its tables are complete."""

import re
import subprocess

import pytest
from openai import OpenAI
from typer.main import get_command

from slowwave_api.cli import app
from slowwave_worker.settings import Settings
from tests.support.processes import clean_environment
from tests.support.scaled import ROOT
from tests.support.stack import running

PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, language):
    """Blocks marked `console` show a session, and are not run. Nor is make, which runs this."""
    found = re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)
    return [block for block in found if not block.startswith("make ")]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with running(tmp_path_factory.mktemp("home") / ".slowwave") as stack:
        yield stack


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "sh")], ids=lambda page: page.name
)
def test_shell_examples_run(home, page, tmp_path):
    script = "".join(blocks(page, "sh")).replace("http://127.0.0.1:8420", home.url)
    environment = clean_environment(HOME=str(home.data.parent))
    shown = subprocess.check_output(
        ["bash", "-ec", script], env=environment, cwd=tmp_path, text=True
    )
    assert '"error"' not in shown
    assert "Porto" in shown or "Porto" not in script


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(home, page, model, monkeypatch):
    monkeypatch.setenv("SLOWWAVE_URL", home.url)
    monkeypatch.setenv("SLOWWAVE_API_KEY", home.client.create_key().secret)
    user = home.user()
    given = {
        "llm": OpenAI(base_url=model.url, api_key="k"),
        "model": "m",
        "messages": [{"role": "user", "content": "Hello there."}],
        "user_id": user.id,
        "session_id": "s",
        "redis_url": home.services.settings.redis_url,
    }
    exec("".join(blocks(page, "python")), given)
    user.flush()
    assert len(user.stored("turn")) == 2


def test_every_setting_route_and_command_is_documented(home):
    settings, reference = PAGES[ROOT / "docs/configuration.md"], PAGES[ROOT / "docs/reference.md"]
    names = [
        field.validation_alias or f"SLOWWAVE_{name.upper()}"
        for name, field in Settings.model_fields.items()
    ]
    assert [name for name in names if f"`{name}`" not in settings] == []
    assert [
        path
        for path in home.http.get("/openapi.json").json()["paths"]
        if f"{path}`" not in reference
    ] == []
    assert [name for name in get_command(app).commands if f"`{name}`" not in reference] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / path).resolve() if path else page
        assert target.exists()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in PAGES[target].lower()
