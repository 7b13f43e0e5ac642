"""Validates the tags of a tagged file against a tagset and its rules."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache, partial
from itertools import zip_longest
from typing import NamedTuple

from tarjuma.linguistics.syntax.detailed_tagset import DetailedTagset, get_detailed_tagset
from tarjuma.linguistics.tagging.formats import ParsedWord, TaggedText
from tarjuma.linguistics.tagging.tagsets import Tagset
from tarjuma.text.language import Language
from tarjuma.text.tokenizer import get_tokenizer


class TagDiagnostic(NamedTuple):
    """One validation error in a tagged file."""

    line: int  # 1-based
    message: str


def _check_tag(tagset: Tagset, tag: str, suffix_tag: str) -> str:
    """Return an error message, or "" if `tag` and `suffix_tag` belong to `tagset`."""
    if not tag:
        return "it has no tag"
    if not tagset.has_tag(tag):
        suggestions = get_close_matches(tag.upper(), list(tagset.upos_by_tag), 1)
        return f"{tagset.name} has no such tag" + "".join(
            f"; is it {suggestion}?" for suggestion in suggestions
        )
    if tag != tag.upper():
        return f"write the tag as {tag.upper()}"
    if not set(suffix_tag.split("+")) <= {"", *tagset.suffix_tags}:
        return f"{tagset.name} has no suffix tag {suffix_tag}"
    return ""


def _check_rules(
    normalized_form: str, word: ParsedWord, next_tag: str, rules: DetailedTagset
) -> str:
    """Return an error message, or "" if `word`, followed by `next_tag`, satisfies `rules`."""
    if normalized_form in rules.punctuation_tags:
        allowed_tags = rules.punctuation_tags[normalized_form]
        is_inside_name = word.tag == rules.compound_tags[rules.name_tag]
        is_valid = word.tag in allowed_tags or is_inside_name
        return "" if is_valid else f"this punctuation mark is tagged {' or '.join(allowed_tags)}"
    name_tags = rules.name_tag, rules.compound_tags[rules.name_tag]
    if normalized_form in rules.titles and word.tag != rules.title_tag and next_tag in name_tags:
        return f"a title before a name is tagged {rules.title_tag}"
    for final_tag, inner_tag in rules.compound_tags.items():
        if word.tag == inner_tag and next_tag not in (
            inner_tag,
            final_tag,
            *rules.punctuation_tags["-"],
        ):
            return f"a compound must continue with {inner_tag} or end with {final_tag}"
    if word.suffix_tag and word.tag in rules.suffixless_tags:
        return f"{word.tag} takes no suffix"
    last_suffix_tag = word.suffix_tag.rpartition("+")[2]
    without_emphatics = normalized_form.rstrip(rules.emphatics)
    if last_suffix_tag and all(
        tag != last_suffix_tag for _, tag in rules.find_suffixes(without_emphatics)
    ):
        return f"the word does not end in a suffix of {last_suffix_tag}"
    return ""


def find_validation_errors(
    tagged_text: TaggedText, language: Language, tagset: Tagset
) -> Iterator[TagDiagnostic]:
    """Yield at most one error per word of `tagged_text`.

    If `tagset` is the detailed tagset of `language`, its rules are checked too.
    """
    rules, normalize = get_detailed_tagset(language), get_tokenizer(language).normalizer.normalize
    check_tag = cache(partial(_check_tag, tagset))
    for sentence in tagged_text.sentences:
        for word, next_word in zip_longest(sentence, sentence[1:]):
            message = check_tag(word.tag, word.suffix_tag)
            if not message and rules and rules.name == tagset.name:
                message = _check_rules(
                    normalize(word.text), word, next_word.tag if next_word else "", rules
                )
            if message:
                yield TagDiagnostic(word.line_number, f"{word.text}/{word.label}: {message}")
