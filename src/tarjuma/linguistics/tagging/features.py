"""The tagger's features: attributes of each word type, and templates that combine them.

Saved taggers store feature hashes, so a change to either requires a new `tagger.FORMAT_VERSION`.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array, compute_offsets, set_read_only
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.runtime.jit.intrinsics import extend_hash, hash_to_slot
from tarjuma.text.tokenizer import NORMALIZED_LITERAL, NORMALIZED_NUMBER

WINDOW_RADIUS = 2  # tokens on either side
_MAX_AFFIX_LENGTH = 5
_MIN_STEM_LENGTH = 2

# Columns of the attribute matrix. _TRAINING_CLASS is the word's ambiguity class (its set of tags)
# in the training text, and _LEXICON_CLASS that in word lists. _STEM combines the class of its
# longest known prefix with the remaining suffix. _CONSTANT is always 0.
_CONSTANT, _WORD, _SHAPE, _TRAINING_CLASS, _LEXICON_CLASS, _STEM, _LENGTH, _SUFFIX = range(8)
_PREFIX = _SUFFIX + _MAX_AFFIX_LENGTH
_COLUMN_COUNT = _PREFIX + _MAX_AFFIX_LENGTH
_LINE_CASE = _COLUMN_COUNT  # a pseudo-column: the result of `classify_line_case`
_COLUMN_BY_NAME = {
    "word": _WORD, "shape": _SHAPE, "seen": _TRAINING_CLASS, "listed": _LEXICON_CLASS,
    "stem": _STEM, "length": _LENGTH, "case": _LINE_CASE, "bias": _CONSTANT,
    **{f"suffix{length + 1}": _SUFFIX + length for length in range(_MAX_AFFIX_LENGTH)},
    **{f"prefix{length + 1}": _PREFIX + length for length in range(_MAX_AFFIX_LENGTH)},
}  # fmt: skip

# `+` conjoins attributes, and `@` gives a token offset. Each of these templates reads one token.
_UNIGRAM_TEMPLATES = """
    bias word shape seen listed stem length seen+shape word+shape shape+suffix2
    suffix1 suffix2 suffix3 suffix4 suffix5 prefix1 prefix2 prefix3 prefix4 prefix5
    word@-1 seen@-1 listed@-1 suffix2@-1 shape@-1 word@1 seen@1 listed@1 suffix2@1 shape@1
    word@-2 seen@-2 word@2 seen@2
"""
# Each of these reads several tokens.
_CONTEXT_TEMPLATES = """
    word@-1+word word+word@1 seen@-1+word word+seen@1 word@-1+seen seen+word@1
    seen@-1+seen+seen@1 word+seen@1+seen@2 seen@-2+seen@-1+seen
    shape@-1+shape+shape@1 case+shape+seen
