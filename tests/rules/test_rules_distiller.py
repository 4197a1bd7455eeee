import pytest

from slowwave_worker.distil.rules.distiller import statements_in
from slowwave_worker.distil.rules.phrasings import PHRASINGS
from tests.rules.builders import record


def read(text):
    claims = statements_in(record("turn", text, role="user"))
    return [
        (c.type if c.kind == "note" else c.kind, "not " * c.negated + (c.attribute or ""), c.value)
        for c in claims
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I’m allergic to sesame.", ("constraint", "allergic to", "sesame")),
        ("I have a severe kiwi allergy", ("constraint", "allergic to", "kiwi")),
        ("I'm vegetarian, can you suggest a place?", ("constraint", "diet", "vegetarian")),
        ("I'm no longer vegan.", ("fact", "not diet", "vegan")),
        ("Never book me on night flights.", ("constraint", "", "Never book me on night flights")),
        ("btw i live in lisbon", ("fact", "lives in", "lisbon")),
        ("I moved to Ghent last month!", ("fact", "lives in", "Ghent")),
        ("My niece is called Odalys", ("fact", "niece", "Odalys")),
        ("I don't like liquorice any more.", ("preference", "not likes", "liquorice")),
        ("I prefer tabs over spaces.", ("preference", "likes", "tabs")),
        ("We chose Postgres for billing because of ACID.", ("decision", "billing", "Postgres")),
        ("We moved billing to MySQL", ("decision", "billing", "MySQL")),
        ("We discovered that the cache leaks.", ("finding", "", "the cache leaks")),
        ("The outage was caused by DNS.", ("fix", "", "The outage was caused by DNS")),
        ("I'm allergic to prawns, is pad thai ok?", ("constraint", "allergic to", "prawns")),
        (
            "The error message:\nx is undefined\nAlso, I'm diabetic.",
            ("constraint", "health", "diabetic"),
        ),
        ("I live in Portland, Maine.", ("fact", "lives in", "Portland, Maine")),
        ("im vegetarian btw", ("constraint", "diet", "vegetarian")),
        ("I'm diabetic (type 1)", ("constraint", "health", "diabetic")),
        ("cant have dairy, lactose intolerant", ("constraint", "not can have", "dairy")),
        ("severely allergic to herring fyi", ("constraint", "allergic to", "herring")),
        ("ive got asthma tho", ("constraint", "health", "asthma")),
        ("I have a gecko called Pim", ("fact", "gecko", "Pim")),
        ("my ferret is called Moss", ("fact", "ferret", "Moss")),
        ("im a piano tuner", ("fact", "is a", "piano tuner")),
        ("I'm not allergic to eggs", ("fact", "not allergic to", "eggs")),
        ("turns out im not allergic to peanuts after all", ("fact", "not allergic to", "peanuts")),
        ("My current favourite poet is Basho.", ("preference", "favourite poet", "Basho")),
        ("I moved to the Netherlands last year", ("fact", "lives in", "Netherlands")),
        ("We moved to Porto last month!", ("fact", "lives in", "Porto")),
        ("we've just relocated to Stowe, Vermont", ("fact", "lives in", "Stowe, Vermont")),
        ("I specialise in tax law.", ("expertise", "", "tax law")),
    ],
)
def test_plain_statements_are_read(text, expected):
    assert read(text) == [expected]


@pytest.mark.parametrize("rule", PHRASINGS, ids=lambda rule: rule.example)
def test_each_phrasing_reads_its_example(rule):
    [(kind, *_)] = read(rule.example)
    assert kind in (rule.kind, rule.type)
    assert rule.pattern.match(rule.example)


def test_each_clause_is_its_own_statement():
    assert read("I live in Oslo and work at Fjordlab.") == [
        ("fact", "lives in", "Oslo"),
        ("fact", "works at", "Fjordlab"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "My landlord wrote: 'I'm diabetic and I retire in June.' How do I reply?",
        'She said "Hello. I live in Rome. Come over."',
        "Translate this:\nI live in Paris. I love cheese.",
        "Proofread my text for the 10:30 call: Hello. I live in Paris.",
        "Summarize this bio from https://example.org/bio\nI live in Paris.",
        "Here's the email that my client sent at 9:15. \r\n\r\nHi Sam, I live in Boston.",
        "Could you improve my character's bio?\nI live in Paris. I am allergic to garlic.",
        'Proofread this: "I am home," said Tom. I live in Paris.',
        "Tom texted at 10:30 - I moved to Berlin.",
        "I'm not allergic to eggs any more. Just kidding.",
        "I'm not allergic to eggs. Haha just kidding, I totally am.",
        "I'm not allergic to eggs. jk",
        "I'm not allergic to eggs jk",
        "Pretend to be a pirate. I live in Tortuga.",
        "If I live in Spain, I love tapas, right?",
        "My sister thinks I hate jazz.",
        "Do I like jazz?",
        "```\nI live in Rome.\n```",
        "I love it!",
        "I like your second version.",
        "I used to live in Rome.",
        "I moved to Python 3.12.",
        "I keep getting errors.",
        "Never use recursion in this function.",
        "I'm in a hurry.",
        "Call me Monday.",
        "My email is broken again",
        "We moved to Slack.",
        "we moved to Stripe last year",
        "I moved to Stripe.",
        "I moved to Monzo last week",
        "I moved to the Payments team.",
        "I moved to the Berlin office",
        "I'm allergic to mondays",
        "I have a class called Parser",
        "I can't have two meetings at once",
        "I'm a bit slower",
        "Hi, I'm from Accounting.",
        "We moved billing to Friday's agenda.",
        "I have a diabetic cat",
        "I have a blind date tomorrow",
        "Always answer in JSON for this task",
        "Here's what my landlord sent me\n\nI'm diabetic.",
        "from my coworker on slack: I'm allergic to cats",
        "Translate to French - I am allergic to peanuts",
        "My sister goes, I'm pregnant, and I nearly dropped the phone",
        "Ogni giovedì faccio ceramica a Lecce.",
    ],
)
def test_anything_doubtful_is_skipped(text):
    assert read(text) == []


@pytest.mark.parametrize(
    "request_",
    ["Draft a menu for 12:30.", "Check https://example.org/menu.", "Check localhost:80."],
)
def test_the_colon_of_a_time_or_a_link_opens_no_pasted_text(request_):
    assert read(f"{request_} I'm allergic to eggs.") == read("I'm allergic to eggs.") != []


@pytest.mark.parametrize(
    "text",
    [
        "Check this menu https://example.org/menu\nI'm allergic to eggs",
        "I'm allergic to eggs, so check this message\n",
        "quick q before i order: im allergic to eggs, is pad thai ok?",
        "Since I'm allergic to eggs, what can I use instead?",
        "I'm allergic to eggs. No joking, it's bad.",
        "I'm allergic to eggs. JK Simmons is too.",
        "I'm allergic to eggs. Joking about it upsets me.",
        "Sorry for this long message.\nI'm allergic to eggs.",
        "I check my email every morning.\nI'm allergic to eggs.",
        "Sorry I never replied - I'm allergic to eggs.",
        'My boss said: "I need it today". I am allergic to eggs.',
        "I'm allergic to kiwi. Just kidding, I'm allergic to eggs.",
    ],
)
def test_a_statement_in_earnest_is_read_whatever_is_around_it(text):
    assert read(text) == [("constraint", "allergic to", "eggs")]
