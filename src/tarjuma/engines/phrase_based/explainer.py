"""From derivations to explanations: spans with their origins, word links and alternatives."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from tarjuma.engines.base import Segment
from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.phrase_based.oov.methods import DIACRITICS, SEGMENTATION
from tarjuma.engines.phrase_based.oov.queries import has_diacritics
from tarjuma.engines.phrase_based.renderer import RenderedDerivation, Renderer
from tarjuma.engines.results import Alternative, Link, Span
from tarjuma.runtime.arrays import (
    Ragged,
    compute_offsets,
    concatenate_ranges,
    find_consecutive_runs,
    pack_pair_keys,
)
from tarjuma.smt.decoder.beam_search import Derivations
from tarjuma.smt.decoder.translation_options import PHRASE_TABLE_ORIGIN, TranslationOptionBatch
from tarjuma.text.detokenizer import get_detokenizer
from tarjuma.text.tokenizer import CharacterRange, TokenKind

_MAX_ALTERNATIVES = 5
_MAX_RENDERED_OPTIONS = 9  # per step, including the chosen option and duplicates


def _extract_fragment(segment: Segment, token_run: range) -> tuple[str, CharacterRange]:
    """Return the text of the consecutive tokens `token_run`, with inline tags, and its range."""
    start, end = segment.tokens[token_run[0]].start, segment.tokens[token_run[-1]].end
    text, extent = segment.line[start:end], (segment.line_start + start, segment.line_start + end)
    if not segment.text_tags.offsets:
        return text, extent
    return segment.text_tags.slice_range(*extent).apply(text), segment.text_tags.shift_range(
        *extent
    )


def _rank_competing_options(options: TranslationOptionBatch, derivations: Derivations) -> Ragged:
    """Return per step (span, option) pairs: the chosen one, then the best for the same tokens."""
    chosen_spans, chosen_options = derivations.steps.values.T
    keys = pack_pair_keys(options.spans[:, 0], options.spans[:, 1])
    order = np.argsort(keys, kind="stable")
    starts, ends = (keys[order].searchsorted(keys[chosen_spans], end) for end in ("left", "right"))
    spans = Ragged(order[concatenate_ranges(starts, ends - starts)], compute_offsets(ends - starts))
    groups = options.spans[spans.values, 2]
    sizes = np.diff(options.group_offsets)[groups]
    candidates = concatenate_ranges(options.group_offsets[groups], sizes)
    steps = spans.compute_row_indices().repeat(sizes)
    scores = derivations.option_estimates[candidates]
    ranking = np.lexsort((-scores, candidates != chosen_options[steps], steps))
    counts = np.bincount(steps)
    kept_counts = np.minimum(counts, _MAX_RENDERED_OPTIONS)
    kept_indices = ranking[concatenate_ranges(compute_offsets(counts)[:-1], kept_counts)]
    pairs = np.column_stack([spans.values.repeat(sizes), candidates])
    return Ragged(pairs[kept_indices], compute_offsets(kept_counts))


class Explainer:
    """Explains the `derivations` of one batch."""

    def __init__(
        self, model: PhraseBasedModel, renderer: Renderer, derivations: Derivations
    ) -> None:
        self._model, self._renderer, self._derivations = model, renderer, derivations
        options = renderer.options
        pairs = _rank_competing_options(options, derivations)
        segment_indices = derivations.sentence_indices[derivations.steps.compute_row_indices()][
            pairs.compute_row_indices()
        ]
        single_steps = Ragged(pairs.values, np.arange(len(segment_indices) + 1))
        words = renderer.render_words(segment_indices, single_steps)
        origins = options.origins[options.spans[pairs.values[:, 0], 2]].tolist()
        scores = derivations.option_estimates[pairs.values[:, 1]].tolist()
        rows = list(zip(words, origins, scores, strict=True))
        self._step_options = [rows[start:end] for start, end in pairwise(pairs.offsets.tolist())]

    def _list_alternatives(self, step: int, segment: Segment, chosen: str) -> list[Alternative]:
        """Each differs from the others, and from `chosen`, by more than letter case."""
        detokenizer, alternatives = get_detokenizer(self._model.target), list[Alternative]()
        seen = {chosen.lower()}
        for rank, (words, origin, score) in enumerate(self._step_options[step]):
            text = "".join(detokenizer.detokenize(words, segment.tokens, segment.line, False))
            if rank and text.lower() not in seen:
                alternatives.append(Alternative(text, origin, score))
                if len(alternatives) == _MAX_ALTERNATIVES:
                    break
            seen.add(text.lower())
        return alternatives

    def _find_preprocessing(self, segment: Segment, token_runs: Sequence[range]) -> Iterator[str]:
        """Yield the OOV methods that made a phrase of the table match `token_runs`."""
        for run in token_runs:
            tokens = segment.tokens[run.start : run.stop]
            with_neighbors = segment.tokens[max(run.start - 1, 0) : run.stop + 1]
            was_split = any(
                left.end == right.start and left.kind is right.kind is TokenKind.WORD
                and right.text[0].isalpha() and left.text[-1] != "."
                for left, right in pairwise(with_neighbors)
            )  # fmt: skip
            if was_split or any(
                " " in token.text and token.kind is TokenKind.WORD for token in tokens
            ):
                yield SEGMENTATION
            elif any(has_diacritics(token, self._model.source) for token in tokens):
                yield DIACRITICS

    def explain_derivation(self, index: int, rendered: RenderedDerivation) -> list[Span]:
        """Return a span per step of derivation `index`. Target ranges index `rendered.text`."""
        renderer, derivations = self._renderer, self._derivations
        segment = renderer.segments[derivations.sentence_indices[index]]
        aligned_tokens = renderer.find_source_tokens(derivations, index, rendered.words)
        word_ranges = rendered.compute_word_ranges()
        extents = renderer.options.spans[derivations.steps.get_row(index)[:, 0], :2].tolist()
        spans, first_word = [], 0
        for step, (start, end) in enumerate(extents, derivations.steps.offsets[index]):
            words, origin, score = self._step_options[step][0]
            word_indices = range(first_word, first_word := first_word + len(words))
            token_runs = list(find_consecutive_runs(sorted(renderer.token_indices[start:end])))
            if origin == PHRASE_TABLE_ORIGIN and self._model.oov:
                origin = min(self._find_preprocessing(segment, token_runs), default=origin)
            fragments = [_extract_fragment(segment, run) for run in token_runs]
            source_ranges = [extent for _, extent in fragments]
            target_range = word_ranges[word_indices[0]][0], word_ranges[word_indices[-1]][1]
            target = rendered.text[slice(*target_range)]
            links = [
                Link(segment.locate_token(token), word_ranges[word_index])
                for word_index in word_indices
                for token in aligned_tokens[word_index]
            ]
            spans.append(
                Span(
                    source=" … ".join(text for text, _ in fragments),
                    target=target,
                    source_range=(source_ranges[0][0], source_ranges[-1][1]),
                    source_ranges=source_ranges,
                    target_range=target_range,
                    origin=origin,
                    score=score,
                    links=links,
                    alternatives=self._list_alternatives(step, segment, target),
                )
            )
        return spans
