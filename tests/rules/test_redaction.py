import pytest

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
    ],
)
def test_ordinary_numbers_hashes_and_ids_are_left_alone(text):
    assert redact(text) == text


def test_metadata_is_judged_by_its_names():
    given = {"access_token": "qwerty", "boarding_pass": "LH441"}
    assert redact_json(given) == given | {"access_token": MARK}


def test_metadata_is_redacted_at_any_depth():
    assert redact_json({"a": [{"password": 1234, "n": 1}]}) == {"a": [{"password": MARK, "n": 1}]}
