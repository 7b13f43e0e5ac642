"""Transliterates running text: converts words, punctuation and digits, and copies the rest."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from tarjuma.engines.results import Candidate
from tarjuma.linguistics.transliteration.acronyms import spell_acronym
from tarjuma.linguistics.transliteration.word_transliterator import (
    WordTransliterator,
    is_word_in_script,
)
from tarjuma.runtime.errors import check_range
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.text.detokenizer import get_detokenizer
from tarjuma.text.digits import convert_digits, get_zero_digit
from tarjuma.text.language import Language
from tarjuma.text.sentence_splitter import count_list_marker_tokens
from tarjuma.text.tokenizer import Token, TokenKind, get_tokenizer
from tarjuma.translation.nbest import MAX_NBEST, find_best_combinations

type _NbestList = list[tuple[float, str]]  # (score, text), best first
type _Fragment = str | _NbestList  # of the output: fixed text, or a word's spellings

_WORDS_PER_BATCH = 400
_MAX_CACHED_SPELLINGS = 100_000
_MAX_ACRONYM_LENGTH = 3  # for one without dots; longer ones are mostly pronounced as words


def _convert_acronym(token: Token, target: Language, is_uppercase_line: bool) -> str:
    """Return the letter names of an uppercase `token` if it is an acronym, else "".

    An acronym has dots, or is short and stands in a line that is not all uppercase.
    """
    is_short = len(token.text) <= _MAX_ACRONYM_LENGTH and not is_uppercase_line
    is_acronym = token.kind is TokenKind.WORD and ("." in token.text or is_short)
    return "".join(spell_acronym(token.text, target)) if is_acronym else ""


def _convert_non_word(token: Token, line: str, target: Language) -> str:
    """Return `token` of `line` with the punctuation of `target`, and foreign digits as ASCII."""
    if token.kind is TokenKind.NUMBER and get_zero_digit(token.text) != target.zero:
        return convert_digits(token.text, "0")
    if token.kind is not TokenKind.PUNCTUATION:
        return token.text
    if token.normalized_form == "." and not line[token.end : token.end + 1].strip():
        return target.full_stop or token.text
    return get_detokenizer(target).punctuation_map.get(token.normalized_form, token.text)


def _convert_line(
    line: str, tokens: Sequence[Token], spellings: Mapping[str, _NbestList], target: Language
) -> Iterator[_Fragment]:
    """Yield a fragment for each of `tokens`, and the text of `line` around them."""
    is_uppercase_line = line.isupper() and any(
        len(token.text) > _MAX_ACRONYM_LENGTH for token in tokens
    )
    end, marker_length = 0, count_list_marker_tokens(line, tokens)
    for index, token in enumerate(tokens):
        yield line[end : token.start]
        end = token.end
        if index < marker_length and token.kind is TokenKind.PUNCTUATION:
            yield token.text
        elif token.text.isupper() and (
            letter_names := _convert_acronym(token, target, is_uppercase_line)
        ):
            yield letter_names
        else:
            yield spellings.get(token.text) or _convert_non_word(token, line, target)
    yield line[end:]


def _combine_fragments(fragments: Iterator[_Fragment], nbest_size: int) -> list[Candidate]:
    """Return the `nbest_size` best concatenations of `fragments`.

    Unambiguous fragments are joined to the next ambiguous one first, which shortens the search.
    """
    nbest_lists: list[_NbestList] = []
    score, texts = 0.0, []
    for fragment in fragments:
        if isinstance(fragment, str):
            texts.append(fragment)
        elif len(fragment) == 1:
            score += fragment[0][0]
            texts.append(fragment[0][1])
        else:
            prefix = "".join(texts)
            nbest_lists.append(
                [(score + text_score, prefix + text) for text_score, text in fragment]
            )
            score, texts = 0.0, []
    nbest_lists.append([(score, "".join(texts))])
    return [
        Candidate("".join(combination), total_score)
        for total_score, combination in find_best_combinations(nbest_lists, nbest_size)
    ]


class TextTransliterator:
    """Transliterates one input, which may arrive in chunks, into `nbest_size` candidates per text.

    The results of `word_transliterator` are cached, so a repeated word is converted once.
    """

    def __init__(
        self, word_transliterator: WordTransliterator, nbest_size: int, executor: Executor
    ) -> None:
        check_range("nbest", nbest_size, 1, MAX_NBEST)
        self._word_transliterator = word_transliterator
        self._nbest_size, self._executor = nbest_size, executor
        self._cache: dict[str, _NbestList] = {}  # by lowercase word

    def _transliterate_words(self, tokens: Iterator[Token]) -> dict[str, _NbestList]:
        """Return the spellings of the words of the source script in `tokens`, by surface form."""
        transliterator, word_kind = self._word_transliterator, TokenKind.WORD
        source, target = transliterator.source, transliterator.target
        if source.script and source.script == target.script and not transliterator.has_models:
            return {}
        if len(self._cache) * self._nbest_size > _MAX_CACHED_SPELLINGS:
            self._cache.clear()
        forms = dict.fromkeys(token.text for token in tokens if token.kind is word_kind)
        words = {form: form.lower() for form in forms if is_word_in_script(source, form)}
        uncached = [word for word in dict.fromkeys(words.values()) if word not in self._cache]
        batches = (
            uncached[start : start + _WORDS_PER_BATCH]
            for start in range(0, len(uncached), _WORDS_PER_BATCH)
        )
        results = self._executor.map(
            lambda batch: transliterator.transliterate(
                batch, self._nbest_size, preserves_syllables=True
            ),
            batches,
        )
        for word, spellings in zip(uncached, chain.from_iterable(results), strict=True):
            self._cache[word] = [(score, spelling) for spelling, score in spellings]
        return {form: self._cache[word] for form, word in words.items()}

    def transliterate_nbest(self, texts: Sequence[str]) -> list[list[Candidate]]:
        """Return up to `nbest_size` transliterations of each of `texts`, best first."""
        tokenize = get_tokenizer(self._word_transliterator.source).tokenize
        lines_by_text = [[(line, tokenize(line)) for line in text.split("\n")] for text in texts]
        spellings = self._transliterate_words(
            chain.from_iterable(tokens for lines in lines_by_text for _, tokens in lines)
        )

        def convert_lines(lines: list[tuple[str, list[Token]]]) -> Iterator[_Fragment]:
            for index, (line, tokens) in enumerate(lines):
                yield "\n" if index else ""
                yield from _convert_line(line, tokens, spellings, self._word_transliterator.target)

        return [
            _combine_fragments(convert_lines(lines), self._nbest_size) for lines in lines_by_text
        ]
