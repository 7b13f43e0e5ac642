"""POS taggers, trained on English and Urdu treebanks and on tags projected over word alignments."""

import functools
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from tarjuma import align_words
from tarjuma.linguistics.lexicon import entries
from tarjuma.linguistics.morphology.paradigms import Paradigms
from tarjuma.linguistics.tagging.crf_training import TaggerSettings, train_crf_tagger
from tarjuma.linguistics.tagging.formats import ParsedWord, read_tagged_file
from tarjuma.linguistics.tagging.grammar import get_grammar
from tarjuma.linguistics.tagging.tagger import Tagger
from tarjuma.linguistics.tagging.tagsets import ADJ, ADV, NOUN, NUM, PROPN, PUNCT, SYM, UPOS, VERB
from tarjuma.runtime.arrays import Array
from tarjuma.runtime.files import read_lines
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.text.encoded_text import EncodedText, encode_lines
from tarjuma.text.language import Language, get_language
from tarjuma.text.scripts import has_letters
from tarjuma.text.tokenizer import NORMALIZED_NUMBER, get_tokenizer
from tarjuma.text.word_frequencies import load_builtin_frequencies

# The languages whose tags are projected onto each language, in training order.
_PROJECTION_SOURCES = {"ur": ["en"], "hi": ["ur", "en"], "pa": ["hi", "en"], "bn": ["hi", "en"]}
_SETTINGS = TaggerSettings(rounds=6, max_features=16_000, max_quantized_weight=31)
_VERSE_STRIDE = 4
_ONE_HOT = np.eye(len(UPOS), dtype=bool)
_IS_OPEN_CLASS = _ONE_HOT[[ADJ, ADV, NOUN, NUM, PROPN, VERB]].any(axis=0)
# English capitalizes proper nouns. For other tags, a related language is more reliable.
_ENGLISH_VOTE_WEIGHTS = np.where(_ONE_HOT[PROPN], 1.3, np.where(_IS_OPEN_CLASS, 0.5, 0.1))
_RELATED_VOTE_WEIGHTS = np.where(_ONE_HOT[PROPN], 0.6, 1)
_LEXICON_TAGS = {"noun": NOUN, "name": PROPN, "verb": VERB, "adj": ADJ, "adv": ADV}

type LabeledText = tuple[EncodedText, Array]  # with bool[tokens, UPOS]: each token's allowed tags


@functools.cache
def _build_tag_dictionary(target: Language) -> dict[str, tuple[int, ...]]:
    """Return the open-class tags of the built-in lexicon's lemmas and of their attested forms."""
    paradigms, normalize = Paradigms(target, target), get_tokenizer(target).normalizer.normalize
    tags_by_word: defaultdict[str, set[int]] = defaultdict(set)
    roles, light_verb_complements = get_grammar(target).roles, set()
    for row in entries.iter_rows():
        for text, *inflection in entries.parse_lemmas(row, target.code):
            words = text.split()
            if row["pos"] in _LEXICON_TAGS and " " not in text:
                _, slots, _ = paradigms.generate_forms(normalize(text), *inflection)
                forms = {normalize(form) for spellings in slots.values() for form in spellings}
                for form in (
                    normalize(text),
                    *filter(load_builtin_frequencies(target).get_count, forms),
                ):
                    tags_by_word[form].add(_LEXICON_TAGS[row["pos"]])
            elif row["pos"] == "verb" and "light_verb" in roles.get(normalize(words[-1]), ()):
                light_verb_complements.add(normalize(words[-2]))
    for word in light_verb_complements - set(tags_by_word):
        tags_by_word[word] = {ADJ, NOUN}
    for word, word_roles in roles.items():
        if "light_verb" in word_roles:
            tags_by_word[word].add(VERB)
    return {word: tuple(sorted(tags)) for word, tags in sorted(tags_by_word.items())}


