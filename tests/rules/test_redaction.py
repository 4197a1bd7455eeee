import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.redaction import goes_whole, is_touched
from bench.redaction_corpus import generate, read_forms
from slowwave_worker.language.redaction import MARK, redact, redact_json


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
        "I changed my password and the new one is longer. The backup code is well-tested",
        "The trail can be identified by the cairns. Monthly pass: $100/month",
        "**Update your passwords regularly**: it helps",
    ],
)
def test_ordinary_numbers_hashes_and_ids_are_left_alone(text):
    assert redact(text) == text


def test_metadata_is_judged_by_its_names():
    given = {"access_token": "qwerty", "boarding_pass": "LH441"}
    assert redact_json(given) == given | {"access_token": MARK}


def test_metadata_is_redacted_at_any_depth():
    assert redact_json({"a": [{"password": 1234, "n": 1}]}) == {"a": [{"password": MARK, "n": 1}]}


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("my password for Gmail is {}", "Xk9!mPq2"),
        ("I changed my password to {}.", "Xk9!mPq2"),
        ("pw: {}", "Xk9!mPq2"),
        ("password: {}", "Tiger(2024)!"),
        ("DB_PASSWORD={}", "p@ss,w0rd123"),
        ("DB_PASSWORD={}\nDEBUG=1", ">a9;Xy=</k)"),
        ("secret: generic --from-literal=password={}", "tiger42"),
        ("<password>{}</password>", "sunflower"),
        ("mysql -p{}", "Xk9mPq2z"),
        ("Passwort: {}", "Xk9!mPq2"),
        ("My password expired. The new one is {}.", "Xk9!mPq2"),
        ("otpauth://totp/Acme:jo?secret={}&issuer=Acme", "JBSWY3DPEHPK3PXP"),
        ("mail app password: {}", "qwzx rtbn plmk vcds"),
        ("My backup code is {}.", "8841-2296-1173"),
        ("İİİ password: {} ok", "Xk9!mPq2"),
    ],
)
def test_a_password_goes_whole_however_it_is_told(form, secret):
    assert redact(form.format(secret)) == form.format(MARK)


def test_an_aws_secret_goes_with_its_id():
    assert redact("AKIA" + "Q7" * 8 + "," + "wJ4l/K7MDe" * 4) == f"{MARK},{MARK}"


@pytest.mark.parametrize(
    ("form", "is_card"),
    [
        ("{}", True),
        ("Pay for the order with {}", True),
        ("Add {} to my account", True),
        ("For the order: {} 12/29", True),
        ("Where is order {}?", False),
        ("My card was charged twice for order {}", False),
        ("{} is the tracking number", False),
        ("4111111111111112\n4111111111111113\n{}", False),
    ],
)
def test_the_words_around_a_number_say_whether_it_is_a_card(form, is_card):
    number = "4111111111111111"
    assert redact(form.format(number)) == form.format(MARK if is_card else number)


def test_a_number_in_metadata_is_judged_as_text_is():
    number = 4111111111111111
    given = {"card": number, "order_id": number, "has_password": True}
    assert redact_json(given) == given | {"card": MARK}


def test_keys_that_are_secrets_go_and_their_values_stay():
    given = {"ghp_" + "aB3" * 12: 1, "ghp_" + "cD4" * 12: 2, MARK: 3}
    redacted = redact_json(given)
    assert sorted(redacted.values()) == [1, 2, 3]
    assert "ghp_" not in str(redacted)


def test_a_table_in_metadata_loses_its_secret_column():
    assert redact_json({"file": "user,password\nada,tiger"}) == {
        "file": f"user,password\nada,{MARK}"
    }


def test_a_dump_of_thousands_of_passwords_keeps_none():
    assert redact("password=tiger42\n" * 9000) == f"password={MARK}\n" * 9000


def test_a_long_run_of_capitals_is_judged_without_backtracking():
    # A pattern that tried every way of cutting it into words would not finish.
    text = "password " + "A" * 128
    assert redact(text) == text


def corpus(kind):
    forms = [form for name, forms in read_forms().items() if kind in name for form in forms]
    return list(generate(forms, each=5, seed=7))


def test_98_in_100_pasted_secrets_go_whole():
    secrets = corpus("secrets")
    missed = [item.form for item in secrets if not goes_whole(item)]
    assert len(missed) <= 0.02 * len(secrets), missed


def test_at_most_1_in_1000_ordinary_items_is_touched():
    ordinary = corpus("ordinary")
    touched = [item.form for item in ordinary if is_touched(item)]
    assert len(touched) <= 0.001 * len(ordinary), touched


PIECES = [
    *"password pw token key pin is my card order mysql -p Xk9!mPq2 1234 :// </ İ 密码".split(),
    *" \n\"'`:=,;|@()<>*\\",
    *(": ", " is ", '""', "**", MARK, "4111111111111111", "ghp_" + "aB3" * 12),
]
scraps = st.lists(st.sampled_from(PIECES), max_size=24).map("".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(scraps, scraps)
def test_redacting_twice_changes_nothing_more(name, text):
    once = redact_json({name: text, "text": redact(text)})
    assert redact(redact(text)) == redact(text)
    assert redact_json(once) == once
