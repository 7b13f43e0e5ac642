"""Mining and character models, on a cipher from Greek letters to Cyrillic ones."""

import random

import numpy as np
import pytest

import tarjuma
from tarjuma.linguistics.transliteration.mining import mine_transliterations
from tarjuma.runtime.storage import model_file

CIPHER = dict(zip("αβγδεζικλμνοπρτφ", "абгдезиклмнопртф", strict=True)) | {"ξ": "кс", "ψ": "пс"}


def generate_cipher_pairs(seed, count):
    rng = random.Random(seed)
    words = ("".join(rng.choices([*CIPHER], k=rng.randint(5, 9))) for _ in range(count))
    return [(word, "".join(map(CIPHER.get, word))) for word in words]


def generate_unrelated_pairs(seed, count):
    pairs = generate_cipher_pairs(seed, count + 1)
    return [(pairs[index][0], pairs[index + 1][1]) for index in range(count)]


# Omega has two transliterations, which the context does not predict.
PAIRS = generate_cipher_pairs(0, 400) + [
    (f"{source}ω", target + "оу"[index % 2])
    for index, (source, target) in enumerate(generate_cipher_pairs(1, 80))
]
SOURCES, TARGETS = map(list, zip(*generate_cipher_pairs(2, 40), strict=True))


@pytest.fixture(scope="module")
def transliterator():
    return tarjuma.train_transliterator(PAIRS, "el", "ru", threads=1)


@pytest.fixture
def saved_path(transliterator, tmp_path):
    transliterator.save(tmp_path / "model")
    return tmp_path / "model"


def test_mining_separates_a_cipher_from_random_pairs(executor):
    related = generate_cipher_pairs(0, 300)
    candidates = related + generate_unrelated_pairs(1, 900)
    random.Random(0).shuffle(candidates)
    mined = set(mine_transliterations(candidates, executor))
    assert len(mined & set(related)) > 285 and len(mined - set(related)) < 10


def test_mining_accepts_few_unrelated_pairs(executor):
    assert len(mine_transliterations(generate_unrelated_pairs(0, 1000), executor)) < 10
    assert (
        mine_transliterations(generate_unrelated_pairs(0, 30), executor)
        == mine_transliterations([], executor)
        == []
    )


def test_training_mines_a_script_that_has_no_rules(tmp_path):
    words, rng = generate_cipher_pairs(0, 300) + generate_unrelated_pairs(1, 200), random.Random(0)
    corpus = [tuple(map(" ".join, zip(*rng.sample(words, 3), strict=True))) for _ in range(1000)]
    tarjuma.train(corpus, "el", "ru", tune=False).save(tmp_path / "model")
    explanations = tarjuma.load(tmp_path / "model").explain(SOURCES)
    assert [explanation.translation.lower() for explanation in explanations] == TARGETS
    assert {span.origin for explanation in explanations for span in explanation.spans} == {
        "transliteration"
    }
    assert tarjuma.transliterate(SOURCES, model=tmp_path / "model") == TARGETS
    assert tarjuma.translate(SOURCES, tmp_path / "model", without="transliteration") == SOURCES


def test_model_learns_cipher(transliterator):
    assert tarjuma.transliterate(SOURCES, model=transliterator) == TARGETS


def test_training_tolerates_noisy_pairs():
    model = tarjuma.train_transliterator(PAIRS + generate_unrelated_pairs(5, 40), "el", "ru")
    assert tarjuma.transliterate(SOURCES, model=model) == TARGETS


def test_loaded_model_gives_same_nbest_lists(transliterator, saved_path):
    words = [f"{word}ω" for word in SOURCES]
    nbest_lists = [
        tarjuma.transliterate(words, model=model, nbest=3) for model in (transliterator, saved_path)
    ]
    assert nbest_lists[0] == nbest_lists[1]


def test_model_bytes_are_independent_of_thread_count(saved_path, tmp_path):
    tarjuma.train_transliterator(PAIRS, "el", "ru", threads=3).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved_path.read_bytes()


