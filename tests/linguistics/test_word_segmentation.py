import random
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, pairwise, product
from math import exp

import numpy as np
import pytest

from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.linguistics.word_segmentation.search import (
    TokenSegmentation,
    find_best_path,
    find_best_segmentations,
)
from tarjuma.linguistics.word_segmentation.segmenter import WordSegmenter
from tarjuma.linguistics.word_segmentation.word_model import (
    CharacterNgramModel,
    OpenVocabularyModel,
    ScoredWord,
    WordBigramModel,
)
from tarjuma.runtime.arrays import Ragged
from tarjuma.runtime.storage import model_file
from tarjuma.smt.lm.kneser_ney import estimate_kneser_ney
from tarjuma.text.encoded_text import encode_lines
from tarjuma.text.language import get_language
from tarjuma.text.tokenizer import TokenKind, get_tokenizer
from tarjuma.text.vocabulary import START_ID, UNKNOWN_ID
from tarjuma.text.word_frequencies import WordFrequencies

EXTRA_LINES = {
    "ur": ["یہ شہر بہت خوبصورت ہے", "وہ بازار سے گھر آیا", "اس کے بعد ہم نے کھانا کھایا"] * 5,
    "bn": ["আমি আজ বাড়ি যাব", "আমরা ভাত খাই"] * 5,
}


def read_training_lines(code):
    lines = (EXAMPLE_DIRECTORY / f"train.{code}").read_text("utf-8").splitlines()
    return lines + EXTRA_LINES.get(code, [])


def encode_corpus(code, lines):
    text = encode_lines(lines, get_language(code))
    vocabulary = text.build_vocabulary()
    return text.form_ids.map_values(text.get_word_ids(vocabulary)), vocabulary


def train_segmenter(code, lines):
    return WordSegmenter.train(get_language(code), *encode_corpus(code, lines))


@pytest.fixture(scope="module")
def models():
    return {code: train_segmenter(code, read_training_lines(code)) for code in ("ur", "bn")}


def segment_line(model, code, line):
    return model.segment(get_tokenizer(get_language(code)).tokenize(line), line)


def format_segmentation(model, code, line):
    return "|".join(token.text for token in segment_line(model, code, line))


@pytest.mark.parametrize(
    ("code", "line", "expected"),
    [
        ("ur", "وہ بازارسےگھرآیا۔", "وہ|بازار|سے|گھر|آیا|۔"),
        ("ur", "اس کےبعدہم نےکھاناکھایا", "اس|کے|بعد|ہم|نے|کھانا|کھایا"),
        ("ur", "وہ بازارْسےگَھرآیا", "وہ|بازارْ|سے|گَھر|آیا"),
        ("ur", "وہ ٹمبکٹوسےگھرآیا", "وہ|ٹمبکٹو|سے|گھر|آیا"),
        ("ur", "وہ Lahoreسےگھرآیا", "وہ|Lahore|سے|گھر|آیا"),
        ("ur", "وہ 4دن بعد آیا", "وہ|4|دن|بعد|آیا"),
        ("ur", "یہ شہر بہت خوبصو رت ہے", "یہ|شہر|بہت|خوبصو رت|ہے"),
        ("ur", "یہ شہر بہت خوبصو\tرت ہے", "یہ|شہر|بہت|خوبصو|رت|ہے"),
        ("bn", "আমিআজবাড়িযাব।", "আমি|আজ|বাড়ি|যাব|।"),
        ("bn", "আমরাভাতখাই", "আমরা|ভাত|খাই"),
        ("ur", "", ""),
    ],
)
def test_omitted_and_inserted_spaces_are_corrected(models, code, line, expected):
    assert format_segmentation(models[code], code, line) == expected


@pytest.mark.parametrize(
    ("code", "template", "names"),
    [
        ("ur", "وہ {} سے گھر آیا", "کوپاکابانا نکاراگوا کارپوریٹ مارادونا کاساندرا پروٹوکول"),
        ("bn", "আমি আজ {} যাব", "নিকারাগুয়া মারাদোনা কাসাব্লাঙ্কা ক্যালিফোর্নিয়ার নাইরোবিতে"),
    ],
)
def test_names_and_their_suffixes_are_not_split(models, code, template, names):
    for line in map(template.format, names.split()):
        assert format_segmentation(models[code], code, line) == line.replace(" ", "|")


