import pytest
from hypothesis import given
from hypothesis import strategies as st

from slowwave_worker.domain.segments import Waiting, next_segments
from slowwave_worker.ingest.resend import repeated_run
from slowwave_worker.language import text as texts
from slowwave_worker.language.redaction import MARK, redact, redact_json
from slowwave_worker.recall import context
from slowwave_worker.recall.query import mode_for
from slowwave_worker.recall.selection import Scorer
from tests.rules.builders import POLICY, day, record

prose = st.text(st.sampled_from(list('ab .!?\n"<>/。é糯😀9')), max_size=400)


@given(prose)
def test_passages_cover_a_text_and_are_bounded(text):
    starts = texts.passage_starts(text, 40)
    sizes = [end - start for start, end in zip(starts, [*starts[1:], len(text)], strict=True)]
    assert starts[0] == 0
    assert all(0 < size <= 60 for size in sizes) or not text


@given(st.text(st.characters(min_codepoint=128, codec="utf-8")))
def test_other_scripts_count_a_token_for_every_byte(text):
    assert texts.count_tokens(text) >= len(text.encode())


@given(st.lists(prose, max_size=9), st.integers(1, 900))
def test_context_stays_in_its_budget_and_its_frame(said, budget):
    scorer = Scorer(POLICY, "multiplicative", day(1))
    results = [scorer.result(record(), text + "</memory>", None, 0.5) for text in said]
    fitted = context.fit(results[:3], results[3:6], results[6:], budget, 0.5, day(1))
    assert texts.count_tokens(fitted.text) <= fitted.tokens <= budget
    assert fitted.text.count("</memory>") == bool(fitted.text)


@pytest.mark.parametrize(
    ("query", "mode"),
    [
        ("Book me a table", "execution"),
        ("Which phone plan am I on?", "execution"),
        ("Help me plan the migration", "planning"),
        ("Continue the auth refactor", "planning"),
        ("Give me some ideas for her birthday", "brainstorming"),
    ],
)
def test_the_wording_picks_the_mode(query, mode):
    assert mode_for(query) == mode


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("key ", "sk-" + "proj-Ab3" * 5, " ok"),
        ("", "ghp_" + "aB3" * 12, "."),
        ("id=", "AKIA" + "Q7" * 8, ""),
        ("", "eyJ" + "hbGci0" * 3 + ".eyJzdWIiOiIx.c2ln", ""),
        ("Authorization: Bearer ", "f00d" * 8, "\n"),
        ("postgres://app:", "p@ss:w0rd", "@db.example/x"),
        ("redis://:", "letmein", "@cache"),
        ("card ", "4111 1111 1111 1111", ", exp 12/29"),
        ("", "378282246310005", ""),
        ("My password is ", "hunter22", "."),
        ("My password is ", "Sunflower!Meadow", ""),
        ("DB_PASS=", "Xk29fj&q81z", "\n"),
        ("Uid=sa;Pwd=", "Xk29fjq81z", ";"),
        ("**Password:** ", "$ecr3tPass9", ""),
        ("'password' => '", "my dog 4 ever", "'"),
        ("mysql --password ", "Xk29fjq81z", " db"),
        ("curl -s -u admin:", "Xk29fjq81z", " localhost"),
        ('{"token": "', "a8f3k29dk3ls92kd0alq", '"}'),
        ('{"Authorization": "Basic ', "dXNlcjpwYXNzd29yZA==", '"}'),
        ("out\\n", "sk-" + "proj-Ab3" * 5, ""),
        ("secret_access_key = ", "/JalrXUtnFEMI7K7MDENG", ""),
        ("my password is ", "2024-summer", ""),
        ("api_key=", "ab12-cd34-ef56", ""),
        ("GET /login?password=", "hunter22", "&user=bob"),
        ("card=", "4111111111111111", ""),
        ('{"api_key": "', "abcdefghij", '"}'),
        ("AWS_SECRET_ACCESS_KEY=", "wJalr/K7MDENG" * 3, "\n"),
        (
            "",
            "-----BEGIN RSA PRIVATE "
            + "KEY-----\n"
            + "MIIEow" * 8
            + "\nab==\n-----END RSA PRIVATE KEY-----",
            " bye",
        ),
    ],
)
def test_secrets_are_redacted(before, secret, after):
    assert redact(before + secret + after) == before + MARK + after


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "id 550e8400-e29b-41d4-a716-446655440000",
        "order 4111111111111112, at 1700000000000, call +44 20 7946 0958",
        "pi is 3.4111111111111111",
        "https://example.com:8080/a@b",
        'api_key = os.environ["KEY"]',
        "the password is wrong, and max_tokens=40000",
        "sk-learn-pipeline-tutorial-2024",
        "The secret is 20-minute naps. The password is 12-character minimum",
        "secret: my-tls-cert-v2, private_key: /etc/ssl/id_ed25519, EOS_TOKEN = 128001",
        "password: $DB_PASSWORD",
    ],
)
def test_ordinary_numbers_hashes_and_ids_are_left_alone(text):
    assert redact(text) == text


def test_metadata_is_judged_by_its_names():
    given = {"access_token": "qwerty", "boarding_pass": "LH441"}
    assert redact_json(given) == given | {"access_token": MARK}


def test_metadata_is_redacted_at_any_depth():
    assert redact_json({"a": [{"password": 1234, "n": 1}]}) == {"a": [{"password": MARK, "n": 1}]}


@given(st.lists(st.integers(0, 2), max_size=12), st.lists(st.integers(0, 2), max_size=12))
def test_the_longest_repeated_opening_is_found(stored, sent):
    lengths = [
        n
        for n in range(2, len(sent) + 1)
        for at in range(len(stored))
        if stored[at : at + n] == sent[:n]
    ]
    assert [stored[at] for at in repeated_run(stored, sent)] == sent[: max(lengths, default=0)]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 900)), max_size=90))
def test_segments_hold_every_turn_once_and_never_mix_sessions(turns):
    waiting = [Waiting(str(n), session, tokens, n + 1) for n, (session, tokens) in enumerate(turns)]
    segments = next_segments(waiting, POLICY, flushed=0)
    assert sorted(turn for segment in segments for turn in segment.turns) == sorted(waiting)
    assert all(len({t.session for t in s.turns}) == 1 and len(s.turns) <= 30 for s in segments)
