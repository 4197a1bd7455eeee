"""Turns in other languages are found with the multilingual embedder, and warned of without it."""

import os

import pytest

from slowwave import Client
from slowwave_worker.encoders.embedders import KNOWN_EMBEDDERS
from slowwave_worker.errors import Misconfigured
from slowwave_worker.language.english import is_english
from slowwave_worker.manage.model_checks import check_embedder
from tests.support.stack import running

# Model-written. In each language, the nth question is answered by the nth statement.
STATEMENTS = {
    "de": [
        "Ich bin gegen Erdnüsse allergisch.",
        "Meine Schwester arbeitet als Tierärztin.",
        "Seit März lerne ich Klavier.",
        "Wir fahren im Sommer nach Italien.",
        "Mein Auto steht in der Tiefgarage am Bahnhof.",
        "Die Miete beträgt 900 Euro im Monat.",
    ],
    "es": [
        "Soy alérgica a los cacahuetes.",
        "Mi hermana trabaja de veterinaria.",
        "Desde marzo estoy aprendiendo piano.",
        "Este verano nos vamos a Italia.",
        "Dejé el coche en el aparcamiento de la estación.",
        "El alquiler es de 900 euros al mes.",
    ],
    "zh": [
        "我对花生过敏。",
        "我姐姐是一名兽医。",
        "我从三月开始学钢琴。",
        "我们夏天要去意大利。",
        "我的车停在火车站的地下车库。",
        "房租是每个月900欧元。",
    ],
    "ja": [
        "私はピーナッツアレルギーがあります。",
        "姉は獣医として働いています。",
        "三月からピアノを習っています。",
        "夏にイタリアへ行く予定です。",
        "車は駅の地下駐車場に停めてあります。",
        "家賃は月に900ユーロです。",
    ],
}
QUESTIONS = {
    "en": [
        "What food must I avoid?",
        "What is my sister's job?",
        "Which instrument am I learning?",
        "Where are we going on holiday?",
        "Where did I park?",
        "How much do I pay for my flat?",
    ],
    "de": [
        "Welches Essen muss ich meiden?",
        "Was ist meine Schwester von Beruf?",
        "Welches Instrument lerne ich?",
        "Wohin geht es in den Urlaub?",
        "Wo habe ich geparkt?",
        "Wie viel zahle ich für meine Wohnung?",
    ],
    "es": [
        "¿Qué comida debo evitar?",
        "¿A qué se dedica mi hermana?",
        "¿Qué instrumento estoy aprendiendo?",
        "¿Adónde vamos de vacaciones?",
        "¿Dónde aparqué?",
        "¿Cuánto pago por mi piso?",
    ],
    "zh": [
        "我不能吃什么食物？",
        "我姐姐做什么工作？",
        "我在学什么乐器？",
        "我们去哪里度假？",
        "我把车停在哪儿了？",
        "我的公寓要付多少钱？",
    ],
    "ja": [
        "避けるべき食べ物は何ですか？",
        "姉の仕事は何ですか？",
        "どの楽器を習っていますか？",
        "休暇はどこへ行きますか？",
        "どこに駐車しましたか？",
        "アパートにいくら払っていますか？",
    ],
}


def said(texts):
    return [{"role": "user", "content": text} for text in texts]


@pytest.mark.parametrize("language", QUESTIONS)
def test_a_language_is_told_from_english(language):
    guesses = [is_english(text) for text in QUESTIONS[language] + STATEMENTS.get(language, [])]
    assert (language != "en") not in guesses
    assert guesses.count(None) <= len(guesses) / 4


@pytest.mark.parametrize(
    "text", ["ok", "42", "git rebase --onto main", "We had a café crème with José", "I love 寿司"]
)
def test_terse_or_borrowing_english_is_not_counted_as_foreign(text):
    assert is_english(text) is not False


def test_a_tenant_whose_turns_are_mostly_not_english_is_told_what_to_set(stack):
    services = stack.services
    client = Client(stack.url, stack.client.create_key(tenant="iberia", scopes=["admin"]).secret)

    def is_warned(client):
        return any("SLOWWAVE_EMBEDDER=multilingual" in text for text in client.status().warnings)

    def hear(session, texts):
        client.publish("ana", session, said(texts))
        assert client.flush("ana", timeout_s=60).done

    hear("1", [*STATEMENTS["de"][:3], *STATEMENTS["zh"][:3]])
    assert (is_warned(client), is_warned(stack.client)) == (True, False)
    with pytest.raises(Misconfigured, match=r"iberia.*multilingual"):
        check_embedder(services.settings, services.encoder)
    hear("2", [*QUESTIONS["en"], "I think that is all."])
    assert not is_warned(client)
    client.erase("ana")


@pytest.mark.skipif(
    "MULTILINGUAL_EMBEDDER" not in os.environ,
    reason="set MULTILINGUAL_EMBEDDER to the model's name on the hub, or a folder laid out alike",
)
def test_five_languages_find_each_other(tmp_path, monkeypatch):
    _, file = KNOWN_EMBEDDERS["multilingual"]
    monkeypatch.setitem(
        KNOWN_EMBEDDERS, "multilingual", (os.environ["MULTILINGUAL_EMBEDDER"], file)
    )
    places = []
    with running(tmp_path, SLOWWAVE_EMBEDDER="multilingual") as stack:
        for statements in STATEMENTS.values():
            memory = stack.user()
            for statement in statements:
                memory.publish(statement)
            memory.flush()
            places += [
                memory.recalled(question).index(statement) + 1
                for questions in QUESTIONS.values()
                for question, statement in zip(questions, statements, strict=True)
            ]
        assert not any("English" in warning for warning in stack.client.status().warnings)
    print(f"First for {places.count(1)} of {len(places)} questions; at worst, place {max(places)}")
    assert places.count(1) >= 0.9 * len(places)
    assert max(places) <= 2
