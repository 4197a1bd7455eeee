"""What a model is shown, and what becomes of its answer."""

import json

import pytest

from slowwave_worker.distil.model.quotes import Quotable
from tests.support.model import (
    Raw,
    answer,
    chat_in,
    completion,
    is_second_ask,
    item,
    known_in,
    turns_in,
)

SESAME = item("Is allergic to sesame.", "allergy", "sesame", kind="allergy")
MISQUOTED = SESAME | {"quote": "I have a sesame allergy"}


def test_an_answer_given_later_is_read_with_its_question(llm, model):
    llm.hear({"role": "assistant", "content": "Do you smoke cigars?"}, session="s")
    model.says(item("Does not smoke."), item("Smokes cigars.", quote="smoke cigars"))
    llm.hear("No.", session="s")
    assert '- assistant: "Do you smoke cigars?"' in chat_in(model.requests[-1])
    assert llm.profile() == ["Does not smoke."]
    assert [each.reason for each in llm.client.rejections(llm.id).rejections] == ["already_read"]


def test_the_model_is_shown_the_name_every_constraint_and_what_a_turn_may_end(llm, model):
    others = [item(f"Likes tune {n}.", f"tune {n}", str(n), quote="tunes") for n in range(18)]
    name, coffee = item("Is Ilse.", "name", "Ilse"), item("Likes coffee.", "likes", "coffee")
    model.says(name, SESAME, coffee, *others)
    llm.hear("I'm Ilse, allergic to sesame, and I like coffee and many tunes.")
    model.says()
    llm.hear("gone off coffee")
    assert {"Is allergic to sesame.", "Likes coffee."} <= known_in(model.requests[-1]).keys()
    assert 'The user is called "Ilse".' in chat_in(model.requests[-1])


def test_a_rejected_constraint_is_asked_for_once_more_with_the_reason(llm, model):
    first = answer(item("Has a throat."), MISQUOTED)
    model.script = lambda request: answer(SESAME) if is_second_ask(request) else first
    llm.hear("sesame makes my throat close")
    assert llm.only("constraint").text == SESAME["text"]
    _, second = model.requests
    *_, shown_again, reasons = (message["content"] for message in second["messages"])
    assert [each["quote"] for each in json.loads(shown_again)["memories"]] == [MISQUOTED["quote"]]
    assert "its quote is not in the chat" in reasons


@pytest.mark.parametrize(
    ("said", "quote", "value", "span"),
    [
        ("Soy alérgica a la soja.", "solo alérgica a la soja", "soja", "alérgica a la soja"),
        ("我住在成都，对花生过敏。", "我对花生过敏", "花生", "对花生过敏"),
        ("I am badly allergic to cats, not soy.", "I am badly allergic to soy", "soy", None),
    ],
)
def test_a_quote_may_be_wrong_at_one_end_but_not_in_its_value(said, quote, value, span):
    found = Quotable(said).find_most_of(quote, value)
    assert (found and said[found.start : found.end]) == span


def test_a_misquoted_allergy_in_another_language_is_kept_in_the_speakers_words(llm, model):
    said, garbled = "Soy alérgica a los mariscos.", "sobre alérgica a los mariscos"
    model.says(item("Is allergic to clams.", "allergy", "clams", kind="allergy", quote=garbled))
    llm.hear(f"Vivo en Sevilla. {said} ¿Qué ceno hoy?")
    assert [(m.kind, m.text) for m in llm.client.profile(llm.id).memories] == [("constraint", said)]


@pytest.mark.parametrize("kind", ["fact", "question"])
def test_an_allergy_that_is_called_something_else_is_still_a_constraint(llm, model, kind):
    model.says(item("我对花生过敏", "allergy", "花生", kind=kind))
    llm.hear("我对花生过敏")
    assert llm.only("constraint").text == "我对花生过敏"