@pytest.mark.parametrize("code", ["ur", "bn"])
def test_training_text_is_unchanged(models, code):
    for line in read_training_lines(code):
        assert segment_line(models[code], code, line) == get_tokenizer(get_language(code)).tokenize(
            line
        )


def generate_noisy_lines(code, count):
    rng, lines = random.Random(1), read_training_lines(code)
    noise = [" ", "\u200c", "\u064e", "\u0640", "ﻻ", "ه", "7", "x", "<b>", "\u200f", "\ud800"]
    for _ in range(count):
        letters = [letter for letter in rng.choice(lines) if letter != " " or rng.random() < 0.4]
        for _ in range(rng.randrange(4)):
            letters.insert(rng.randrange(len(letters)), rng.choice(noise))
        yield "".join(letters)


@pytest.mark.parametrize("code", ["ur", "bn"])
def test_output_tokens_have_consistent_forms_and_offsets(models, code):
    tokenizer = get_tokenizer(get_language(code))
    for line in generate_noisy_lines(code, 400):
        input_tokens, tokens = tokenizer.tokenize(line), segment_line(models[code], code, line)
        assert all(line[token.start : token.end] == token.text != "" for token in tokens)
        assert all(left.end <= right.start for left, right in pairwise(tokens))
        before, after = (
            "".join(token.text for token in sequence).replace(" ", "")
            for sequence in (input_tokens, tokens)
        )
        assert before == after
        for token in set(tokens) ^ set(input_tokens):
            assert token.kind is TokenKind.WORD
            assert token.normalized_form == tokenizer.normalizer.normalize(token.text)


def test_segmenter_is_thread_safe(models):
    lines, shared_model = (
        list(generate_noisy_lines("ur", 100)) * 2,
        train_segmenter("ur", read_training_lines("ur")),
    )
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda line: segment_line(shared_model, "ur", line), lines))
    assert results == [segment_line(models["ur"], "ur", line) for line in lines]


def test_long_token_is_split_only_up_to_max_length(models):
    assert len(segment_line(models["ur"], "ur", "بازارسےگھر" * 40)) == 120
    assert len(segment_line(models["ur"], "ur", "بازارسےگھر" * 5000)) == 1


def test_splits_contain_only_vocabulary_words(models):
    (words, log_odds), *other_splits = models["ur"].find_splits("بازارسے")
    assert words == ("بازار", "سے")
    assert log_odds > 0
    assert len(other_splits) <= 1
    assert models["ur"].find_splits("ٹمبکٹوسے") == models["ur"].find_splits("بازار") == []
    assert models["ur"].find_splits("") == []


@pytest.mark.parametrize(
    ("training_line", "expected", "has_arrays"),
    [
        ("وہ گھر سے آیا", "و ہ|گھر|سے|آیا", True),
        ("وہ", "و ہ|گھرسےآیا", True),
        ("12", "و|ہ|گھرسےآیا", False),
        ("", "و|ہ|گھرسےآیا", False),
    ],
    ids=["sentence", "single-word", "digits", "empty"],
)
@pytest.mark.parametrize("code", ["ur", "pnb"])
def test_one_line_corpus_splits_and_joins_its_words(code, training_line, expected, has_arrays):
    model = train_segmenter(code, [training_line])
    assert format_segmentation(model, code, "و ہ گھرسےآیا") == expected
    assert bool(model.to_arrays()) == has_arrays


def test_language_without_spacing_data_is_unchanged():
    model = train_segmenter("en", ["the cat sat on the mat"])
    assert model.to_arrays() == {}
    assert format_segmentation(model, "en", "thecat s at") == "thecat|s|at"
    assert model.find_splits("thecat") == []


def load_segmenter(arrays):
    vocabulary = encode_corpus("ur", read_training_lines("ur"))[1]
    return WordSegmenter.from_arrays(model_file.ArrayStore(arrays), get_language("ur"), vocabulary)


def test_loaded_model_gives_same_segmentation(models, tmp_path):
    with (tmp_path / "model").open("wb") as stream:
        model_file.write_arrays(stream, {}, models["ur"].to_arrays())
    model = load_segmenter(model_file.read_arrays(tmp_path / "model")[1].arrays)
    for line in generate_noisy_lines("ur", 50):
        assert segment_line(model, "ur", line) == segment_line(models["ur"], "ur", line)


