"""Export, restore, reindex, and the formats that a store may be in."""

import io
from pathlib import Path

import pytest
from msgspec.structs import replace

from slowwave import Client, SlowwaveError
from slowwave_api.backup import restore_from
from slowwave_api.demo import tell_story
from slowwave_worker.bootstrap import open_embedded
from slowwave_worker.errors import Invalid, Misconfigured
from slowwave_worker.storage.qdrant import rebuild
from tests.support.stack import running, settings_from

FORMAT_1 = Path(__file__).parents[1] / "data" / "format-1.jsonl"


def restore(stack, export):
    return restore_from(stack.client, io.BytesIO(export), lambda _: None)


def export(stack):
    return b"".join(stack.client.export())


def test_everything_round_trips(tmp_path, monkeypatch):
    monkeypatch.setattr("slowwave_api.backup.BATCH_CHARS", 2000)
    with running(tmp_path / "old") as old, running(tmp_path / "new") as new:
        tell_story(old.client)
        old.client.sweep()
        old.client.forget(old.user("demo").stored("turn")[0].id)
        key = old.client.create_key(tenant="other")
        Client(old.url, key.secret).remember("x", "Likes figs.")
        before = export(old)
        assert restore(new, before).skipped == restore(new, before).restored == 0
        assert export(new) == before
        assert Client(new.url, key.secret).profile("x").memories[0].text == "Likes figs."
        assert new.user("demo").recalled("my bike") == old.user("demo").recalled("my bike") != []


def test_an_export_of_format_1_opens(stack):
    restore(stack, FORMAT_1.read_bytes())
    memory = stack.user("format-1")
    assert len(memory.everything().splitlines()) == len(FORMAT_1.read_text().splitlines())
    assert memory.recalled("Where do I live?")[0] == "I moved to Porto."
    assert memory.profile(as_of="2025-02-01") == ["I'm allergic to pecans.", "I live in Leeds."]


def test_restoring_does_not_bring_back_what_was_forgotten_since(memory):
    memory.hear("I love quince.")
    before = memory.everything().encode()
    memory.client.forget(memory.only("turn").id)
    assert (restore(memory.stack, before).restored, memory.stored()) == (0, [])


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b'{"messages": []}\n', "not a Slowwave export"),
        (b'{"slowwave_format":1}\n', "cut short"),
        (b'{"slowwave_format":3}\n{"end":true}', "upgrade"),
        (b'{"slowwave_format":1}\n\n{"record":{}}\n', "line 3"),
    ],
)
def test_a_bad_export_is_named(stack, content, complaint):
    with pytest.raises((Invalid, SlowwaveError), match=complaint):
        restore(stack, content)


def test_a_folder_of_a_newer_format_is_refused_untouched(tmp_path):
    (tmp_path / "format").write_text("3\n")
    with pytest.raises(Misconfigured, match="format 3"), running(tmp_path):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["format"]


@pytest.mark.parametrize("store", ["Redis", "Qdrant"])
def test_a_store_of_a_newer_format_is_refused(tmp_path, store):
    with running(tmp_path) as stack:
        if store == "Redis":
            stack.redis.hset("slowwave:meta", "format", 3)
        else:
            stack.services.store.setup.alias.write(
                replace(stack.services.store.setup.alias.read(), format=3)
            )
    with pytest.raises(Misconfigured, match=f"{store} store is in format 3"), running(tmp_path):
        pass


def test_another_embedder_is_named_and_reindex_resumes(tmp_path, model, monkeypatch):
    other = {"SLOWWAVE_EMBEDDER": "bag-of-words", "SLOWWAVE_EMBEDDER_URL": model.url}
    with running(tmp_path) as stack:
        stack.user("u").hear(*(f"Harbour crane {n} needs grease." for n in range(9)))
        stack.user("u").hear(
            "The spare key is under the flowerpot. " + "Nothing else matters here. " * 60
        )
        before = export(stack)
    with pytest.raises(Misconfigured, match="slowwave reindex"), running(tmp_path, **other):
        pass

    monkeypatch.setattr(rebuild, "BATCH", 4)
    with open_embedded(tmp_path, settings_from(**other)) as services:
        with pytest.raises(ZeroDivisionError):
            services.reindexer.reindex(lambda done, total: 1 / (done < 8))
        embedded, passages = [], services.encoder.passages
        monkeypatch.setattr(
            services.encoder, "passages", lambda texts: embedded.extend(texts) or passages(texts)
        )
        services.reindexer.reindex(lambda *_: None)
    assert 0 < len(embedded) < 10

    with running(tmp_path, **other) as stack:
        assert export(stack) == before
        assert "flowerpot" in stack.user("u").recalled("spare key flowerpot")[0]
        assert stack.user("u").recalled("Explain volcanoes") == [], "its cosines are all above 0.8"


def test_restoring_undoes_no_correction_and_revives_no_key(tmp_path):
    with running(tmp_path) as stack:
        memory, key = stack.user(), stack.client.create_key()
        memory.hear("I live in Oslo.")
        before = export(stack)
        stack.client.revoke_key(key.id)
        stack.client.change(memory.only("turn").id, text="I live in Bergen.")
        memory.flush()
        assert (restore(stack, before).restored, memory.profile()) == (0, ["I live in Bergen."])
        assert stack.http_with(key.secret).post("/v1/flush").status_code == 401


def test_restored_statements_are_resolved_with_those_already_there(memory):
    memory.hear("I live in Lisbon.", at="2025-01-01")
    before = memory.everything().encode()
    memory.client.erase(memory.id)
    memory.hear("I moved to Berlin.", at="2025-02-01")
    restore(memory.stack, before)
    assert memory.profile() == ["I moved to Berlin."]
    assert memory.profile(as_of="2025-01-15") == ["I live in Lisbon."]
