"""Rule-based conversion from UPOS to a language-specific tagset: Bangla's (Ummi and Huda 2008)."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tarjuma.linguistics.syntax.chunker import VERB_GROUP
from tarjuma.linguistics.tagging.grammar import get_grammar
from tarjuma.linguistics.tagging.tagsets import (
    ADP,
    ADV,
    AUX,
    NOUN,
    NUM,
    PROPN,
    PUNCT,
    UPOS,
    VERB,
    load_tagsets,
)
from tarjuma.text.language import Language, load_data_table
from tarjuma.text.scripts import has_letters, has_script_letters
from tarjuma.text.tokenizer import get_tokenizer
from tarjuma.text.word_frequencies import load_builtin_frequencies

_MIN_STEM_LENGTH = 2
_MIN_STEM_TO_WORD_RATIO = 0.1  # of their counts
_MAX_HEAD_DISTANCE = 3  # in words, from a name to a head noun that extends it


class ChunkedWord(NamedTuple):
    """A word with its UPOS index and its values from `ShallowParse`."""

    normalized_form: str
    upos: int
    chunk_id: int
    chunk_type: int
    clause_id: int


class DetailedTag(NamedTuple):
    """A word's tag in a detailed tagset."""

    tag: str
    suffix_tag: str = ""
    suffix: str = ""  # the end of the word's normalized form