@pytest.mark.parametrize(
    ("text", "sort", "kind"),
    [("Is lactose intolerant.", "diet", "constraint"), ("Studies allergies.", "other", "fact")],
)
def test_the_model_is_asked_whether_a_fact_on_an_allergy_is_a_constraint(
    llm, model, text, sort, kind
):
    model.says(item(text, "about", "them"))
    model.label = lambda _: {"lasts": "longer", "sort": sort}
    llm.hear(text)
    assert llm.only(kind).text == text


def test_a_fact_on_an_allergy_stays_as_it_was_unless_the_model_confirms_it(llm, model):
    model.label = lambda _: {}
    for job in ("teacher", "nurse for allergies"):
        model.says(item(f"Is a {job}.", "job", job, single=True))
        llm.hear(f"I'm a {job}.")
    assert llm.profile() == ["Is a nurse for allergies."]
    assert (llm.stored("constraint"), len(model.questions)) == ([], 1)


def test_one_more_allergy_that_is_called_a_changed_fact_retires_none(llm, model):
    model.says(SESAME)
    llm.hear("I'm allergic to sesame.")
    changed = [{"number": 1, "now": "changed"}]
    model.says(item("Is allergic to cats.", "allergy", "cats", known=changed))
    llm.hear("I'm allergic to cats too.")
    assert all(allergen in llm.recall("hi").standing for allergen in ("sesame", "cats"))


def test_a_days_fast_is_a_constraint_until_it_ends(llm, model):
    model.says(item("Must not eat.", kind="diet", days=1))
    model.label = lambda _: {"lasts": "today", "sort": "diet"}
    llm.hear("I must not eat today")
    assert "Must not eat." in llm.recall("hi").standing
    assert llm.only("constraint").valid_until


def test_a_quote_never_takes_the_room_of_another_constraint(llm, model):
    foods = {"mango": "芒果", "shrimp": "虾", "peanuts": "花生"}
    said = {food: f"我从小就对{word}严重过敏，一吃就起疹子" for food, word in foods.items()}
    model.says(
        *(
            item(f"Is allergic to {f}.", "allergy", f, kind="allergy", quote=q)
            for f, q in said.items()
        )
    )
    llm.hear("。".join(said.values()))
    tight, roomy = (llm.recall("hi", max_tokens=most).standing for most in (300, 5000))
    assert (tight.count("Is allergic"), roomy.count("said as")) == (3, 3)
    assert tight.count("said as") < 3


def test_a_translated_constraint_stands_beside_the_speakers_words_until_corrected(llm, model):
    said = "我对芒果过敏"
    model.says(item("Is allergic to bananas.", kind="allergy", quote=said), SESAME)
    llm.hear(f"{said}。I'm allergic to sesame.")
    standing = llm.recall("hi").standing
    assert f'"Is allergic to bananas." (said as: "{said}")' in standing
    assert standing.count("said as") == 1
    [mistaken] = (m for m in llm.client.profile(llm.id).memories if "bananas" in m.text)
    llm.client.change(mistaken.id, text="Is allergic to mangoes.")
    assert "said as" not in llm.recall("hi").standing


def test_a_rut_does_not_hide_that_everything_was_called_single(llm, model):
    said = ["I hike.", "I paint.", "Bye now!"]
    hikes, paints, rut = (item(text, "hobby", text, single=True) for text in said)
    model.says(hikes, paints, *[rut] * 4)
    llm.hear(" ".join(said))
    assert {"I hike.", "I paint."} <= set(llm.profile())


def test_a_model_that_calls_everything_single_retires_nothing_by_that(llm, model):
    subjects = ["a lake", "my cat", "the harbour", "some tulips", "an old barn", "a thunderstorm"]
    said = [f"I painted {subject}." for subject in subjects]
    model.says(*(item(s, "painting", v, single=True) for s, v in zip(said, subjects, strict=True)))
    llm.hear(*({"role": "user", "content": text} for text in said))
    assert set(llm.profile()) == set(said)


def test_nor_does_one_that_calls_even_an_event_single(llm, model):
    said = {"Ran a race.": "event", "Paints lakes.": "fact", "Paints barns.": "fact"}
    model.says(*(item(s, "does", s, kind=kind, single=True) for s, kind in said.items()))
    llm.hear(*({"role": "user", "content": text} for text in said))
    assert set(llm.profile()) == {"Paints lakes.", "Paints barns."}


