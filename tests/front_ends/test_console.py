"""The console, in real Chromium. Each test has a tenant of its own."""

import re
import threading
from datetime import timedelta
from itertools import pairwise
from urllib.parse import urlencode, urlsplit
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from slowwave import Client
from tests.support.browser import CHROMIUM, chromium, serious_faults
from tests.support.model import Raw, item

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
expect.set_options(timeout=30_000)

MARKUP = '<img src=x onerror="document.title=1"><b>walrus</b>'
TABLES_FIT = """[...document.querySelectorAll("table")]
    .every((table) => table.offsetWidth <= table.parentElement.offsetWidth)"""
LEEDS = item("Lives in Leeds.", "home", "Leeds", single=True, quote="I live in Leeds")
PORTO = item("Lives in Porto.", "home", "Porto", single=True, quote="I live in Porto")


class Tenant:
    """Its admin's key and client, and its user Ada."""

    def __init__(self, stack):
        self.stack, self.name = stack, f"desk-{uuid4().hex[:8]}"
        self.key = stack.client.create_key(tenant=self.name, scopes=["admin"])
        self.client = Client(stack.url, self.key.secret, timeout_s=60, retries=0)
        self.ada = self.user("ada")

    def user(self, name):
        user = self.stack.user(name)
        user.client = self.client
        return user

    def link(self, **place):
        return f"{self.stack.url}/console/#{urlencode({'key': self.key.secret} | place)}"


@pytest.fixture
def desk(llm_stack, model):
    yield Tenant(llm_stack)
    llm_stack.clock.offset = timedelta()


@pytest.fixture
def ada(desk, model):
    """She has moved from Leeds to Porto."""
    model.says(LEEDS)
    desk.ada.hear("Hello! I live in Leeds.", "Noted.", session="hello", at="2025-01-01")
    model.says(PORTO, item("Grows quinces.", quote="I grow quinces"))
    desk.ada.hear("Big news: I live in Porto now.", "Enjoy it!", session="move", at="2025-06-01")
    model.reset()
    return desk.ada


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield browser.new_page()