"""


def _compile_template(template: str) -> list[tuple[int, int]]:
    terms = [term.partition("@") for term in template.split("+")]
    padding = [(0, _CONSTANT)] * (3 - len(terms))
    return [(int(offset or 0), _COLUMN_BY_NAME[name]) for name, _, offset in terms] + padding


TEMPLATES = set_read_only(
    np.array(list(map(_compile_template, (_UNIGRAM_TEMPLATES + _CONTEXT_TEMPLATES).split())))
)
"""int64[templates, 3 terms, (offset, column)], with the unigram templates first."""
UNIGRAM_TEMPLATE_COUNT = len(_UNIGRAM_TEMPLATES.split())

# Equivalent punctuation maps to one ASCII character, whatever its script or tokenizer.
_VARIANTS = {"“”„": '"', "‘’`": "'", "।۔॥৷": ".", "،": ",", "؛": ";", "؟": "?", "–—": "-"}
_ASCII_PUNCTUATION = {
    variant: replacement for variants, replacement in _VARIANTS.items() for variant in variants
}
_DIGITS_OR_PUNCTUATION = re.compile(rf"\d+|''|[{''.join(_ASCII_PUNCTUATION)}]")
_LOWER, _TITLE, _UPPER, _MIXED, _CASELESS = range(5)


class EncodedWordTypes(NamedTuple):
    """Distinct words, normalized for the tagger."""

    code_points: Array  # uint32, with a line feed after each word
    cases: Array  # uint8[words]: _LOWER to _CASELESS


def _classify_case(text: str) -> int:
    if text.islower():
        return _LOWER
    if text.istitle():
        return _TITLE
    return _UPPER if text.isupper() else _CASELESS if text == text.lower() else _MIXED


def _get_replacement(match: re.Match[str]) -> str:
    return '"' if match[0] == "''" else _ASCII_PUNCTUATION.get(match[0], "0")


def normalize_punctuation_and_digits(text: str) -> str:
    """Return `text` with ASCII punctuation, and with "0" for each run of digits."""
    return _DIGITS_OR_PUNCTUATION.sub(_get_replacement, text)


def encode_word_types(
    surface_forms: Sequence[str], normalized_forms: Sequence[str]
) -> EncodedWordTypes:
    """Encode each normalized form or, for a number or literal, its lowercased surface form."""
    words = [
        (text.lower() if form in (NORMALIZED_NUMBER, NORMALIZED_LITERAL) else form).replace(
            "\n", " "
        )
        + "\n"
        for text, form in zip(surface_forms, normalized_forms, strict=True)
    ]
    utf32 = normalize_punctuation_and_digits("".join(words)).encode("utf-32-le", "surrogatepass")
    return EncodedWordTypes(
        np.frombuffer(utf32, "<u4"), np.fromiter(map(_classify_case, surface_forms), np.uint8)
    )


class HashIndex(NamedTuple):
    """A sorted array of hashes, bucketed for lookup by `find_hash`."""

    hashes: Array  # uint32, sorted
    bucket_offsets: Array  # int32[buckets + 1]; buckets divide the range of uint32 evenly

    @classmethod
    def from_hashes(cls, hashes: Array) -> HashIndex:
        """Index `hashes`, a sorted uint32 array."""
        bucket_count = 2 * len(hashes) + 1
        sizes = np.bincount(hashes.astype(np.int64) * bucket_count >> 32, minlength=bucket_count)
        return cls(set_read_only(hashes), set_read_only(compute_offsets(sizes).astype(np.int32)))


@inlined
def find_hash(table: HashIndex, hash_value: int) -> int:
    """Return the index of `hash_value` in `table.hashes`, or -1."""
    bucket = hash_value * (len(table.bucket_offsets) - 1) >> 32
    for index in range(table.bucket_offsets[bucket], table.bucket_offsets[bucket + 1]):
        if table.hashes[index] == hash_value:
            return index
    return -1


@inlined
def _reduce_to_uint32(digest: int) -> int:
    return hash_to_slot(digest, 0xFFFFFFFF)


class TagDictionary(NamedTuple):
    """The ambiguity classes of known words."""

    words: HashIndex
    classes: Array  # uint16[words, (training class, lexicon class)]: arbitrary ids; 0 for none


@inlined
def _compute_shape(code_points: Array, start: int, end: int, case: int) -> int:
    """Pack a word's character categories, whether it is one character, and `case` (low 3 bits)."""
    categories = 0
    for code_point in code_points[start:end]:
        if code_point == ord("0"):
            categories |= 1
        elif code_point == ord("-"):
            categories |= 2
        elif code_point == ord("."):
            categories |= 4
        elif ord("a") <= code_point <= ord("z"):
            categories |= 8
        elif code_point < 0xC0 or 0x2010 <= code_point < 0x2C00 or code_point >= 0x1F000:
            categories |= 16  # punctuation, symbols and emoji
        else:
            categories |= 32
    return (categories * 2 + (end - start == 1)) * 8 + case + 8


@inlined
def _hash_span(code_points: Array, start: int, end: int) -> int:
    digest = 0
    for index in range(start, end):
        digest = extend_hash(digest, code_points[index])
    return digest