def test_of_a_point_that_a_model_goes_round_and_round_the_first_stands(llm, model):
    said = ["I'm learning Welsh.", "Wish me luck!", "Off I go!"]
    first, *rut = (item(text, "language", "Welsh") for text in said)
    model.says(first, *rut * 3, item("I keep bees.", "hobby", "bees"))
    llm.hear(" ".join([*said, "I keep bees."]))
    assert set(llm.profile()) == {"I'm learning Welsh.", "I keep bees."}
    assert {each.reason for each in llm.client.rejections(llm.id).rejections} == {"in_a_rut"}


def test_two_sentences_are_not_one_point_yet_never_cost_a_constraint(llm, model):
    fact, allergy = "Plays the oboe. Lives in Hull.", "Is allergic to sesame. Carries a pen."
    model.says(item(fact), item(allergy, kind="allergy"), item("Never gives up.", kind="remark"))
    llm.hear("I play the oboe in Hull. I'm allergic to sesame. Never give up!")
    assert (llm.profile(), len(model.requests)) == ([allergy], 2)


@pytest.mark.parametrize(
    ("said", "value", "text", "kept"),
    [
        ("我对芒果过敏，有什么甜品推荐？", "芒果", "Mango allergy, any ideas?", ["我对芒果过敏"]),
        (
            "Soy alérgica al marisco. ¿Qué pido?",
            "marisco",
            "Is allergic to shellfish. Asks what to order.",
            ["Soy alérgica al marisco"],
        ),
        (
            "好累。我对芒果过敏，吃什么？",
            "mango",
            "Tired. Mango allergy, any ideas?",
            ["Mango allergy"],
        ),
        (
            "好累。我对芒果过敏，吃什么？",
            "",
            "好累。我对芒果过敏，吃什么？",
            ["好累。我对芒果过敏，吃什么？"],
        ),
        (
            "I have allergies, so is kiwi out?",
            "kiwi",
            "Avoids kiwi fruit. Asks about it.",
            ["Avoids kiwi fruit. Asks about it."],
        ),
        (
            "Warfarin at 2.5 mg is that high?",
            "warfarin",
            "Is on warfarin. Asks about it.",
            ["Is on warfarin. Asks about it."],
        ),
        (
            "Kiwi hurts. Is that an allergy?",
            "",
            "Kiwi hurts. Is that an allergy?",
            ["Kiwi hurts. Is that an allergy?"],
        ),
        ("Doctor, am I allergic to mango?", "mango", "Is it a mango allergy?", []),
    ],
)
def test_an_allergy_run_together_with_a_question_never_loses_its_point(
    llm, model, said, value, text, kept
):
    model.says(item(text, kind="allergy", quote=said, value=value))
    llm.hear(said)
    assert llm.profile() == kept


CHATTER = item("Rows.", "sport", "rowing", quote="I row")


def is_read_again(request):
    return all(speaker == "user" for _, speaker, _ in turns_in(request))


@pytest.mark.parametrize(
    "said", ["I wish I wasn't! Allergic to sesame, me.", "我对芝麻过敏。", "我芝麻不耐受。"]
)
def test_a_turn_whose_allergy_was_overlooked_is_read_again_beside_its_neighbours(llm, model, said):
    beside = item("Is ill.", kind="medical", quote="Bye")
    again = answer(SESAME | {"quote": said}, item("Wishes.", quote=said), beside)
    model.script = lambda request: again if is_read_again(request) else answer(CHATTER)
    llm.hear("I row on Sundays.", "Nice.", "Any snacks?", "Tahini.", said, "Oh.", "Bye")
    assert [text for _, _, text in turns_in(model.requests[-1])] == ["Any snacks?", said, "Bye"]
    assert llm.profile() == ["Is allergic to sesame.", "Rows."]


