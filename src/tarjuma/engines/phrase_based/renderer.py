"""From derivations to detokenized text."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from tarjuma.engines.base import Segment
from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.results import QUANTITY
from tarjuma.linguistics.quantities.tokens import QuantityToken
from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.smt.decoder.beam_search import DecoderBatch, Derivations
from tarjuma.smt.decoder.copy_options import COPY
from tarjuma.text.detokenizer import ATTACHED_FRAGMENT, OutputWord, get_detokenizer
from tarjuma.text.digits import convert_digits
from tarjuma.text.markup.tag_projection import AlignedTargetWord
from tarjuma.text.tokenizer import NORMALIZED_NUMBER, CharacterRange, Token, TokenKind
from tarjuma.text.vocabulary import LITERAL_ID, NUMBER_ID, UNKNOWN_ID

_NOT_COPIED = -1  # the source token index of a `Word` that is a translation


class RenderedDerivation(NamedTuple):
    """A derivation as text."""

    text: str
    words: list[OutputWord]
    fragments: list[str]  # of `text`: the separator before each word, then the word

    def compute_word_ranges(self) -> list[CharacterRange]:
        """Return the range of each word in `text`."""
        ends = list(accumulate(map(len, self.fragments)))
        return list(zip(ends[::2], ends[1::2], strict=True))


class Renderer:
    """Renders the options of one batch. `added_words` are the words past the vocabulary."""

    def __init__(
        self,
        model: PhraseBasedModel,
        segments: Sequence[Segment],
        batch: DecoderBatch,
        added_words: Sequence[str],
        digit_zero: str,
    ) -> None:
        self.segments, self.options = segments, batch.options
        order = np.arange(batch.offsets[-1]) if batch.source_order is None else batch.source_order
        # For each position in the batch: the index of its token in its segment.
        self.token_indices = (order - batch.offsets[:-1].repeat(np.diff(batch.offsets))).tolist()
        self._model, self._added_words, self._digit_zero = model, added_words, digit_zero
        self._detokenizer = get_detokenizer(model.target)

    def _render_quantity(
        self, token: QuantityToken, words: Sequence[OutputWord]
    ) -> list[OutputWord]:
        """Return `words`, which are one of the translations of `token`, as generated."""
        forms = tuple(form for form, _, _ in words)
        return [
            (
                form if fragment.startswith(" ") else ATTACHED_FRAGMENT,
                convert_digits(fragment.lstrip(), self._digit_zero)
                if form == NORMALIZED_NUMBER
                else fragment.lstrip(),
                _NOT_COPIED,
            )
            for form, fragment in zip(forms, token.translations[forms].fragments, strict=True)
        ]

    def render_words(self, segment_indices: Array, steps: Ragged) -> Iterator[list[OutputWord]]:
        """Yield the words of each row of (span, option) `steps`, in `segment_indices[row]`."""
        options, model = self.options, self._model
        spans = options.spans[steps.values[:, 0]]
        phrases = options.targets.take(steps.values[:, 1])
        word_steps = phrases.compute_row_indices()
        origins, step_segments = (
            options.origins[spans[:, 2]],
            segment_indices[steps.compute_row_indices()],
        )
        is_copy, is_quantity = (origins == COPY)[word_steps], origins == QUANTITY
        is_added = phrases.values >= len(model.target_vocabulary)
        ids = np.where(is_copy | is_added, UNKNOWN_ID, phrases.values)
        rows = Ragged(ids, phrases.offsets[steps.offsets])
        keys, texts = model.target_vocabulary.normalized_forms, model.truecaser.spellings
        id_pairs = zip(ids.tolist(), model.truecaser.select_spellings(rows).tolist(), strict=True)
        words: list[OutputWord] = [(keys[key], texts[text], _NOT_COPIED) for key, text in id_pairs]
        added_indices = (phrases.values[is_added] - len(model.target_vocabulary)).tolist()
        added_words = map(self._added_words.__getitem__, added_indices)
        for index, text in zip(np.flatnonzero(is_added).tolist(), added_words, strict=True):
            words[index] = (text.lower(), text, _NOT_COPIED)

        for step in np.flatnonzero(is_quantity).tolist():
            token = self.segments[step_segments[step]].tokens[
                self.token_indices[spans[step, 1] - 1]
            ]
            assert isinstance(token, QuantityToken)
            extent = slice(*phrases.offsets[step : step + 2])
            words[extent] = self._render_quantity(token, words[extent])

        # The protected words of an option stand for those of its span, in the same order.
        copied = np.flatnonzero(
            (is_copy | (ids == NUMBER_ID) | (ids == LITERAL_ID)) & ~is_quantity[word_steps]
        )
        copied_steps = word_steps[copied]
        columns = copied, copied_steps, step_segments[copied_steps], spans[copied_steps, 0]
        previous_step = position = -1
        for index, step, segment_index, start in np.column_stack(columns).tolist():
            tokens = self.segments[segment_index].tokens
            position, previous_step = position + 1 if step == previous_step else start, step
            while not (is_copy[index] or tokens[self.token_indices[position]].is_protected):
                position += 1
            token_index = self.token_indices[position]
            key, kind, text, _, _ = tokens[token_index]
            text = convert_digits(text, self._digit_zero) if kind is TokenKind.NUMBER else text
            words[index] = (key, text, token_index)
        return (words[start:end] for start, end in pairwise(rows.offsets.tolist()))

    def render_derivations(self, derivations: Derivations) -> Iterator[RenderedDerivation]:
        """Yield each of `derivations` as text."""
        rows = self.render_words(derivations.sentence_indices, derivations.steps)
        for segment_index, words in zip(derivations.sentence_indices.tolist(), rows, strict=True):
            segment = self.segments[segment_index]
            fragments = self._detokenizer.detokenize(
                words, segment.tokens, segment.line, segment.starts_sentence
            )
            yield RenderedDerivation("".join(fragments), words, fragments)

    def find_source_tokens(
        self, derivations: Derivations, index: int, words: Sequence[OutputWord]
    ) -> list[list[Token]]:
        """Return the source tokens aligned to each of the `words` of derivation `index`."""
        options, steps = self.options, derivations.steps.get_row(index)
        tokens = self.segments[derivations.sentence_indices[index]].tokens
        spans = options.spans[steps[:, 0], :2].tolist()
        word_bounds = options.targets.offsets[steps[:, 1:] + np.arange(2)].tolist()
        aligned: list[list[Token]] = []
        for (start, end), (first_word, end_word) in zip(spans, word_bounds, strict=True):
            span_indices = self.token_indices[start:end]
            for mask in options.link_masks[first_word:end_word].tolist():
                copied_index = words[len(aligned)][2]
                aligned.append(
                    [tokens[copied_index]]
                    if copied_index != _NOT_COPIED
                    else [
                        tokens[token] for bit, token in enumerate(span_indices) if mask >> bit & 1
                    ]
                )
        return aligned

    def link_words(
        self, derivations: Derivations, index: int, rendered: RenderedDerivation
    ) -> list[AlignedTargetWord]:
        """Return the words of derivation `index` with their source ranges, for tag projection."""
        segment = self.segments[derivations.sentence_indices[index]]
        aligned = self.find_source_tokens(derivations, index, rendered.words)
        target_words = []
        for (_, text, copied_index), (start, end), tokens in zip(
            rendered.words, rendered.compute_word_ranges(), aligned, strict=True
        ):
            is_copy = copied_index != _NOT_COPIED
            if tokens and isinstance(tokens[0], QuantityToken):
                tokens = tokens[0].select_parts(text)
                is_copy = tokens[0].kind is TokenKind.NUMBER
            is_verbatim = is_copy and len(tokens[0].text) == end - start
            target_words.append(segment.link_word((start, end), tokens, is_verbatim))
        return target_words
