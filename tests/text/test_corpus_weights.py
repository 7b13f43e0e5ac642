from dataclasses import replace

import numpy as np
import pytest

from tarjuma.text.encoded_text import encode_lines
from tarjuma.text.language import get_language
from tarjuma.text.truecaser import train_truecaser


@pytest.mark.parametrize(
    ("weight", "expected_first_word", "expected_spelling", "expected_zero"),
    [(1, "hear", "LORD", "०"), (0.01, "ask", "Lord", "0")],
)
def test_vocabulary_and_truecaser_use_line_weights(
    weight, expected_first_word, expected_spelling, expected_zero
):
    text = encode_lines(["ask ask Lord 5", *["hear hear LORD ५"] * 9], get_language("en"))
    text = replace(text, line_weights=np.array([1, *[weight] * 9], np.float32))
    vocabulary = text.build_vocabulary()
    truecaser = train_truecaser(text, vocabulary)
    assert min(("ask", "hear"), key=vocabulary.get_id) == expected_first_word
    assert truecaser.spellings[vocabulary.get_id("lord")] == expected_spelling
    assert truecaser.zero == expected_zero
