"""The interface between the translation pipeline and an engine."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Flag, auto
from typing import Any, NamedTuple, Protocol

from tarjuma.engines.results import Candidate, PhraseTranslation, Span
from tarjuma.linguistics.terminology import Glossary
from tarjuma.runtime.arrays import Array
from tarjuma.runtime.errors import TarjumaError, check_choice
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.text.language import Language
from tarjuma.text.markup.inline_tags import SentenceTags, TextInsertions
from tarjuma.text.markup.tag_projection import AlignedTargetWord
from tarjuma.text.tokenizer import CharacterRange, Token, get_tokenizer

TOKENS_PER_BATCH = 2000  # a batch in progress takes about 10 KB per token; smaller ones cost time


class Correction(NamedTuple):
    """A source line and its approved translation."""

    source: str
    target: str


class Segment(NamedTuple):
    """A sentence of an input text, or a chunk of a long one: the unit of translation."""

    text_index: int
    line: str  # the line that holds it, without inline tags
    line_start: int  # the offset of `line` in the text without tags
    tokens: Sequence[Token]  # with offsets into `line`
    starts_sentence: bool  # false for the later chunks of a long sentence
    is_translatable: bool  # false for a correction, a list marker, or only symbols and literals
    extent: CharacterRange  # in the text with tags
    tags: SentenceTags | None  # the inline tags to project onto its translation
    text_tags: TextInsertions  # all inline tags of the text
    correction: Correction | None = None  # the text of `extent`, and its match in the memory

    def locate_token(self, token: Token) -> CharacterRange:
        """Return the range of `token` in the text with tags."""
        return self.text_tags.shift_range(
            self.line_start + token.start, self.line_start + token.end
        )

    def link_word(
        self, target_range: CharacterRange, tokens: Iterable[Token], is_verbatim: bool = False
    ) -> AlignedTargetWord:
        """Return the target word at `target_range`, aligned to `tokens`, for tag projection."""
        offset = self.line_start
        source_ranges = [(offset + token.start, offset + token.end) for token in tokens]
        return AlignedTargetWord(*target_range, source_ranges, is_verbatim)


class Detail(Flag):
    """The optional fields of a `Hypothesis` that a caller needs."""

    NONE = 0
    FEATURES = auto()
    SPANS = auto()  # and the confidence


@dataclass(slots=True)
class Hypothesis:
    """A translation of one segment. `text` and the target ranges exclude inline tags."""

    text: str
    score: float = 0.0
    # Needed if the segment has tags. If None, the pipeline calls `align_words`.
    words: Sequence[AlignedTargetWord] | None = None
    features: Mapping[str, float] | None = None
    spans: Sequence[Span] = ()
    confidence: float = 1.0


@dataclass(frozen=True)
class DecodingOptions:
    """The per-call overrides of an engine's settings. None keeps the engine's value."""

    beam: int | None = None
    options_per_phrase: int | None = None
    mbr: int | None = None
    tm_weight: float | None = None
    digits: str | None = None
    without: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.digits is not None:
            check_choice("digits", self.digits, ("latin", "native"))

    def choose_digit_zero(self, target: Language, default: str) -> str:
        """Return the zero of the digits that numbers are written in."""
        if self.digits is None:
            return default
        return "0" if self.digits == "latin" else target.zero or default


class TokenizedDecoder(Protocol):
    """Decodes pre-tokenized lines with no pre- or post-processing."""

    def decode_lines(
        self, lines: Iterable[str], nbest_size: int, with_features: bool, executor: Executor
    ) -> Iterator[list[Candidate]]:
        """Yield up to `nbest_size` candidates for each of `lines`, best first."""


class TranslationEngine(Protocol):
    """Translates segments. An engine is immutable and safe to share between threads.

    A subclass defines the first five members. The rest have defaults.
    """

    @property
    def source(self) -> Language: ...

    @property
    def target(self) -> Language: ...

    def translate_batch(
        self, segments: Sequence[Segment], nbest_size: int, detail: Detail
    ) -> list[list[Hypothesis]]:
        """Return 1 to `nbest_size` hypotheses per segment, best first, with `detail` filled in.

        Protected tokens are copied, and a `TermToken` is translated as its glossary entry says.
        """

    def describe(self) -> dict[str, Any]:
        """Return the JSON header of the model file, with `format`, `kind`, `source`, `target`."""

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays of the model file."""

    @property
    def digit_zero(self) -> str:
        """The zero of the digits that the engine writes numbers in."""
        return "0"

    @property
    def preserves_meaning(self) -> bool:
        """Whether polarity, quantities and symbols are enforced. False for a paper's baseline."""
        return True

    @property
    def feature_names(self) -> Sequence[str]:
        """The keys of `Hypothesis.features`."""
        return ()

    def configure(self, options: DecodingOptions) -> TranslationEngine:
        """Return an engine that applies `options`. Raise TarjumaError if it cannot."""
        if names := [f"`{name}`" for name, value in vars(options).items() if value]:
            raise TarjumaError(f"This model does not support {', '.join(names)}.")
        return self

    def adapt(self, corrections: Iterable[Correction], executor: Executor) -> TranslationEngine:
        """Return an engine that generalizes from exactly `corrections`, and no earlier ones."""
        return self

    def tokenize(self, line: str, glossary: Glossary | None = None) -> list[Token]:
        """Return the tokens of `line`, with each term of `glossary` as one `TermToken`."""
        tokens = get_tokenizer(self.source).tokenize(line)
        return glossary.merge_terms(tokens, line) if glossary else tokens

    def get_batch_size(self, nbest_size: int) -> int:
        """Return the number of source tokens to pass to one `translate_batch` call."""
        return TOKENS_PER_BATCH

    def align_words(
        self, source_tokens: Sequence[Token], target_tokens: Sequence[Token]
    ) -> list[tuple[int, int]]:
        """Return the (source index, target index) links of a sentence pair."""
        return []

    def find_oov_words(self, tokens: Iterable[Token]) -> list[str]:
        """Return the keys of the words among `tokens` that the training corpus lacks."""
        return []

    def look_up_phrase(self, keys: Sequence[str], max_count: int) -> list[PhraseTranslation]:
        """Return up to `max_count` corpus translations of the phrase with the token `keys`."""
        return []

    def create_tokenized_decoder(self, options: DecodingOptions) -> TokenizedDecoder:
        """Return a decoder of pre-tokenized lines. Raise TarjumaError if there is none."""
        raise TarjumaError("`tokenized` requires a model made by `tarjuma import moses`.")