def test_nbest_lists_are_distinct_and_ordered(transliterator):
    candidates = tarjuma.transliterate("καλω μετρω", model=transliterator, nbest=4)
    scores = [candidate.score for candidate in candidates]
    assert {candidate.text for candidate in candidates} == {
        f"кал{a} метр{b}" for a in "оу" for b in "оу"
    }
    assert scores == sorted(scores, reverse=True) and np.exp(scores).sum() < 1.001
    assert candidates[0].text == tarjuma.transliterate("καλω μετρω", model=transliterator)


@pytest.mark.parametrize("word", ["метро", "метру"])
def test_word_list_disambiguates_spellings(word, tmp_path):
    (tmp_path / "words").write_text(f"{word.title()}, {word}.\n" * 20, encoding="utf-8")
    model = tarjuma.train_transliterator(PAIRS, "el", "ru", words=tmp_path / "words")
    model.save(tmp_path / "model")
    assert tarjuma.transliterate("μετρω", model=tmp_path / "model") == word


def test_unsupported_words_are_copied(transliterator):
    text = f"θ tea {'α' * 61} 12"
    assert tarjuma.transliterate(text, model=transliterator) == text


def test_multiword_rows_are_split_or_reported(caplog):
    rows = [
        tuple(map(" ".join, zip(*PAIRS[index : index + 2], strict=True)))
        for index in range(0, 400, 2)
    ]
    model = tarjuma.train_transliterator([("αβ γδ", "абгд"), *rows], "el", "ru")
    assert tarjuma.transliterate(SOURCES, model=model) == TARGETS
    assert "differ in their number of words" in caplog.text


@pytest.mark.parametrize(
    "pairs",
    [[], [("", "")], [("α β", "а")], [("α", "абвгдежз")]],
)
def test_training_without_usable_pairs_raises_error(pairs):
    with pytest.raises(tarjuma.TarjumaError):
        tarjuma.train_transliterator(pairs, "el", "ru")


def test_training_rejects_unrelated_pairs():
    with pytest.raises(tarjuma.TarjumaError, match="few or none that look like"):
        tarjuma.train_transliterator(generate_unrelated_pairs(0, 500), "el", "ru")


def test_corrupt_model_file_raises_error(saved_path, tmp_path):
    content = saved_path.read_bytes()
    corrupt_copies = [b"", b"plain text\n", content[:100], content[:-1]]
    for offset in random.Random(0).sample(range(len(content)), 30):
        corrupt_copies.append(
            content[:offset] + bytes([content[offset] ^ 0x11]) + content[offset + 1 :]
        )
    for index, corrupt_copy in enumerate(corrupt_copies):
        (tmp_path / str(index)).write_bytes(corrupt_copy)
        with pytest.raises(tarjuma.TarjumaError, match="damaged or is not a tarjuma model"):
            tarjuma.transliterate("αβ", model=tmp_path / str(index))


@pytest.mark.parametrize(
    ("name", "corrupt"),
    [
        ("model.letters", lambda array: array[::-1]),
        ("model.letters", lambda array: array + 0x110000),
        ("model.chunks", lambda array: array[:-1]),
        ("model.chunks", lambda array: array + 0x110000),
        ("model.input_weights", lambda array: array[:-1]),
        ("model.unit_weights", lambda array: array[:, :3]),
        ("model.ngrams.words", lambda array: array + 1000),
        ("model.ngrams.length_starts", lambda array: array[:0]),
        ("words.counts", lambda array: np.ones(3, array.dtype)),
    ],
)
def test_arrays_are_validated_before_kernels_use_them(saved_path, tmp_path, name, corrupt):
    metadata, store = model_file.read_arrays(saved_path)
    with (tmp_path / "changed").open("wb") as stream:
        model_file.write_arrays(
            stream, metadata, {**store.arrays, name: corrupt(store.arrays[name])}
        )
    with pytest.raises(tarjuma.TarjumaError, match="damaged"):
        tarjuma.transliterate(SOURCES, model=tmp_path / "changed")


def test_model_rejects_other_task_or_direction(saved_path):
    with pytest.raises(tarjuma.TarjumaError, match="only transliterates"):
        tarjuma.load(saved_path)
    with pytest.raises(tarjuma.TarjumaError, match="for el to ru"):
        tarjuma.transliterate("αβ", "ru", "el", model=saved_path)
