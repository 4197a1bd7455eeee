"""The console, in real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import CHROMIUM, chromium
from tests.support.model import Raw

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
expect.set_options(timeout=15_000)

MARKUP = '<img src=x onerror="document.title=1"><b>walrus</b>'


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    page, trouble = browser.new_page(), []
    page.on("pageerror", trouble.append)
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1") or trouble.append(r.url))
    page.on("dialog", lambda dialog: dialog.accept())
    yield page
    page.close()
    assert trouble == []


def find(page, memory, tab="Tiers"):
    page.goto(memory.stack.url + memory.client.sign_in().path)
    page.get_by_label("Find a user").fill(memory.id)
    page.get_by_role("link", name=memory.id).click()
    page.get_by_role("link", name=tab).click()


def test_the_link_signs_in_and_the_tiers_are_shown(page, memory, clock):
    memory.hear("I play the oboe.", at=clock.ago(days=3))
    memory.hear("The heron is back.")
    memory.sweep()
    find(page, memory)
    for tier, text in {"working": "heron", "episodic": "oboe", "semantic": "oboe"}.items():
        expect(page.locator(f".column.{tier} .card")).to_contain_text(text)
    assert "key=" not in page.url


def test_a_wrong_key_is_told_so(page, stack):
    page.goto(stack.url)
    page.get_by_label("API key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("That key is wrong")


def test_a_query_shows_its_terms_and_stored_text_stays_text(page, memory):
    memory.hear({"role": "user", "name": MARKUP, "content": f"I love {MARKUP}"})
    find(page, memory, "Recall")
    page.get_by_label("Query").fill("walrus")
    page.keyboard.press("Enter")
    expect(page.locator(".card").first.locator(".bar")).to_have_count(5)
    page.locator(".card").first.click()
    expect(page.locator(".statement")).to_contain_text(MARKUP)
    expect(page.locator("main img, dialog img")).to_have_count(0)


def test_a_memory_opens_with_its_history_decay_and_promotion(page, memory):
    memory.hear("We chose Postgres for billing.", at="2025-01-01")
    memory.hear("We moved billing to MySQL.", at="2025-02-01")
    memory.sweep()
    find(page, memory)
    page.locator(".card", has=page.locator(".note"), has_text="MySQL").click()
    drawer = page.get_by_role("dialog")
    for shown in ("chose Postgres", "Source turns", "0.10 short", "dormant from"):
        expect(drawer).to_contain_text(shown)


def test_a_profile_entry_is_pinned_corrected_and_forgotten(page, memory):
    memory.hear("I live in Leeds.")
    find(page, memory, "Profile")
    expect(page.locator(".graph")).to_contain_text("lives in")
    page.get_by_role("cell", name="Leeds").click()
    page.get_by_role("button", name="Pin").click()
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    page.get_by_role("button", name="Correct").click()
    page.get_by_label("Corrected text").fill("I live in Lewes.")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("table")).to_contain_text("Lewes")
    assert memory.only("fact").pinned
    page.get_by_role("button", name="Forget").click()
    expect(page.get_by_text("The profile is empty.")).to_be_visible()


def test_parked_work_is_seen_and_replayed(page, llm, model):
    model.script = lambda _: Raw(400)
    llm.hear("I play the oboe.")
    page.goto(llm.stack.url + llm.client.sign_in().path)
    expect(page.locator("table")).to_contain_text("the model answered 400")
    model.reset()
    page.get_by_role("button", name="Replay").click()
    expect(page.get_by_text("Nothing is parked.")).to_be_visible()