class DetailedTagset:
    """The conversion rules in `data`, the language's tagset.toml (see docs/language-data.md)."""

    def __init__(self, language: Language, data: Mapping[str, Any]) -> None:
        self._language, self._data = language, data
        self._normalize = normalize = get_tokenizer(language).normalizer.normalize
        self.name: str = data["name"]
        self.compound_tags: dict[str, str] = data["compounds"]  # final word's tag -> other words'
        self.suffixless_tags: list[str] = data["no_suffix"].split()
        self.emphatics: str = data["emphatics"]
        self.punctuation_tags: dict[str, list[str]] = {}
        for punctuation, tag in self._invert_table("marks"):
            self.punctuation_tags.setdefault(punctuation, []).append(tag)
        # A word's entry in "senses" applies only if that tag is compatible with its UPOS.
        self._word_tags, self._sense_tags = (
            dict(self._invert_table(name, True)) for name in ("words", "senses")
        )
        self._verb_suffixes, self._suffixes = (
            sorted(self._invert_table(name), key=lambda entry: -len(entry[0].lstrip("CV")))
            for name in ("verb_endings", "suffixes")
        )
        names = data["names"]
        self.name_tag: str = names["tag"]
        self.title_tag: str = names["title_tag"]
        self.titles = set(map(normalize, names["titles"]))
        self._name_heads = set(map(normalize, names["heads"].split()))
        self._degrees, self._honours = (
            [list(map(normalize, phrase.split())) for phrase in names[category]]
            for category in ("degrees", "honours")
        )
        self._phrases = [
            (list(map(normalize, words.split())), tags.split())
            for words, tags in data["phrases"].items()
        ]
        self._tag_word_cached = functools.lru_cache(1 << 16)(self._tag_word)

    def _invert_table(self, table: str, normalize: bool = False) -> Iterator[tuple[str, str]]:
        """Yield (member, tag) from `table`, which maps tags to space-separated members."""
        for tag, members in self._data[table].items():
            yield from (
                (self._normalize(member) if normalize else member, tag)
                for member in members.split()
            )

    def find_suffixes(self, word: str) -> Iterator[tuple[str, str]]:
        """Yield (suffix, suffix tag) for each suffix of the normalized `word`, longest first."""
        for pattern, tag in self._suffixes:
            suffix = self._normalize(pattern.lstrip("CV"))
            if word.endswith(suffix) and len(word) > len(suffix):
                context = "V" if word[-len(suffix) - 1] in self._data["vowel_signs"] else "C"
                if pattern[0] not in "CV" or pattern[0] == context:
                    yield suffix, tag

    def select_suffix(self, word: str) -> tuple[str, str]:
        """Return the (suffix, suffix tag) of `word` that leaves a listed or the most frequent stem.

        Return ("", "") if no stem is frequent enough.
        """
        get_count = load_builtin_frequencies(self._language).get_count
        best_score, best_match = _MIN_STEM_TO_WORD_RATIO * get_count(word), ("", "")
        for suffix, tag in self.find_suffixes(word):
            stem = word.removesuffix(suffix)
            score = get_count(stem) + (len(suffix) > 1 and not get_count(word)) / 2
            if len(stem) >= _MIN_STEM_LENGTH and (
                stem in self._word_tags or stem in self._name_heads
            ):
                return suffix, tag
            if len(stem) >= _MIN_STEM_LENGTH and score > best_score:
                best_score, best_match = score, (suffix, tag)
        return best_match

    def _tag_word(self, word: str, upos: int) -> DetailedTag:
        """Return the context-independent tag of the normalized `word`."""
        if word in self.punctuation_tags:
            return DetailedTag(self.punctuation_tags[word][0])
        if upos != NUM and has_letters(word) and not has_script_letters(word, self._language):
            return DetailedTag(self._data["foreign"])
        if word in self._word_tags:
            return DetailedTag(self._word_tags[word])
        if upos in load_tagsets()[self.name].get_upos_candidates(self._sense_tags.get(word, "")):
            return DetailedTag(self._sense_tags[word])
        tag = self._data["defaults"][UPOS[upos]]
        suffix, suffix_tag = self.select_suffix(word)
        stem_tag = (
            self._word_tags.get(word.removesuffix(suffix)) if upos not in (VERB, AUX) else None
        )
        if stem_tag and stem_tag not in self.suffixless_tags:
            return DetailedTag(stem_tag, suffix_tag, suffix)
        is_unsplit = word in get_grammar(self._language).upos_by_word or upos in (
            VERB,
            AUX,
            ADP,
            ADV,
        )
        return DetailedTag(tag) if is_unsplit else DetailedTag(tag, suffix_tag, suffix)

    def _tag_verbs(self, words: Sequence[ChunkedWord], tags: list[DetailedTag]) -> None:
        """Retag non-finite verbs by suffix, and the other words of verb groups, in `tags`."""
        verb_follows = False
        for position in reversed(range(len(words))):
            word, (tag, *_) = words[position], tags[position]
            next_word = words[min(position + 1, len(words) - 1)]
            verb_follows &= next_word.clause_id == word.clause_id
            if word.upos in (VERB, AUX):
                non_finite_tags = (
                    verb_tag
                    for suffix, verb_tag in self._verb_suffixes
                    if word.normalized_form.endswith(suffix)
                )
                if tag == self._data["defaults"]["VERB"] and (
                    verb_follows or next_word.upos == ADP
                ):
                    tags[position] = DetailedTag(next(non_finite_tags, tag))
                verb_follows = True
            elif word.chunk_type == VERB_GROUP and not tags[position].suffix:
                tags[position] = DetailedTag(self._data["verb_roots"].get(tag, tag))

    def _tag_names(self, words: Sequence[ChunkedWord], tags: list[DetailedTag]) -> set[int]:
        """Retag titles, honours, degrees and the head nouns of names in `tags`.

        Return the positions of titles and degrees, which never join a compound.
        """
        forms, title_positions = [word.normalized_form for word in words], set()
        for start, form in enumerate(forms):
            if form in self.titles and start + 1 < len(forms):
                tags[start] = DetailedTag(self.title_tag)
                title_positions.add(start)
            for phrase in self._honours:
                if forms[start : start + len(phrase)] == phrase:
                    tags[start : start + len(phrase)] = [DetailedTag(self.name_tag)] * len(phrase)
            for phrase in self._degrees:
                if start and forms[start : start + len(phrase)] == phrase:
                    tags[start : start + len(phrase)] = [DetailedTag(self.title_tag)] * len(phrase)
                    title_positions.update(range(start, start + len(phrase)))
        for start in range(len(words)):
            if tags[start] != DetailedTag(self.name_tag):
                continue
            for end in range(start + 1, min(start + 1 + _MAX_HEAD_DISTANCE, len(words))):
                if forms[end].removesuffix(tags[end].suffix) in self._name_heads:
                    span_tags = tags[start : end + 1]
                    tags[start : end + 1] = [tag._replace(tag=self.name_tag) for tag in span_tags]
                if (
                    tags[end].suffix
                    or end in title_positions
                    or words[end].upos not in (NOUN, PROPN)
                ):
                    break
        return title_positions

    def _tag_conjunctions(self, forms: list[str], tags: list[DetailedTag]) -> None:
        """Retag multiword and correlative conjunctions in `tags`."""
        for phrase, phrase_tags in self._phrases:
            for position in range(len(forms) if phrase[0] in forms else 0):
                if forms[position : position + len(phrase)] == phrase:
                    tags[position : position + len(phrase)] = map(DetailedTag, phrase_tags)
        for tag, pairs in self._data["pairs"].items():
            for first, second in pairs:
                if first in forms and second in forms[(start := forms.index(first)) :]:
                    tags[start] = tags[forms.index(second, start)] = DetailedTag(tag)

    def tag(self, words: Sequence[ChunkedWord]) -> list[DetailedTag]:
        """Return a tag for each of `words`, which are one sentence."""
        tags = [self._tag_word_cached(word.normalized_form, word.upos) for word in words]
        self._tag_verbs(words, tags)
        title_positions = self._tag_names(words, tags)
        for position in range(len(words) - 1):
            tag, suffix_tag, _ = tags[position]
            may_join = (
                tag == self.name_tag or words[position].chunk_id == words[position + 1].chunk_id
            )
            joins_next = (
                may_join
                and tag == tags[position + 1].tag
                and not title_positions & {position, position + 1}
            )
            if joins_next and not suffix_tag and tag in self.compound_tags:
                tags[position] = DetailedTag(self.compound_tags[tag])
        self._tag_conjunctions([word.normalized_form for word in words], tags)
        if len(words) > 2 and words[0].upos == NUM and words[1].upos == PUNCT:
            tags[0] = (
                DetailedTag(self._data["list_marker"])
                if words[1].normalized_form in ".।)"
                else tags[0]
            )
        return tags


@functools.cache
def get_detailed_tagset(language: Language) -> DetailedTagset | None:
    """Return the detailed tagset of `language`, or None if it has no tagset.toml."""
    data = load_data_table(language, "tagset.toml")
    return DetailedTagset(language, data) if data else None