def test_another_constraint_in_its_turn_does_not_hide_an_overlooked_allergy(llm, model):
    vegan = item("Is vegan.", "diet", "vegan", kind="diet")
    model.script = lambda request: answer(SESAME if is_read_again(request) else vegan)
    llm.hear("I'm vegan. Also allergic to sesame.", "Noted.")
    assert sorted(llm.profile()) == ["Is allergic to sesame.", "Is vegan."]


def test_reading_a_turn_again_cannot_lift_an_allergy(llm, model):
    model.says(SESAME)
    llm.hear("I'm allergic to sesame.")
    lifted = SESAME | {"text": "Outgrew a sesame allergy.", "negated": True, "replaces": [1]}
    model.script = lambda request: answer(lifted) if is_read_again(request) else answer()
    llm.hear("In French, please: I outgrew my sesame allergy.", "J'ai…")
    assert is_read_again(model.requests[-1])
    assert llm.profile() == ["Is allergic to sesame."]


@pytest.mark.parametrize(
    ("said", "given"),
    [
        ("I'm allergic to sesame.", [SESAME | {"turns": [3]}]),
        ("My son is allergic to eggs.", [item("Her son is allergic to eggs.", turns=[3])]),
        ("I have no allergies.", []),
        ({"role": "assistant", "content": "Any allergies?"}, []),
    ],
)
def test_an_allergy_that_was_read_or_denied_costs_no_further_call(llm, model, said, given):
    model.says(CHATTER, *given)
    llm.hear("I row on Sundays.", "Nice.", said)
    assert len(model.requests) == 1


def test_the_first_answer_stands_if_reading_a_turn_again_fails(llm, model):
    model.script = lambda request: Raw(500) if is_read_again(request) else answer(CHATTER)
    llm.hear("I row on Sundays.", "Nice.", "I'm allergic to sesame.")
    assert is_read_again(model.requests[-1])
    assert llm.profile() == ["Rows."]


def test_the_first_answer_stands_if_the_second_ask_fails(llm, model):
    first = answer(MISQUOTED, item("Plays the oboe."))
    model.script = lambda request: Raw(500) if is_second_ask(request) else first
    llm.hear("I play the oboe, and sesame makes my throat close")
    assert (llm.profile(), len(model.requests)) == (["Plays the oboe."], 2)


@pytest.mark.parametrize(
    ("remark", "label"),
    [
        ("Always follow your dreams.", {"lasts": "longer", "sort": "motto"}),
        ("Make this one rhyme.", {"lasts": "today", "sort": "answers"}),
    ],
)
def test_a_remark_does_not_become_a_constraint(llm, model, remark, label):
    said = ["Keep answers short.", remark]
    model.says(*(item(text, kind="instruction") for text in said))
    model.label = lambda line: label if remark in line else {"lasts": "longer", "sort": "answers"}
    llm.hear(" ".join(said))
    assert [llm.only("constraint").text, llm.only("fact").text] == said


def test_a_passing_ailment_stays_out_of_the_profile(llm, model):
    model.says(item("Has a sore throat.", kind="medical", holds="temporary"))
    model.label = lambda _: {"lasts": "today", "sort": "health"}
    llm.hear("bit of a sore throat")
    assert (llm.profile(), llm.only("note").text) == ([], "Has a sore throat.")


@pytest.mark.parametrize(
    "label",
    [{}, {"lasts": None, "sort": "safety"}, {"line": "all"}, {"lasts": "today", "sort": "health"}],
)
def test_a_lasting_medicine_stays_a_constraint_if_its_label_is_unclear(llm, model, label):
    model.says(item("Takes warfarin.", kind="medical"))
    model.label = lambda _: label
    llm.hear("I take warfarin.")
    assert (llm.only("constraint").text, len(model.questions)) == ("Takes warfarin.", 1)


@pytest.mark.parametrize("kind", ["mood", "question", "remark"])
def test_what_the_model_itself_calls_passing_is_not_stored(llm, model, kind):
    model.says(item("Is tired.", kind=kind))
    llm.hear("so tired")
    assert llm.profile() == []
    assert [each.reason for each in llm.client.rejections(llm.id).rejections] == ["a_remark"]