@kernel
def _fill_attributes(
    code_points: Array, cases: Array, dictionary: TagDictionary, attributes: Array
) -> None:
    start = 0
    for word_id in range(len(cases)):
        end = start
        while code_points[end] != ord("\n"):
            end += 1
        row, digest = attributes[word_id], 0
        for index in range(start, end):
            digest = extend_hash(digest, code_points[index])
            length, remaining = index + 1 - start, end - index - 1
            if length <= _MAX_AFFIX_LENGTH:
                row[_PREFIX + length - 1] = digest
                row[_SUFFIX + length - 1] = _hash_span(code_points, end - length, end)
            if remaining and (length < _MIN_STEM_LENGTH or remaining > _MAX_AFFIX_LENGTH):
                continue
            entry = find_hash(dictionary.words, _reduce_to_uint32(digest))
            if entry >= 0:
                training_class = dictionary.classes[entry, 0]
                lexicon_class = dictionary.classes[entry, 1]
                if remaining:
                    stem_class = training_class or lexicon_class
                    row[_STEM] = extend_hash(_hash_span(code_points, index + 1, end), stem_class)
                else:
                    row[_TRAINING_CLASS], row[_LEXICON_CLASS] = training_class, lexicon_class
        row[_WORD] = _reduce_to_uint32(digest)
        row[_SHAPE] = _compute_shape(code_points, start, end, cases[word_id])
        row[_LENGTH] = min(end - start, 12)
        if not row[_TRAINING_CLASS]:  # an unseen word: back off, for its neighbors' templates
            row[_TRAINING_CLASS] = extend_hash(row[_SHAPE], row[_LEXICON_CLASS])
        start = end + 1


def compute_attributes(words: EncodedWordTypes, dictionary: TagDictionary) -> Array:
    """Return int64[words + 1, columns]. The last row, all zeros, pads both ends of a line."""
    attributes = np.zeros((len(words.cases) + 1, _COLUMN_COUNT), np.int64)
    _fill_attributes(words.code_points, words.cases, dictionary, attributes)
    return attributes


def hash_words(words: EncodedWordTypes) -> Array:
    """Return uint32[words]: the key of each of `words` in a `TagDictionary`."""
    empty_dictionary = TagDictionary(
        HashIndex.from_hashes(np.zeros(0, np.uint32)), set_read_only(np.zeros((0, 2), np.uint16))
    )
    return compute_attributes(words, empty_dictionary)[:-1, _WORD].astype(np.uint32)


@inlined
def classify_line_case(attributes: Array, line: Array) -> int:
    """Return 0, 1 or 2 if none, some or most of the form ids in `line` have uppercase letters."""
    capitalized_count = 0
    for form_id in line:
        capitalized_count += _TITLE <= attributes[form_id, _SHAPE] % 8 <= _MIXED
    return (capitalized_count > 0) + (2 * capitalized_count > len(line))


@inlined
def get_form_id(line: Array, position: int, attributes: Array) -> int:
    """Return `line[position]`, or the padding row of `attributes` if that is out of range."""
    return line[position] if 0 <= position < len(line) else len(attributes) - 1


@inlined
def hash_unigram_feature(templates: Array, template_index: int, word_attributes: Array) -> int:
    """Return the hash of a unigram template, given the attribute row of the word that it reads."""
    digest = extend_hash(0, template_index)
    for term in range(3):
        digest = extend_hash(digest, word_attributes[templates[template_index, term, 1]])
    return _reduce_to_uint32(digest)


@inlined
def hash_feature(
    templates: Array, template_index: int, attributes: Array, line: Array, position: int,
    line_case: int,
) -> int:  # fmt: skip
    """Return the hash of any template at `position` in `line`, an array of form ids."""
    digest = extend_hash(0, template_index)
    for term in range(3):
        form_id = get_form_id(line, position + templates[template_index, term, 0], attributes)
        column = templates[template_index, term, 1]
        digest = extend_hash(
            digest, line_case if column == _LINE_CASE else attributes[form_id, column]
        )
    return _reduce_to_uint32(digest)