def _train_on_corpora(corpora: list[LabeledText], executor: Executor) -> Tagger:
    text = EncodedText.join([text for text, _ in corpora])
    allowed_tags = np.concatenate([allowed_tags for _, allowed_tags in corpora])
    tag_dictionary = _build_tag_dictionary(text.language)
    return train_crf_tagger(text, UPOS, allowed_tags, _SETTINGS, executor, tag_dictionary)


def _merge_contractions(words: list[ParsedWord]) -> list[ParsedWord]:
    """Rejoin "don't", which the treebank splits and the tokenizer does not."""
    merged_words: list[ParsedWord] = []
    for word in words:
        if merged_words and word.text.lower() in ("n't", "n’t"):
            merged_words[-1] = merged_words[-1]._replace(text=merged_words[-1].text + word.text)
        else:
            merged_words.append(word)
    return merged_words


def _read_treebank(data_directory: Path, name: str, target: Language) -> LabeledText:
    treebank = read_tagged_file(data_directory / "pos" / name / "train.conllu")
    treebank.sentences[::2] = map(_merge_contractions, treebank.sentences[::2])
    text = treebank.encode(target)
    allowed_tags = _ONE_HOT[treebank.to_upos(target).values]
    # The Urdu treebank often gives digits an adjacent token's tag, and tags adjectives as nouns.
    if target.code == "ur":
        tag_dictionary = _build_tag_dictionary(target)
        overrides = np.array([_tag_non_word(key) for key in text.normalized_forms])
        overrides[[tag_dictionary.get(key) == (ADJ,) for key in text.normalized_forms]] = _ONE_HOT[
            ADJ
        ]
        overrides = overrides[text.form_ids.values]
        allowed_tags = np.where(overrides.any(axis=1, keepdims=True), overrides, allowed_tags)
    return text, allowed_tags


def _read_speeches(data_directory: Path, *codes: str) -> list[tuple[str, str]]:
    """Return the Mann Ki Baat pairs of the two `codes`, joined on English if they have none."""
    root = data_directory / "parallel/mann-ki-baat"
    for directory in (root / "-".join(codes), root / "-".join(codes[::-1])):
        if directory.exists():
            sides = (read_lines(directory / f"train.{code}") for code in codes)
            return list(zip(*sides, strict=True))
    sources, targets = (dict(_read_speeches(data_directory, "en", code)) for code in codes)
    return [(line, targets[english]) for english, line in sources.items() if english in targets]


def _read_parallel_text(data_directory: Path, source: str, target: str) -> list[tuple[str, str]]:
    paths = [data_directory / f"parallel/bible/train.{code}" for code in (source, target)]
    verses = zip(*map(read_lines, paths), strict=True) if all(map(Path.exists, paths)) else []
    return _read_speeches(data_directory, source, target) + list(verses)[::_VERSE_STRIDE]


def _project_tags(
    data_directory: Path, target: str, taggers: Mapping[str, Tagger]
) -> tuple[EncodedText, Array]:
    """Return the distinct `target` lines, and float[tokens, UPOS]: the aligned words' votes."""
    votes_by_line: defaultdict[str, list[tuple[int, int, float]]] = defaultdict(list)
    for source in _PROJECTION_SOURCES[target]:
        pairs = _read_parallel_text(data_directory, source, target)
        links = align_words(pairs, source, target, symmetrize="intersection")
        tags = taggers[source].tag(encode_lines((line for line, _ in pairs), get_language(source)))
        weights = _ENGLISH_VOTE_WEIGHTS if source == "en" else _RELATED_VOTE_WEIGHTS
        for index, (_, line) in enumerate(pairs):
            if source == _PROJECTION_SOURCES[target][0] or line in votes_by_line:
                row = tags.get_row(index)
                votes_by_line[line] += [(j, row[i], weights[row[i]]) for i, j in links[index]]
    text = encode_lines(votes_by_line, get_language(target))
    votes = np.zeros((len(text.form_ids.values), len(UPOS)))
    for start, line_votes in zip(
        text.form_ids.offsets.tolist(), votes_by_line.values(), strict=False
    ):
        for position, tag, weight in line_votes:
            votes[start + position, tag] += weight
    # An English verb often corresponds to a noun followed by a light verb.
    roles = get_grammar(text.language).roles
    is_light_verb = np.array(["light_verb" in roles.get(key, ()) for key in text.normalized_forms])
    precedes_light_verb = np.roll(is_light_verb[text.form_ids.values], -1)
    votes[precedes_light_verb & (votes[:, VERB] < 1), VERB] = 0
    if target in taggers:
        votes += _ONE_HOT[taggers[target].tag(text).values]
    return text, votes


