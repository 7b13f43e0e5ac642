"""A synthetic corpus in Latin and Devanagari script, with unbounded word and phrase vocabularies.

Sentences are sequences of collocations. Both collocations and their words follow Zipf's law with
no maximum rank. The target side inflects, deletes, inserts and reorders words. The corpus is for
measuring time and memory, not quality.
"""

from itertools import pairwise
from pathlib import Path

import numpy as np

from tarjuma.runtime.arrays import Array, compute_offsets, concatenate_ranges

SOURCE, TARGET = "en", "hi"
_PAIRS_PER_BLOCK = 10_000
_SYLLABLES = {
    SOURCE: [onset + vowel for onset in "tnrsldmpkbgvhjfw" for vowel in "aeiou"],
    TARGET: [onset + vowel for onset in "करनसमतलपहदबगवजयचशट" for vowel in ["", *"ािीुेो"]],
}
_SUFFIXES, _PARTICLE_COUNT = ["", "ं", "एं"], 12


def _hash_to_uniform(integers: Array, salt: int) -> Array:
    """Map each of `integers` to a fixed pseudo-random float in [0, 1) (SplitMix64)."""
    hashes = integers.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(salt << 40)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        hashes = (hashes ^ hashes >> np.uint64(shift)) * np.uint64(factor)
    return (hashes >> np.uint64(11)) / 2.0**53


def _sample_zipf(uniform: Array, head_size: int, head_mass: float, tail_exponent: float) -> Array:
    """Map `uniform` to ranks by inverse transform sampling.

    Frequency falls as 1/rank up to `head_size`, and then with exponent 1 + `tail_exponent`.
    """
    head = 2 * (head_size / 2) ** (uniform / head_mass) - 2
    tail = head_size * np.maximum((1 - uniform) / (1 - head_mass), 1e-9) ** (-1 / tail_exponent)
    return np.minimum(np.where(uniform < head_mass, head, tail), 2**40).astype(np.int64)


def _format_word(rank: int, language: str) -> str:
    """Write `rank` as a numeral whose digits are the syllables of `language`."""
    syllables, word = _SYLLABLES[language], ""
    while True:
        rank, digit = divmod(rank, len(syllables))
        word += syllables[digit]
        if not rank:
            return word


def _format_lines(
    word_ids: Array, suffix_ids: Array, sentence_indices: Array, language: str, full_stop: str
) -> str:
    """Return one line per sentence. The arrays have one element per token."""
    forms, form_indices = np.unique(word_ids * len(_SUFFIXES) + suffix_ids, return_inverse=True)
    analyses = (divmod(form, len(_SUFFIXES)) for form in forms.tolist())
    texts = np.array(
        [_format_word(word, language) + _SUFFIXES[suffix] for word, suffix in analyses], object
    )
    tokens = texts[form_indices].tolist()
    offsets = compute_offsets(np.bincount(sentence_indices)).tolist()
    lines = (" ".join(tokens[start:end]) for start, end in pairwise(offsets))
    return "".join(f"{line.capitalize()}{full_stop}\n" for line in lines)


def _generate_block(pair_count: int, rng: np.random.Generator) -> tuple[str, str]:
    """Return the source and target text of `pair_count` sentence pairs."""
    phrase_counts = 1 + rng.negative_binomial(4, 0.33, pair_count)
    phrase_sentences = np.repeat(np.arange(pair_count), phrase_counts)
    phrase_ids = _sample_zipf(rng.random(len(phrase_sentences)), 50_000, 0.6, 0.25)
    lengths = 1 + (3.6 * _hash_to_uniform(phrase_ids, 1) ** 1.8).astype(np.int64)
    phrase_indices = np.repeat(np.arange(len(phrase_sentences)), lengths)
    slot_ids = concatenate_ranges(
        phrase_ids * 4, lengths
    )  # identifies a collocation and a position in it
    word_ids = _sample_zipf(_hash_to_uniform(slot_ids, 2), 4000, 0.91, 0.8)
    sentence_indices = phrase_sentences[phrase_indices]

    def draw_uniform(salt: int) -> Array:
        """Return a float per token: determined by its slot, or with probability 0.2 random."""
        noise = rng.random(len(slot_ids))
        return np.where(rng.random(len(slot_ids)) < 0.2, noise, _hash_to_uniform(slot_ids, salt))

    second_senses = word_ids + 1 + (word_ids * _hash_to_uniform(word_ids, 4)).astype(int)
    target_ids = np.where(draw_uniform(3) < 0.8, word_ids, second_senses)
    suffixes = np.where(word_ids > 50, (len(_SUFFIXES) * draw_uniform(5) ** 4).astype(np.int64), 0)
    sort_keys = phrase_indices + 3 * (draw_uniform(6) < 0.12) + 0.9 * draw_uniform(7)
    is_sentence_start = np.diff(sentence_indices, prepend=-1) > 0
    is_translated = (word_ids > 30) | (draw_uniform(8) > 0.25) | is_sentence_start
    has_particle = draw_uniform(9) < 0.2
    particle_ids = (_PARTICLE_COUNT * draw_uniform(10) ** 2).astype(np.int64)
    *target_columns, sort_keys = (
        np.append(word_column[is_translated], particle_column[has_particle])
        for word_column, particle_column in (
            (target_ids, particle_ids),
            (suffixes, 0 * suffixes),
            (sentence_indices, sentence_indices),
            (sort_keys, sort_keys + 1e-9),
        )
    )
    order = np.lexsort((sort_keys, target_columns[2]))
    return (
        _format_lines(word_ids, 0 * word_ids, sentence_indices, SOURCE, "."),
        _format_lines(*(column[order] for column in target_columns), TARGET, "।"),
    )


def write_corpus(prefix: Path, pair_count: int, seed: int = 0) -> Path:
    """Write `prefix`.en and `prefix`.hi, and return `prefix`. All seeds share the two languages."""
    rng = np.random.default_rng(seed)
    with (
        Path(f"{prefix}.{SOURCE}").open("w", encoding="utf-8") as source_file,
        Path(f"{prefix}.{TARGET}").open("w", encoding="utf-8") as target_file,
    ):
        for start in range(0, pair_count, _PAIRS_PER_BLOCK):
            source, target = _generate_block(min(_PAIRS_PER_BLOCK, pair_count - start), rng)
            source_file.write(source)
            target_file.write(target)
    return prefix