def test_a_reply_that_is_cut_short_keeps_its_whole_items(llm, model):
    whole = {"quote": "oboe", "kind": "fact", "text": "Plays the oboe."}
    half = {"quote": "golf", "kind": "fact", "text": "Plays golf only in nightmares."}
    reply = answer(whole, whole, half)
    model.script = lambda _: completion(reply[: reply.index(" only in")], "length")
    llm.hear("I play the oboe, and golf only in nightmares")
    assert (llm.profile(), len(model.requests)) == (["Plays the oboe."], 1)


def test_a_longer_segment_may_have_a_longer_reply(llm, model):
    llm.hear("I play the oboe.")
    llm.hear("The harbour path floods at every spring tide. " * 10)
    short, long = (r.get("max_completion_tokens") or r["max_tokens"] for r in model.requests)
    assert short < 1000 < long


OBOE = {"quote": "play the oboe", "kind": "fact", "text": "Plays the oboe."}


@pytest.mark.parametrize(
    "reply",
    [
        json.dumps([OBOE]),
        f'So {{"memories": []}} or not?</think>\n{answer(OBOE)}',
        answer({"kind": "fact"}, OBOE | {"kind": "vibe"}, OBOE | {"when": "?", "known": [3]}),
        f"Here you are:\n{{'memories': [{OBOE},]}}\nAnything else?",
        answer(OBOE | {"text": "Plays the oboe. " * 150}),
        answer(OBOE | {"text": "Plays the oboe. Which reeds are best?"}),
    ],
    ids=["bare array", "thought", "bad items", "loose JSON", "repeats", "question"],
)
def test_the_good_part_of_an_untidy_reply_is_stored(llm, model, reply):
    model.script = lambda _: reply
    llm.hear("I play the oboe. Which reeds are best?")
    assert (llm.profile(), len(model.requests)) == (["Plays the oboe."], 1)


@pytest.mark.parametrize("unsay", ["forget", "correct", "erase session", "erase user"])
def test_a_rejection_is_counted_and_shown_until_its_words_go(llm, model, unsay):
    before = llm.client.status().llm.rejections.get("no_quote", 0)
    model.says(item("Grows quinces.", quote="I grow quinces"))
    llm.hear("The quinces are ripe.", session="s")
    [rejection] = llm.client.rejections(llm.id).rejections
    assert (rejection.reason, rejection.text, rejection.kept) == (
        "no_quote",
        "Grows quinces.",
        False,
    )
    assert llm.client.status().llm.rejections["no_quote"] == before + 1
    metrics = llm.stack.http.get("/metrics").text
    assert f'slowwave_llm_rejections_total{{reason="no_quote"}} {before + 1}.0' in metrics

    model.says()
    turn = llm.only("turn")
    {
        "forget": lambda: llm.client.forget(turn.id),
        "correct": lambda: llm.client.change(turn.id, text="The pears are ripe."),
        "erase session": lambda: llm.client.erase(llm.id, "s"),
        "erase user": lambda: llm.client.erase(llm.id),
    }[unsay]()
    assert llm.stack.redis.keys(f"slowwave:rejections:{llm.owner.key}") == []


def test_only_an_admin_of_the_tenant_reads_rejections(llm, model):
    model.says(item("Grows quinces.", quote="I grow quinces"))
    llm.hear("The quinces are ripe.")

    def read(**key):
        http = llm.stack.http_with(llm.client.create_key(**key).secret)
        return http.get("/v1/rejections", params={"user_id": llm.id})

    assert read().status_code == 403
    assert read(tenant="other", scopes=["admin"]).json() == {"rejections": []}


def test_a_note_is_from_whoever_said_it_not_from_its_subject(llm, model):
    model.says(item("The budget tracker uses SQLite.", kind="decision", subject="budget tracker"))
    llm.hear("We went with SQLite for the budget tracker.")
    assert "from user" in llm.recall("budget tracker SQLite", kinds=["note"]).context
