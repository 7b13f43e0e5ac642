"""The training pairs of each direction's transliteration model."""

import functools
from collections import defaultdict
from pathlib import Path

import tarjuma
from tarjuma.linguistics.transliteration.graphones import MAX_WORD_LENGTH, TransliterationPair
from tarjuma.linguistics.transliteration.mining import mine_transliterations
from tarjuma.linguistics.transliteration.rule_based import transliterate_by_rule
from tarjuma.runtime.files import read_lines
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.text.language import get_language
from tarjuma.text.scripts import has_script_letters
from tarjuma.text.tokenizer import get_tokenizer
from weights.frequencies import count_words
from weights.sources import iter_transliteration_files

_MAX_SYNTHETIC_PAIRS = 12_000  # from each of pivoting and rules


@functools.cache
def _normalize_word(word: str, code: str) -> str:
    """Return the normalized `word`, or "" unless it is one token in the script of `code`."""
    word_language = get_language(code)
    tokenizer = get_tokenizer(word_language)
    key = tokenizer.normalizer.resolve(tokenizer.normalizer.normalize(word), len)
    is_valid = (
        len(tokenizer.tokenize(key)) == 1
        and len(key) <= MAX_WORD_LENGTH
        and "'" not in key
        and "." not in key
        and all(has_script_letters(letter, word_language) for letter in key if letter.isalpha())
        and has_script_letters(key, word_language)
    )
    return key if is_valid else ""


def _normalize_pairs(
    pairs: list[TransliterationPair], source: str, target: str
) -> list[TransliterationPair]:
    """Return the distinct normalized `pairs` whose words are both valid."""
    normalized = ((_normalize_word(a, source), _normalize_word(b, target)) for a, b in pairs)
    return list(dict.fromkeys(filter(all, normalized)))


@functools.cache
def _read_datasets(
    data_directory: Path, split: str
) -> dict[tuple[str, str, str], list[TransliterationPair]]:
    """Return the word pairs of `split`, by dataset name, source and target.

    Of Dakshina, only the most frequent romanization of each word is used.
    """
    datasets = defaultdict(list)
    for name, (source, target), pairs in iter_transliteration_files(data_directory, split):
        if name == "dakshina":
            path = data_directory / f"transliteration/dakshina/{source}-{target}.{split}.count"
            counts = map(int, read_lines(path))
            sorted_pairs = sorted(zip(counts, pairs, strict=True), key=lambda entry: entry[0])
            pairs = list({pair[1]: pair for _, pair in sorted_pairs}.values())
        tokenized_pairs = [(a.split(), b.split()) for a, b in pairs]
        word_pairs = [
            pair
            for sides in tokenized_pairs
            if len(sides[0]) == len(sides[1])
            for pair in zip(*sides, strict=True)
        ]
        datasets[name, source, target] = _normalize_pairs(word_pairs, source, target)
        datasets[name, target, source] = [(b, a) for a, b in datasets[name, source, target]]
    return datasets


@functools.cache
def _mine_pairs(
    data_directory: Path, source: str, target: str, executor: Executor
) -> list[TransliterationPair]:
    """Return the transliterations mined from Mann Ki Baat, or else from the Bible."""
    if source > target:
        return [(b, a) for a, b in _mine_pairs(data_directory, target, source, executor)]
    prefixes = [
        path.with_suffix("")
        for path in sorted(data_directory.glob(f"parallel/mann-ki-baat/*/train.{source}"))
        if path.with_suffix(f".{target}").exists()
    ]
    if not prefixes and all(
        (data_directory / f"parallel/bible/train.{code}").exists() for code in (source, target)
    ):
        prefixes = [data_directory / "parallel/bible/train"]
    if not prefixes:
        return []
    alignment = tarjuma.align_words(prefixes, source, target, symmetrize="intersection")
    aligned_pairs = []
    for index, links in enumerate(alignment):
        source_tokens, target_tokens = alignment.tokens(index)
        aligned_pairs += [(source_tokens[i], target_tokens[j]) for i, j in links]
    return mine_transliterations(_normalize_pairs(aligned_pairs, source, target), executor)


def _generate_pivoted_pairs(
    data_directory: Path, source: str, target: str
) -> list[TransliterationPair]:
    """Return the pairs of words that share a romanization."""
    datasets, pairs = _read_datasets(data_directory, "train"), []
    for name in ("wikipedia-names", "dakshina"):
        targets = dict(datasets[name, "en", target])
        sources = datasets[name, "en", source]
        pairs += [(word, targets[latin]) for latin, word in sources if latin in targets]
    return pairs


def _generate_rule_based_pairs(
    data_directory: Path, source: str, target: str
) -> list[TransliterationPair]:
    """Return pairs with one side transliterated by rule, from a script with explicit vowels."""
    source_language, target_language = get_language(source), get_language(target)
    if "en" in (source, target):
        code = target if source == "en" else source
        datasets = _read_datasets(data_directory, "train")
        names = datasets["wikipedia-names", "en", "hi"] if code != "hi" else []
        pairs = [
            (latin, transliterate_by_rule(word, get_language("hi"), get_language(code)))
            for latin, word in names
        ]
        return pairs if source == "en" else [(b, a) for a, b in pairs]
    if target == "ur":
        return []
    counts = count_words(data_directory, target).most_common(_MAX_SYNTHETIC_PAIRS)
    return [
        (transliterate_by_rule(word, target_language, source_language), word) for word, _ in counts
    ]


def collect_training_pairs(
    data_directory: Path, source: str, target: str, executor: Executor
) -> list[TransliterationPair]:
    """Return the training pairs from `source` to `target`, without the words of its test sets.

    Mined pairs, and those of datasets other than Dakshina, are included twice.
    """
    directions = [(source, target), (source.replace("ur", "pnb"), target.replace("ur", "pnb"))]

    def read_pairs(split: str) -> list[TransliterationPair]:
        return [
            pair
            for (name, *codes), dataset in _read_datasets(data_directory, split).items()
            if tuple(codes) in directions and name != "dakshina"
            for pair in dataset
        ]

    pairs = 2 * (read_pairs("train") + _mine_pairs(data_directory, source, target, executor))
    pairs += _read_datasets(data_directory, "train")["dakshina", source, target]
    for generate in (_generate_pivoted_pairs, _generate_rule_based_pairs):
        synthetic_pairs = _normalize_pairs(generate(data_directory, source, target), source, target)
        pairs += synthetic_pairs[:_MAX_SYNTHETIC_PAIRS]
    test_words = {word for pair in read_pairs("test") for word in pair}
    return [pair for pair in pairs if test_words.isdisjoint(pair)]


def select_name_pairs(
    data_directory: Path, source: str, target: str, pairs: list[TransliterationPair]
) -> list[TransliterationPair]:
    """Return the Wikipedia names among `pairs`, the training pairs from `source` to `target`."""
    training_pairs = set(pairs)
    return [
        pair
        for pair in _read_datasets(data_directory, "train")["wikipedia-names", source, target]
        if pair in training_pairs
    ]
