"""Decoding with an imported system exactly as Moses does: tokens in, tokens out."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.phrase_based.moses.feature_names import STANDARD_FEATURES
from tarjuma.engines.phrase_based.moses_vocabulary import MosesVocabulary
from tarjuma.engines.results import Candidate, CandidateWithFeatures
from tarjuma.runtime.arrays import Ragged
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.parallel.executor import Executor, split_into_shards
from tarjuma.smt.decoder.beam_search import Decoder, DecoderBatch, DecoderSettings
from tarjuma.smt.decoder.copy_options import COPY, create_copy_options, get_uncovered_mask
from tarjuma.smt.decoder.translation_options import look_up_phrases, merge_options
from tarjuma.text.vocabulary import UNKNOWN_ID
from tarjuma.text.whitespace_fields import create_id_map

_MOSES_BEAM = 202  # holds about the hypotheses of Moses' stack of 200
_MOSES_EXPANSIONS = 50  # per beam slot; Moses tries all, and keeps almost none past these
_FAST_EXPANSIONS = 10
_COST_PER_BATCH = 2_000_000  # tokens times expansions
_MAX_LINE_TOKENS = 1000
_TOKEN_PATTERN = re.compile(r"[^ \t\r\n\f\v]+")


class MosesDecoder:
    """Uses only the imported tables: no OOV handling, no protected text, one sentence a line.

    With `emulates_moses`, it also prunes as Moses does by default, in place of `search.beam`.
    """

    def __init__(
        self,
        model: PhraseBasedModel,
        vocabulary: MosesVocabulary,
        search: DecoderSettings,
        emulates_moses: bool,
    ) -> None:
        self._table, self._vocabulary = model.table, vocabulary
        weights = {name: model.weights[name] for name in sorted(STANDARD_FEATURES)}
        self._decoder: Decoder = replace(
            model.decoder,
            weights=weights | {COPY: float(vocabulary.oov_score[0])},
            settings=replace(search, beam=_MOSES_BEAM) if emulates_moses else search,
            pops_per_node=_MOSES_EXPANSIONS if emulates_moses else _FAST_EXPANSIONS,
            emulate_moses=emulates_moses,
        )

    def _build_batch(self, lines: Sequence[list[str]]) -> tuple[DecoderBatch, list[str]]:
        """Return the decoder's input, and the target words past the vocabulary."""
        source_ids, target_ids = self._vocabulary.source_ids, self._vocabulary.target_ids
        ids = Ragged.from_rows(
            [[source_ids.get(token, UNKNOWN_ID) for token in line] for line in lines]
        )
        phrases = look_up_phrases(self._table, ids, self._decoder.settings.options_per_phrase)
        tokens, added_ids = [token for line in lines for token in line], create_id_map()
        oov_indices = np.flatnonzero(get_uncovered_mask(phrases, len(tokens)))
        copied_ids = [
            target_ids.get(token) or len(self._vocabulary.target) + added_ids[token]
            for token in map(tokens.__getitem__, oov_indices.tolist())
        ]
        copies = create_copy_options(
            oov_indices, np.array(copied_ids), np.zeros(len(oov_indices), bool)
        )
        options = merge_options([phrases, replace(copies, reordering=0 * copies.reordering)])
        return DecoderBatch(ids.offsets, options, *np.zeros((3, len(tokens)), bool)), list(
            added_ids
        )

    def _decode_batch(
        self, nbest_size: int, with_features: bool, lines: list[list[str]]
    ) -> list[list[Candidate]]:
        empty = Candidate("", 0)
        if with_features:
            empty = CandidateWithFeatures("", 0, self._decoder.get_zero_features())
        nbest_lists: list[list[Candidate]] = [[] if line else [empty] for line in lines]
        if not (line_indices := [index for index, line in enumerate(lines) if line]):
            return nbest_lists
        batch, added_words = self._build_batch([lines[index] for index in line_indices])
        derivations = self._decoder.decode_batch(batch, nbest_size)
        target_ids, words = derivations.get_target_ids(batch.options), self._vocabulary.target
        features = self._decoder.compute_named_features(batch, derivations) if with_features else []
        for index, score in enumerate(derivations.scores.tolist()):
            text = " ".join(
                words[word_id] if word_id < len(words) else added_words[word_id - len(words)]
                for word_id in target_ids.get_row(index).tolist()
            )
            nbest_lists[line_indices[derivations.sentence_indices[index]]].append(
                CandidateWithFeatures(text, score, features[index])
                if with_features
                else Candidate(text, score)
            )
        return nbest_lists

    def decode_lines(
        self, lines: Iterable[str], nbest_size: int, with_features: bool, executor: Executor
    ) -> Iterator[list[Candidate]]:
        """Yield up to `nbest_size` candidates for each of `lines`, best first."""
        token_lists = list(map(_TOKEN_PATTERN.findall, lines))
        lengths = np.array(list(map(len, token_lists)), np.int64)
        if lengths.max(initial=0) > _MAX_LINE_TOKENS:
            raise TarjumaError(
                f"A line has {lengths.max():,} tokens; the maximum for `tokenized` is "
                f"{_MAX_LINE_TOKENS:,}. Put each sentence on a line of its own."
            )
        expansions = self._decoder.settings.beam * self._decoder.pops_per_node
        batch_size = 1 + _COST_PER_BATCH // max(expansions, 50 * nbest_size, 500)
        shards = split_into_shards(lengths, batch_size)
        batches = [token_lists[rows.start : rows.stop] for rows in shards]
        results = executor.map(partial(self._decode_batch, nbest_size, with_features), batches)
        for nbest_lists in executor.progress.track("Translating", results, len(batches)):
            yield from nbest_lists
