import json
import re
import subprocess
import sys

import pytest

from slowwave_worker.storage.redis.private import free_port
from tests.support.model import item
from tests.support.scaled import HAS_SERVER


def test_help_loads_nothing_heavy():
    script = "import sys, slowwave_api.cli; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "typer" in modules
    assert not modules & {"pydantic", "httpx2", "numpy", "redis", "fastapi"}


def test_recall_shows_the_terms_and_counts_as_no_use(cli, memory):
    memory.hear("The spare key is under the [bold]blue[/bold] \x1b[2J flowerpot.")
    shown = cli("recall", "spare key", "--user", memory.id).stdout
    [found] = json.loads(cli("recall", "spare key", "--user", memory.id, "--json").stdout)[
        "memories"
    ]
    assert shown.split()[:6] == ["score", "rel", "imp", "str", "rec", "tier"]
    assert ("[bold]blue[/bold]" in shown, "\x1b" in shown) == (True, False)
    memory.flush()
    assert (found["id"], memory.only().uses) == (memory.only().id, 0)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("profile --user {}", "oboe"),
        ("memories --user {} --kind fact", "I play the oboe."),
        ("users {}", "2"),
        ("status", "backlog"),
        ("sweep --user {} --dry-run --now 2999-01-01 --json", '"to_dormant":1'),
        ("replay", "Queued 0 turns"),
        ("console", "/console/#key="),
        pytest.param(
            "doctor",
            "fsync always",
            marks=pytest.mark.skipif(HAS_SERVER, reason="the folder has no shards to check"),
        ),
    ],
)
def test_commands_report(cli, memory, command, expected):
    memory.hear("I play the oboe.")
    done = cli(*command.format(memory.id).split())
    assert (done.returncode, expected in done.stdout) == (0, True)


def test_erase_asks_first(cli, memory):
    memory.hear("I play the oboe.")
    assert (cli("erase", "--user", memory.id, input="n\n").returncode, len(memory.stored())) == (
        1,
        2,
    )
    assert (cli("erase", "--user", memory.id, input="y\n").returncode, memory.stored()) == (0, [])


def test_a_key_is_made_listed_and_revoked(cli):
    key = json.loads(
        cli("keys", "create", "--tenant", "acme", "--scope", "recall", "--json").stdout
    )
    assert key["id"] in cli("keys", "list").stdout
    assert cli("profile", "--user", "u", SLOWWAVE_API_KEY=key["secret"]).returncode == 0
    cli("keys", "revoke", key["id"])
    assert cli("profile", "--user", "u", SLOWWAVE_API_KEY=key["secret"]).returncode == 4


def test_export_and_restore_go_through_a_file(cli, memory, tmp_path):
    memory.hear("I play the oboe.")
    cli("export", tmp_path / "out.jsonl", "--user", memory.id)
    memory.client.erase(memory.id)
    assert json.loads(cli("restore", tmp_path / "out.jsonl", "--json").stdout)["restored"] == 2
    assert memory.profile() == ["I play the oboe."]


@pytest.mark.parametrize(
    ("command", "environment", "code", "cause"),
    [
        (
            "status",
            {"SLOWWAVE_URL": f"http://127.0.0.1:{free_port()}", "SLOWWAVE_API_KEY": "k"},
            3,
            "Is it running?",
        ),
        ("status", {"SLOWWAVE_URL": f"http://127.0.0.1:{free_port()}"}, 2, "set SLOWWAVE_API_KEY"),
        ("status", {"SLOWWAVE_DATA": "/nowhere"}, 2, "no server has run"),
        ("recall x --user u --mode fast", {}, 2, "mode"),
        ("serve", {"SLOWWAVE_DECAY_DAYS": "soon"}, 2, "SLOWWAVE_DECAY_DAYS"),
        ("serve", {"SLOWWAVE_MODES": '{"planning": {"core": 0}}'}, 2, "MODES.planning.core: Input"),
        ("worker", {}, 2, "REDIS_URL"),
        ("compact", {}, 2, "stop it first"),
    ],
)
def test_ordinary_mistakes_get_a_line_and_an_exit_code(cli, command, environment, code, cause):
    done = cli(*command.split(), **environment)
    assert (done.returncode, cause in done.stderr) == (code, True)


def test_distil_shows_the_request_the_answer_and_the_verdicts(cli, model, tmp_path):
    said = "I play the oboe. My password is Xk9!mPq2"
    (chat := tmp_path / "chat.json").write_text(json.dumps([{"role": "user", "content": said}]))
    model.says(item("Plays the oboe."), item("Owns a \x1b[2Jyacht.", quote="my yacht"))
    (guidance := chat.with_name("guidance.json")).write_text('{"fields": [{"name": "reed_size"}]}')
    shown = cli("distil", chat, "--extraction", guidance, **model.environment).stdout
    asked, kept, rejected = re.split(r"\nKept|\nRejected", shown)
    assert ('1 user: "I play the oboe.' in asked, "Xk9" in asked) == (True, False)
    assert ("Plays the oboe." in kept, "yacht" in kept, "\x1b" in shown) == (True, False, False)
    assert "its quote is not in the chat" in rejected
    assert "- reed_size: " in asked
