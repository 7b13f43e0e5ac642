"""Runs all checks on the pairs of a file."""

from collections.abc import Iterable, Iterator, Sequence

from tarjuma.data.corpus.readers.review_units import ReviewUnit
from tarjuma.text.digits import convert_digits
from tarjuma.text.findings import Finding, LineFinding, quote_excerpt
from tarjuma.text.language import Language, get_language
from tarjuma.text.markup.inline_tags import StrippedText
from tarjuma.text.tokenizer import Token, TokenKind, get_tokenizer
from tarjuma.translation.checks import coverage, markup, meaning
lazy from tarjuma.linguistics.terminology import Glossary
lazy from tarjuma.translation.checks.terms import TermChecker

NEUTRAL_LANGUAGE = "und"  # stands for every language without data, so that they share a tokenizer


class _TokenizedSide:
    """One side of a pair. `text` and `tokens` exclude inline tags."""

    def __init__(self, tagged_text: str, language: Language) -> None:
        tokenize = get_tokenizer(language).tokenize
        self.tagged_tokens = self.tokens = tokenize(tagged_text)
        self.text = tagged_text
        if (plain_text := StrippedText(tagged_text).plain_text) != tagged_text:
            self.text = plain_text.strip()
            self.tokens = tokenize(self.text)


def _compute_wording_key(tokens: Sequence[Token]) -> str:
    """Return a key that ignores case, punctuation, spacing and the script of digits."""
    return "".join(
        convert_digits(token.text, "0") if token.is_protected else token.normalized_form
        for token in tokens
        if token.kind is not TokenKind.PUNCTUATION
    )


class TranslationChecker:
    """Checks translations from `source` to `target`. It keeps no state between calls."""

    def __init__(self, source: Language, target: Language, glossary: Glossary | None = None):
        self._source, self._target = (
            language if language.script else get_language(NEUTRAL_LANGUAGE)
            for language in (source, target)
        )
        self._terms = TermChecker(glossary, self._source, self._target) if glossary else None
        self.has_glossary = bool(glossary)

    def _compare_sides(self, source: _TokenizedSide, target: _TokenizedSide) -> Iterator[Finding]:
        """A pair that is not translated at all gets only that finding."""
        languages, terms = (self._source, self._target), self._terms
        if not _compute_wording_key(target.tokens) and _compute_wording_key(source.tokens):
            yield Finding("omitted", "no translation", source.text, target.text)
            return
        merged_tokens = terms.merge_terms(source.tokens, source.text) if terms else source.tokens
        if untranslated := coverage.find_untranslated_text(
            merged_tokens, target.tokens, target.text, *languages
        ):
            yield untranslated
            if untranslated.target == target.text:
                return
        yield from meaning.find_polarity_errors(source.tokens, target.tokens, *languages)
        yield from meaning.find_quantity_errors(
            source.text, target.text, *languages, source.tokens, target.tokens
        )
        yield from markup.compare_placeholders(source.tagged_tokens, target.tagged_tokens)
        yield from markup.compare_tags(source.tagged_tokens, target.tagged_tokens)
        if terms:
            yield from terms.find_missing_terms(source.tokens, merged_tokens, target.tokens)
        if omission := coverage.find_omission(source.text, target.text, *languages):
            yield omission

    def _tokenize_pair(self, source: str, target: str) -> tuple[_TokenizedSide, _TokenizedSide]:
        source, target = " ".join(source.split()), " ".join(target.split())
        return (
            _TokenizedSide(markup.move_percent_signs(source, target), self._source),
            _TokenizedSide(markup.move_percent_signs(target, source), self._target),
        )

    def check_pair(self, source_text: str, target_text: str) -> list[Finding]:
        """Return the findings of one pair."""
        return list(self._compare_sides(*self._tokenize_pair(source_text, target_text)))

    def check_units(self, units: Iterable[ReviewUnit]) -> Iterator[LineFinding]:
        """Yield the findings of `units`. A repeated source is compared with its first use."""
        first_uses: dict[tuple[str, str], tuple[int, str, str]] = {}
        for line_number, source_text, target_text, context, is_malformed in units:
            if is_malformed:
                message = "expected one source and one translation"
                yield LineFinding("format", message, source_text, "", line_number)
                continue
            source, target = self._tokenize_pair(source_text, target_text)
            findings = list(dict.fromkeys(self._compare_sides(source, target)))
            if not source.text and target.text:
                findings = [Finding("omitted", "no source", "", target.text)]
            elif not any(finding.check in ("omitted", "untranslated") for finding in findings):
                use = line_number, target.text, _compute_wording_key(target.tokens)
                first_line, first_text, key = first_uses.setdefault((source.text, context), use)
                if key != use[2] and first_line != line_number:
                    message = f"line {first_line} has {quote_excerpt(first_text)}"
                    findings.append(Finding("inconsistent", message, source.text, target.text))
            yield from (LineFinding(**vars(finding), line=line_number) for finding in findings)