@pytest.mark.parametrize(
    ("name", "corrupt"),
    [
        ("pairs.unigrams", lambda array: array[:-1]),
        ("pairs.unigrams", lambda array: array * 0),
        ("pairs.backoffs", lambda array: array * 0),
        ("pairs.seen", lambda array: array * np.nan),
        ("pairs.offsets", lambda array: array[::-1]),
        ("pairs.followers", lambda array: array[1:]),
        ("letters.alphabet", lambda array: array[1:]),
        ("letters.alphabet", lambda array: array + 0x110000),
    ],
)
def test_corrupt_arrays_are_rejected(models, name, corrupt):
    arrays = models["ur"].to_arrays()
    with pytest.raises(model_file.CorruptModelError):
        load_segmenter(arrays | {name: corrupt(arrays[name])})


def generate_random_word(rng, max_length):
    return "".join(rng.choices("abc", k=rng.randint(1, max_length)))


@pytest.fixture(scope="module")
def toy_model():
    """An open-vocabulary model of random text, and the sentences of that text."""
    rng = random.Random(0)
    lines = [" ".join(generate_random_word(rng, 3) for _ in range(6)) for _ in range(30)]
    sentences, vocabulary = encode_corpus("xx", lines)
    bigrams = WordBigramModel.train(sentences, len(vocabulary))
    character_lm = CharacterNgramModel.train(vocabulary.normalized_forms[5:])
    frequencies = WordFrequencies.from_counts({"abca": 3, "a": 9})
    return OpenVocabularyModel(bigrams, character_lm, vocabulary, frequencies), sentences


def score_sequence(model, previous_id, words):
    ids = [previous_id, *(word.id for word in words)]
    return sum(
        word.score + model.score_context(last_id, word)
        for last_id, word in zip(ids, words, strict=False)
    )


def test_bigram_scores_match_kneser_ney_model(toy_model):
    model, sentences = toy_model
    vocabulary_size = len(model.vocabulary)
    reference = estimate_kneser_ney(sentences, vocabulary_size, 2)[0]
    for first, second in product(range(5, vocabulary_size), repeat=2):
        sequences = Ragged.from_rows([[first], [second], [first, second]])
        first_score, second_score, joint_score = reference.score(sequences, False)
        context_score = model.score_context(first, ScoredWord("", second, second_score))
        expected = joint_score - first_score - second_score
        assert exp(context_score) == pytest.approx(exp(expected), rel=1e-4)


def test_beam_search_matches_enumeration(toy_model):
    model, rng = toy_model[0], random.Random(2)
    for _ in range(100):
        text = generate_random_word(rng, 8)
        spans = combinations(range(len(text) + 1), 2)
        words_by_span = {(start, end): model.score_word(text[start:end]) for start, end in spans}
        scores = [
            score_sequence(
                model,
                UNKNOWN_ID,
                [words_by_span[span] for span in pairwise([0, *boundaries, len(text)])],
            )
            for count in range(len(text))
            for boundaries in combinations(range(1, len(text)), count)
        ]
        actual_scores = [
            segmentation.score
            for segmentation in find_best_segmentations(
                model, words_by_span, len(text), beam_size=128
            )
        ]
        assert actual_scores == pytest.approx(sorted(scores, reverse=True))
        assert find_best_segmentations(model, words_by_span, len(text))[0].score == pytest.approx(
            max(scores)
        )


def enumerate_paths(lattice):
    if not lattice:
        yield []
        return
    for segmentation in lattice[0]:
        for rest in enumerate_paths(lattice[segmentation.token_count :]):
            yield [segmentation, *rest]


def test_viterbi_search_matches_enumeration(toy_model):
    model, rng = toy_model[0], random.Random(3)
    next_word = model.score_word("ab")

    def generate_edge(token_count):
        words = tuple(
            model.score_word(generate_random_word(rng, 4)) for _ in range(rng.randint(1, 2))
        )
        return TokenSegmentation(score_sequence(model, UNKNOWN_ID, words), words, token_count)

    def score_path(path):
        words = [word for segmentation in path for word in segmentation.words]
        return score_sequence(model, START_ID, [*words, next_word]) - (len(words) - len(path))

    for _ in range(100):
        lattice = [
            [generate_edge(1), generate_edge(1), generate_edge(min(2, remaining_count))]
            for remaining_count in range(rng.randint(1, 4), 0, -1)
        ]
        expected = max(map(score_path, enumerate_paths(lattice)))
        path = find_best_path(model, lattice, START_ID, next_word, -1.0)
        assert score_path(path) == pytest.approx(expected)