@pytest.fixture
def page(tab):
    """A page fails its test if it throws, breaks its security policy, or calls another host."""
    trouble = []
    listeners = {
        "pageerror": lambda error: trouble.append(error),
        "console": lambda said: "Content Security Policy" in said.text and trouble.append(said),
        "request": lambda r: re.match(r"(blob:)?http://127.0.0.1:", r.url) or trouble.append(r.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_viewport_size({"width": 1280, "height": 720})
    yield tab
    tab.unroute_all()
    tab.goto("about:blank")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert trouble == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def enter(page, label, text):
    page.get_by_label(label).fill(text)
    page.keyboard.press("Enter")


def shows(part, *texts):
    for text in texts:
        expect(part).to_contain_text(text)


def rows(page):
    return page.locator("tbody tr")


def question(page):
    return page.locator("dialog.question")


def drawer(page):
    return page.get_by_role("dialog", name="Memory", exact=True)


# Signing in


def test_a_key_that_will_not_do_is_refused_at_sign_in_with_the_reason(page, desk):
    refusals = {
        "wrong": "wrong, revoked or expired",
        desk.client.create_key().secret: "lacks the admin scope",
        f"“{desk.key.secret}”": "curly quote",
    }
    page.goto(desk.link())
    press(page, "Sign out")
    page.goto(desk.stack.url)
    for key, reason in refusals.items():
        enter(page, "API key", key)
        shows(page.get_by_role("alert"), reason)
    assert serious_faults(page) == []
    enter(page, "API key", desk.key.secret)
    shows(page.locator("body"), desk.name, "No users yet")


def test_nothing_stays_on_screen_once_the_key_is_revoked(page, desk, ada):
    page.goto(desk.link(user="ada", memory=ada.only("fact", status="active").id))
    shows(drawer(page), "Lives in Porto.", f"A memory of ada, in the tenant {desk.name}")
    assert "key=" not in page.url
    desk.client.revoke_key(desk.key.id)
    shows(page.get_by_role("alert"), "revoked")
    assert "Porto" not in page.content()


def test_another_tenants_link_or_another_user_clears_the_screen(page, desk, ada):
    page.goto(desk.link(user="bram"))
    shows(page.locator("main"), "No sessions")
    follow(page, "Users")
    follow(page, "ada")
    shows(page.locator("main"), "Porto")
    adas_address = page.url
    page.go_back()
    page.go_back()
    shows(page.locator("main"), "bram", "No sessions")

    page.goto(adas_address)
    shows(page.locator("main"), "Porto")
    page.goto(desk.stack.url + desk.stack.client.sign_in().path + "&user=ada")
    shows(page.locator("body"), "Tenant default", "No sessions")
    page.goto(adas_address)
    shows(page.locator("main"), f"This address is for the tenant {desk.name}")
    assert "Porto" not in page.content()


def test_a_reload_fetches_only_the_page_and_the_data(page, desk):
    page.goto(desk.link())
    shows(page.locator("main"), "No users yet")
    page.reload()
    shows(page.locator("main"), "No users yet")
    loaded = page.evaluate("performance.getEntriesByType('resource').map((r) => r.toJSON())")
    fetched = {urlsplit(each["name"]).path for each in loaded if each["transferSize"]}
    assert {path for path in fetched if "logo" not in path} == {"/v1/status", "/v1/users"}
    for path in ("/console/", "/v1/users"):
        assert desk.stack.http.get(path).headers["cache-control"] == "no-store"


# Finding and reading


def test_users_are_found_by_any_part_of_their_id_and_are_paged(page, desk):
    long_ids = [f"organisation/{'0' * 80}/{n:02}" for n in range(49)]
    for user in ["Maria.Garcia@example.com", "auth0|abc123", *long_ids]:
        desk.client.remember(user, "Keeps bees.")
    page.goto(desk.link())
    expect(rows(page)).to_have_count(50)
    page.get_by_role("link", name="Next").dblclick()
    page.reload()
    expect(rows(page)).to_have_text([re.compile(long_ids[-1])])
    follow(page, "Previous")
    expect(rows(page)).to_have_count(50)
    for typed, found in {"maria": "Maria.Garcia@example.com", "abc123": "auth0|abc123"}.items():
        page.get_by_label("Find a user").fill(typed)
        expect(rows(page).get_by_role("link")).to_have_text([found])


def test_a_memory_leads_to_its_quote_in_its_conversation_and_back_by_keyboard(page, desk, ada):
    page.goto(desk.link(user="ada", view="profile"))
    rows(page).get_by_role("link", name="Lives in Porto.").press("Enter")
    shows(drawer(page), "Lives in Leeds.", "Strength")
    page.get_by_role("link", name="Read in the session move").press("Enter")
    turn = page.locator(".conversation > li").first
    expect(turn).to_be_focused()
    shows(turn.locator("mark"), "I live in Porto")
    shows(turn, "2025-06-01 00:00 UTC")
    shows(turn.locator(".beside"), "Lives in Porto.")
    shows(page.locator(".rejected"), "Grows quinces.", "its quote is not in the chat")
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    shows(drawer(page), "Lives in Porto.")
    page.keyboard.press("Escape")
    expect(turn.get_by_role("link", name="Lives in Porto.")).to_be_focused()


def test_what_was_rejected_is_found_from_the_profile(page, desk, model):
    model.says(item("Grows quinces.", quote="I grow quinces"))
    desk.ada.hear("The orchard is in bloom.", session="spring")
    page.goto(desk.link(user="ada", view="profile"))
    shows(page.locator(".rejected"), "Grows quinces.")
    follow(page, "What it was reading")
    follow(page, "Read in the session spring")
    shows(page.locator(".conversation .rejected"), "Grows quinces.")


def test_a_long_conversation_is_read_in_parts_and_keeps_its_place(page, desk):
    turns = [{"role": "user", "id": str(n), "content": "Thanks."} for n in range(130)]
    desk.ada.hear(*turns, session="long", space="shop")
    page.goto(desk.link(user="ada", session="long"))
    shows(page.locator("main"), "in shop")
    follow(page, "Later turns")
    expect(page.locator(".conversation > li[aria-current=true]")).to_be_in_viewport()
    expect(page.get_by_role("link", name="Earlier turns")).to_be_visible()
    page.evaluate("scrollTo(0, 900)")
    page.wait_for_function("() => history.state?.scrollY === 900")
    page.reload()
    page.wait_for_function("() => scrollY === 900")
    assert "turn=81" in page.url


def test_recall_shows_the_exact_context_in_a_chosen_space_and_survives_reload(page, desk, ada):
    ada.remember("Never book night flights.", kind="constraint")
    ada.hear("The walrus costume is in locker nine.", space="band")
    query = "Where is the walrus costume?"
    page.goto(desk.link(user="ada", view="recall"))
    enter(page, "Query", query)
    shows(page.locator(".context.standing"), "night flights")
    expect(page.locator("main")).not_to_contain_text("locker nine")
    page.get_by_label("Space").select_option("band")
    page.reload()
    expect(page.get_by_label("Query")).to_have_value(query)
    reply = ada.recall(query, space="band")
    for part, text in {"standing": reply.standing, "recalled": reply.recalled}.items():
        assert page.locator(f".context.{part} pre").text_content() == text
    sizes = reply.standing_tokens, reply.tokens - reply.standing_tokens
    assert 0 < sizes[0] == ada.recall("hi").tokens < reply.tokens
    expect(page.locator("figcaption .hint")).to_have_text(
        [re.compile(f"^{n} tokens") for n in sizes]
    )
    shows(page.locator("main"), "locker nine", f"{reply.tokens} tokens")
    expect(page.locator(".card").first.locator(".bar")).to_have_count(5)
    page.go_back()
    expect(page.get_by_label("Space")).to_have_value("")


def test_a_recall_that_was_cut_short_does_not_say_that_nothing_is_stored(page, desk):
    cut_short = desk.ada.recall("tea").model_dump(mode="json") | {"partial": True}
    page.route("**/v1/recall", lambda route: route.fulfill(json=cut_short))
    page.goto(desk.link(user="ada", view="recall", query="tea"))
    shows(page.locator("main"), "cut this recall short", "no time to search")
    expect(page.locator("main")).not_to_contain_text("Nothing stored")


def test_the_profile_is_seen_as_it_stood_and_filters_survive_back(page, desk, ada):
    page.goto(desk.link(user="ada", view="profile"))
    shows(page.locator(".timeline"), "until 2025-06-01")
    follow(page, "2025-01-01")
    shows(rows(page), "Lives in Leeds.")
    follow(page, "Memories")
    page.get_by_label("kind").select_option("fact")
    page.get_by_label("status").select_option("superseded")
    follow(page, "Sessions")
    page.go_back()
    expect(page.get_by_label("status")).to_have_value("superseded")
    expect(page.locator(".card p")).to_have_text(["Lives in Leeds."])


def test_a_graph_of_200_statements_shows_each_one_clear_of_the_others(page, desk):
    def fact(subject, attribute, value):
        triple = {"subject": subject, "attribute": attribute, "value": value}
        return {"text": " ".join(triple.values()), **triple}

    facts = [fact("user", f"shelf {n}", f"book {n}") for n in range(198)]
    facts += [fact("user", "sister", "Anna"), fact("Anna", "job", "vet")]
    desk.client.remember_many("ada", facts)
    page.goto(desk.link(user="ada", view="graph"))
    shows(page.locator("main"), "2 entities · 200 statements")
    seen = set()
    for number in range(1, 5):
        shows(page.locator(".pager"), f"Page {number}")
        expect(page.locator(".leaf").first).to_be_in_viewport()
        boxes = page.locator(".leaf").evaluate_all("all => all.map(l => l.getBoundingClientRect())")
        assert all(above["bottom"] <= below["top"] for above, below in pairwise(boxes))
        seen.update(page.locator(".leaf > :first-child").all_text_contents())
        if number < 4:
            follow(page, "Next")
    assert len(seen) == 199
    page.get_by_label("Find a relation").fill("sister")
    follow(page, "Go to Anna")
    shows(page.locator(".tree"), "sister of")


# Changing


def test_a_correction_outlasts_a_stray_drag_and_a_reload_and_a_pin_is_shown(page, desk, ada):
    page.goto(desk.link(user="ada", view="profile"))
    follow(page, "Lives in Porto.")
    press(page, "Correct")
    box = page.get_by_label("Corrected text")
    shows(drawer(page), "also taken out of the conversation")
    box.fill("Lives in Braga.")
    box.hover()
    page.mouse.down()
    page.mouse.move(20, 300)
    page.mouse.up()
    expect(box).to_have_value("Lives in Braga.")
    page.reload()
    press(page, "Save")
    press(page, "Pin")
    shows(rows(page), "Lives in Braga.", "pinned")
    assert ada.only("fact", pinned=True).text == "Lives in Braga."


def test_a_fact_that_has_changed_is_ended_or_replaced_and_the_chat_is_kept(page, desk, ada):
    page.goto(desk.link(user="ada", view="profile"))
    follow(page, "Lives in Porto.")
    press(page, "No longer true")
    shows(drawer(page), "Restore", "until")
    assert ada.profile() == []
    press(page, "Restore")
    shows(drawer(page), "No longer true")
    press(page, "Close")
    press(page, "Add an entry")
    enter(page, "Text", "Lives in Braga.")
    expect(rows(page).get_by_role("link")).to_have_text(["Lives in Braga."])
    assert "Big news: I live in Porto now." in [turn.text for turn in ada.stored("turn")]


def test_forgetting_a_fact_says_first_which_one_returns(page, desk, ada):
    page.goto(desk.link(user="ada", view="profile"))
    follow(page, "Lives in Porto.")
    press(page, "Forget")
    shows(question(page).locator("section", has_text="Will hold again"), "Lives in Leeds.")
    assert serious_faults(page) == []
    assert ada.profile() == ["Lives in Porto."]
    press(page, "Forget for good")
    shows(rows(page), "Lives in Leeds.")
    expect(drawer(page)).to_be_hidden()


def test_a_user_is_exported_and_a_turn_a_session_and_the_user_are_erased(page, desk, ada):
    page.goto(desk.link(user="ada", view="privacy"))
    shows(page.locator("main"), "4 turns and 2 distilled memories")
    with page.expect_download() as download:
        press(page, "Export user")
    assert download.value.path().read_text() == ada.everything()

    follow(page, "Sessions")
    follow(page, "move")
    page.get_by_role("button", name="Erase turn").last.click()
    shows(question(page), "This takes 1 turn.", "Enjoy it!")
    press(page, "Erase for good")
    expect(page.locator(".conversation > li")).to_have_count(1)
    press(page, "Erase session")
    shows(question(page), "1 turn and 1 distilled", "Lives in Porto.")
    press(page, "Erase for good")
    expect(rows(page).get_by_role("link")).to_have_text(["hello"])

    follow(page, "Privacy")
    press(page, "Erase user")
    shows(question(page), "2 turns and 1 distilled")
    press(page, "Erase for good")
    shows(page.locator("main"), "No users yet")
    assert ada.stored() == []


def test_a_topic_is_forgotten_less_what_was_unticked_even_after_a_reload(page, desk, model):
    model.says(item("Has been through a divorce.", quote="My divorce is final"))
    desk.ada.hear("My divorce is final, at long last.")
    model.reset()
    for said in ("The divorce lawyer was dear.", "I bought a kayak."):
        desk.ada.hear(said)
    page.goto(desk.link(user="ada", view="privacy"))
    enter(page, "Topic", "divorce")
    page.get_by_label("Forget: The divorce lawyer").uncheck()
    page.get_by_label("Forget: Has been through").uncheck()
    page.reload()
    press(page, "Forget 1 memory")
    shows(question(page), "My divorce is final")
    shows(question(page).locator("section", has_text="Will go too"), "Has been through a divorce.")
    press(page, "Forget for good")
    shows(page.locator("main"), "1 found")
    left = [memory.text for memory in desk.ada.stored()]
    assert left == ["The divorce lawyer was dear.", "I bought a kayak."]


def test_a_key_is_made_once_however_often_it_is_clicked_and_is_revoked(page, desk):
    held = []
    page.goto(desk.link(view="keys"))
    expect(rows(page)).to_have_count(1)
    page.route("**/v1/keys", lambda route: held.append(route))
    page.get_by_label("Name").fill("backend")
    make = page.get_by_role("button", name="Make key")
    make.dblclick()
    expect(make).to_have_attribute("aria-busy", "true")
    make.press("Enter")
    page.wait_for_event("response")  # the next poll of status, so any second request has been sent
    [request] = held
    request.continue_()
    backend = desk.stack.http_with(page.locator(".secret").text_content())
    assert backend.get("/v1/profile", params={"user_id": "ada"}).status_code == 200
    rows(page).filter(has_text="backend").get_by_role("button", name="Revoke").click()
    press(page, "Revoke for good")
    expect(rows(page)).to_have_count(1)
    assert backend.get("/v1/profile", params={"user_id": "ada"}).status_code == 401


def test_extraction_is_saved_and_a_failure_is_said_and_loses_nothing(page, desk):
    page.goto(desk.link(view="extraction"))
    page.get_by_label("Instructions").fill("Skip small talk.")
    press(page, "Add a field")
    page.get_by_label("One value at a time").check()
    enter(page, "Name", "plan?")
    shows(page.get_by_role("alert"), "fields.0.name")
    page.route("**/v1/extraction", lambda route: route.abort(), times=1)
    enter(page, "Name", "plan")
    shows(page.get_by_role("alert"), "cannot be reached")
    press(page, "Save")
    shows(page.get_by_role("status"), "Saved")
    assert desk.client.extraction().model_dump() == {
        "instructions": "Skip small talk.",
        "fields": [{"name": "plan", "description": "", "single": True}],
    }


# Health


def test_a_failing_model_is_told_of_and_so_is_what_a_replay_came_to(page, desk, model):
    model.script = lambda _: Raw(500)
    desk.ada.hear("I play the oboe.")
    page.goto(desk.link())
    shows(page.locator(".notice"), "500")
    follow(page, "See why")
    shows(rows(page), "500")

    may_answer = threading.Event()
    model.script = lambda _: may_answer.wait(60) and Raw(400)
    press(page, "Replay")
    shows(page.get_by_role("status"), "Replayed 1 turn. Not through yet", "500")
    expect(page.get_by_text("Nothing is parked")).to_be_hidden()
    may_answer.set()
    shows(rows(page), "400")
    shows(page.get_by_role("status"), "1 turn is parked again")

    model.reset()
    press(page, "Replay")
    shows(page.locator("main"), "Nothing is waiting or parked now", "Nothing is failing")


def test_a_model_that_hangs_and_a_pause_are_told_of(page, desk, model):
    asked, may_answer = threading.Event(), threading.Event()
    no_credit = Raw(429, {"error": {"code": "insufficient_quota"}})
    model.script = lambda _: asked.set() or (may_answer.wait(60) and no_credit)
    hearing = threading.Thread(target=desk.ada.hear, args=["I play the oboe."])
    hearing.start()
    assert asked.wait(60)
    page.goto(desk.link(view="health"))
    shows(page.locator(".notice"), re.compile("has yet to answer|has not answered"))
    desk.stack.clock.advance(minutes=11)
    page.reload()
    shows(page.locator("main"), "has not answered for 11 min", "backlog has waited 11 min")
    may_answer.set()
    shows(page.locator("main"), "Distilling is paused: ", "credit")
    model.reset()
    hearing.join()


def test_health_claims_nothing_while_the_server_is_out_of_reach(page, desk):
    page.goto(desk.link(view="health"))
    shows(page.locator("main"), "Nothing is failing")
    page.route("**/v1/status", lambda route: route.abort())
    shows(page.get_by_role("alert"), "cannot be reached")
    expect(page.locator("main")).not_to_contain_text("Nothing is failing")


def test_parked_work_is_discarded_after_a_warning(page, desk, model):
    model.script = lambda _: Raw(400)
    desk.ada.hear("I play the oboe.")
    page.goto(desk.link(view="health"))
    press(page, "Discard")
    shows(question(page), "1 turn will stay stored, but not be distilled")
    press(page, "Discard for good")
    shows(page.locator("main"), "Nothing is parked")


# Every view


def test_every_view_passes_axe_fits_a_phone_and_keeps_stored_text_as_text(page, desk, model):
    user = desk.user(MARKUP)
    model.says(
        item(f"Loves {MARKUP}", "loves", MARKUP, quote=MARKUP), item(MARKUP, quote="not said")
    )
    user.hear({"role": "user", "name": MARKUP, "content": f"I love {MARKUP}"}, session=MARKUP)
    user.remember(f"Never say {'x' * 300}.", kind="constraint", space=MARKUP)
    desk.client.create_key(name=MARKUP, user_id="x" * 60)
    own = {"user": user.id, "space": "*", "query": "walrus", "topic": "walrus"}
    places = [
        *({"view": view} for view in ("users", "health", "keys", "extraction")),
        *(own | {"view": view} for view in ("sessions", "recall", "profile", "graph")),
        *(own | {"view": view} for view in ("memories", "privacy")),
        own | {"session": MARKUP},
        own | {"memory": user.only("fact").id},
    ]
    page.goto(desk.link())
    for place in places:
        page.goto(f"{desk.stack.url}/console/#{urlencode(place)}")
        page.wait_for_url(re.compile("tenant="))  # which is added once the view is drawn
        expect(page.locator(".loading, [role=alert]")).to_have_count(0)
        if "user" in place:
            assert page.locator("main").text_content().count(MARKUP) > 1, place
        expect(page.locator("main img")).to_have_count(0)
        for scheme, width in (("dark", 360), ("light", 1280)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 720})
            assert serious_faults(page) == [], (place, scheme)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, place
        page.set_viewport_size({"width": 900, "height": 720})
        assert page.evaluate(TABLES_FIT), place