def _tag_non_word(key: str) -> Array:
    """Return bool[UPOS]: one tag if `key` is a number, punctuation or a symbol, and else none."""
    if key == NORMALIZED_NUMBER or any(map(str.isdecimal, key)):
        return _ONE_HOT[NUM]
    if has_letters(key):
        return np.zeros(len(UPOS), bool)
    is_punctuation = unicodedata.category(key[0]).startswith("P") and key not in "%&#@"
    return _ONE_HOT[PUNCT if is_punctuation else SYM]


def _apply_constraints(text: EncodedText, votes: Array) -> LabeledText:
    """Turn `votes` into allowed tags by type and token constraints (Täckström et al. 2013).

    A word type allows its dictionary tags, or else its frequently projected tags. If a token has
    votes for any of those, it allows only the ones with the most votes.
    """
    keys, word_ids = np.unique(np.array(text.normalized_forms, object), return_inverse=True)
    word_ids = word_ids[text.form_ids.values]
    totals = np.zeros((len(keys), len(UPOS)))
    np.add.at(totals, word_ids, votes)
    totals *= _IS_OPEN_CLASS | ((totals >= 3) & (totals > 0.6 * totals.sum(axis=1, keepdims=True)))
    is_frequent = totals >= 0.3 * totals.max(axis=1, keepdims=True)
    type_tags = is_frequent & (_IS_OPEN_CLASS | (totals > 0))
    closed_classes = get_grammar(text.language).upos_by_word
    tag_dictionary = _build_tag_dictionary(text.language)
    for word_id, key in enumerate(keys):
        if key in closed_classes:
            type_tags[word_id] = _ONE_HOT[list(closed_classes[key])].any(axis=0)
        elif (non_word_tags := _tag_non_word(key)).any():
            type_tags[word_id] = non_word_tags
        elif key in tag_dictionary:
            keep_mask = ~_ONE_HOT[[NOUN, ADJ, ADV]].any(axis=0) & (totals[word_id] >= 2)
            keep_mask[VERB] &= tag_dictionary[key] != (ADJ, NOUN)
            dictionary_tags = _ONE_HOT[list(tag_dictionary[key])].any(axis=0)
            type_tags[word_id] = type_tags[word_id] & keep_mask | dictionary_tags
    votes = votes * type_tags[word_ids]
    return text, type_tags[word_ids] & (votes == votes.max(axis=1, keepdims=True))


def train_taggers(data_directory: Path, executor: Executor) -> Iterator[tuple[str, Tagger]]:
    """Yield the code and the tagger of each language."""
    treebanks = {
        code: [_read_treebank(data_directory, name, get_language(code))]
        for code, name in [("en", "ud-en-ewt"), ("ur", "ur-unlt")]
    }
    taggers = {code: _train_on_corpora(corpora, executor) for code, corpora in treebanks.items()}
    yield "en", taggers["en"]
    for code in _PROJECTION_SOURCES:
        projected_corpus = _apply_constraints(*_project_tags(data_directory, code, taggers))
        taggers[code] = _train_on_corpora([*treebanks.get(code, []), projected_corpus], executor)
        yield code, taggers[code]
