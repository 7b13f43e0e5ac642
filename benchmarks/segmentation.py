"""Word segmentation: boundary F1, false splits and joins, and speed."""

import random
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from benchmarks.context import Context, measure_seconds, print_table
from tarjuma.linguistics.word_segmentation.segmenter import WordSegmenter
from tarjuma.runtime.files import read_lines
from tarjuma.text.encoded_text import encode_lines
from tarjuma.text.language import Language, get_language
from tarjuma.text.tokenizer import get_tokenizer

# Includes a zero-width non-joiner, which is invisible there and would leak the boundary.
_OPTIONAL_SPACE_PATTERNS = {"ur": "(?<=[اآدڈذرڑزژوؤےۓ])[ \u200c]", "bn": "(?<=[ঀ-ৣ]) (?=[ঀ-ৣ])"}


def _train_segmenter(lines: Sequence[str], source: Language) -> WordSegmenter:
    text = encode_lines(lines, source)
    vocabulary = text.build_vocabulary()
    return WordSegmenter.train(source, text.to_word_ids(vocabulary), vocabulary)


def drop_spaces(lines: Sequence[str], code: str, probability: float) -> list[str]:
    """Delete with `probability` each space of `lines` that is optional in the language `code`."""
    draw, pattern = random.Random(0).random, _OPTIONAL_SPACE_PATTERNS[code]
    return [
        re.sub(pattern, lambda space: "" if draw() < probability else space[0], line)
        for line in lines
    ]


def _find_boundaries(token_lines) -> set[tuple[int, int]]:
    """Return (line index, offset in non-space characters) for each boundary between tokens."""
    return {
        (line_index, offset)
        for line_index, tokens in enumerate(token_lines)
        for offset in accumulate(len(re.sub(r"[\s\u200c]", "", t.text)) for t in tokens[:-1])
    }


def _format_f1(predicted: set, gold: set) -> str:
    return f"{2 * len(predicted & gold) / (len(predicted) + len(gold)):.4f}"


def _evaluate_segmenter(
    segmenter: WordSegmenter, code: str, lines: Sequence[str], drop_probability: float
) -> list[str]:
    tokenize = get_tokenizer(get_language(code)).tokenize
    noisy_lines = drop_spaces(lines, code, drop_probability)
    tokens = list(map(tokenize, noisy_lines))

    def segment_lines():
        return list(map(segmenter.segment, tokens, noisy_lines, strict=True))

    cold, warm = (
        measure_seconds(segment_lines, repeats=1) * 1e6 / sum(map(len, tokens)) for _ in range(2)
    )
    gold, noisy, predicted = map(_find_boundaries, (map(tokenize, lines), tokens, segment_lines()))
    false_splits, false_joins = predicted - noisy - gold, (noisy & gold) - predicted
    return [
        _format_f1(noisy, gold),
        _format_f1(predicted, gold),
        *(f"{1000 * len(errors) / len(gold):.2f}" for errors in (false_splits, false_joins)),
        f"{cold:.1f} ({warm:.1f})",
    ]


def _iter_rows(context: Context) -> Iterator[list[str]]:
    csalt = context.data_directory / "segmentation/ur-csalt"
    flores = context.data_directory / "parallel/flores200"
    urdu = context.get_corpus_directory("ur", "pa")
    bangla = context.get_corpus_directory("bn", "en")
    for code, train_path, test_path, drop_probabilities in (
        ("ur", csalt / "train.txt", csalt / "test.txt", [1]),
        ("ur", urdu / "train.ur", urdu / "test.ur", [0, 0.3]),
        ("ur", urdu / "train.ur", flores / "test.ur", [0, 0.3]),
        ("bn", bangla / "train.bn", flores / "test.bn", [0, 0.3]),
    ):
        for probability in drop_probabilities:
            segmenter = _train_segmenter(read_lines(train_path), get_language(code))
            cells = _evaluate_segmenter(segmenter, code, read_lines(test_path), probability)
            yield [f"{test_path.parent.name}/{test_path.name}", f"{probability:.0%}", *cells]


def run_benchmark(context: Context) -> None:
    header = ["Text", "Optional spaces dropped", "F1 as typed", "F1 repaired"]
    header += ["False splits per 1,000", "False joins per 1,000", "µs a token (cached)"]
    print_table(header, _iter_rows(context))
