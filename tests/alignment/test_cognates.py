import numpy as np
import pytest
from rapidfuzz.distance import LCSseq

from tarjuma.alignment.cognates import (
    compute_phonetic_keys,
    compute_phonetic_similarity,
    pack_phonetic_keys,
)
from tarjuma.runtime.arrays import pack_pair_keys


@pytest.mark.parametrize(
    "words",
    [
        "punjab पंजाब پنجاب ਪੰਜਾਬ পাঞ্জাব",
        "station स्टेशन اسٹیشن ਸਟੇਸ਼ਨ স্টেশন",
        "delhi दिल्ली دہلی ਦਿੱਲੀ দিল্লি",
        "façade facade",
    ],
)
def test_phonetic_key_is_independent_of_script(words):
    (key,) = set(compute_phonetic_keys(words.split()))
    assert key


def test_short_and_reserved_words_have_empty_keys():
    assert compute_phonetic_keys(["the", "a number", "।", "में", "road"]) == ["", "", "", "", "rd"]
    assert compute_phonetic_keys([]) == []


def test_phonetic_similarity_matches_rapidfuzz_lcs():
    rng = np.random.default_rng(0)
    words = ["k" + "a".join(rng.choice(list("tmlrs"), rng.integers(1, 12))) for _ in range(60)]
    keys, packed_keys = compute_phonetic_keys(words), pack_phonetic_keys(words)
    source_ids, target_ids = np.indices((60, 60)).reshape(2, -1)
    expected = [
        max(3 * LCSseq.similarity(keys[i], keys[j]) - len(keys[i]) - len(keys[j]), 0)
        for i, j in zip(source_ids, target_ids, strict=True)
    ]
    scores = compute_phonetic_similarity(
        pack_pair_keys(source_ids, target_ids), packed_keys, packed_keys
    )
    assert scores.tolist() == expected
