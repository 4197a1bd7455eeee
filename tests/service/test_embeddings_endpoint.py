"""An embeddings endpoint works whatever its limits."""

import numpy as np
import pytest

from slowwave_worker.clients import make_encoder
from slowwave_worker.errors import Unavailable
from tests.support.model import Raw, bag_of_words, embeddings
from tests.support.stack import settings_from

TEXTS = [f"{word}{n} sings." for n in range(50) for word in ("owl", "jay")]


@pytest.fixture
def embed(model):
    settings = settings_from(SLOWWAVE_EMBEDDER="bag-of-words", SLOWWAVE_EMBEDDER_URL=model.url)
    embedder = make_encoder(settings).embedder
    return lambda texts: np.array([embedding.vector for embedding in embedder.embed(texts)])


def expected(texts):
    vectors = np.array([bag_of_words(text) for text in texts])
    return pytest.approx(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), abs=1e-6)


@pytest.mark.parametrize(("status", "most"), [(413, 32), (422, 32), (400, 10)])
def test_the_most_inputs_that_it_takes_is_learnt(model, embed, status, most):
    sizes = []

    def script(texts):
        sizes.append(len(texts))
        return Raw(status) if len(texts) > most else embeddings(texts)

    model.embed = script
    assert embed(TEXTS) == expected(TEXTS)
    sizes.clear()
    assert embed(TEXTS) == expected(TEXTS)
    assert most / 2 < max(sizes) <= most


def test_a_vector_with_no_index_is_the_first(model, embed):
    def script(texts):
        first, *rest = embeddings(texts).body["data"]
        return Raw(200, {"data": [*rest, {"embedding": first["embedding"]}]})

    model.embed = script
    assert embed(TEXTS) == expected(TEXTS)


def test_a_text_too_long_for_the_model_is_embedded_by_its_start(model, embed):
    model.embed = lambda texts: Raw(413) if max(map(len, texts)) > 500 else embeddings(texts)
    long = "heron " * 80 + "stork " * 80
    assert embed([*TEXTS, long, "A wren."]) == expected([*TEXTS, "heron", "A wren."])


@pytest.mark.parametrize("status", [400, 401])
def test_a_bad_key_is_named_and_the_endpoints_words_are_not_repeated(model, embed, status):
    model.embed = lambda texts: Raw(status, {"error": {"message": f"No key for {texts}"}})
    with pytest.raises(Unavailable, match="SLOWWAVE_EMBEDDER_API_KEY") as raised:
        embed(TEXTS)
    assert "owl" not in str(raised.value)
