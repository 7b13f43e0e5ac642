"""The phrase-based implementation of `TranslationEngine`."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, override

import numpy as np

from tarjuma.engines.base import (
    TOKENS_PER_BATCH,
    Correction,
    DecodingOptions,
    Detail,
    Hypothesis,
    Segment,
    TokenizedDecoder,
    TranslationEngine,
)
from tarjuma.engines.phrase_based.components import CHANNEL_MODEL, MOSES_VOCABULARY
from tarjuma.engines.phrase_based.confidence import estimate_confidence
from tarjuma.engines.phrase_based.explainer import Explainer
from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.phrase_based.option_collection import collect_options
from tarjuma.engines.phrase_based.renderer import Renderer
from tarjuma.engines.phrase_based.serialization import describe_model, serialize_model
from tarjuma.engines.phrase_based.source_batch import BatchVocabulary
from tarjuma.engines.phrase_based.tokenization import tokenize_source
from tarjuma.engines.results import LEARNED, PhraseTranslation
from tarjuma.linguistics.syntax.analysis import chunker_compilation
from tarjuma.linguistics.terminology import Glossary
from tarjuma.runtime.arrays import Array
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.parallel.executor import Executor, open_executor
from tarjuma.smt.decoder.beam_search import Decoder, DecoderSettings
from tarjuma.smt.decoder.precompilation import decoder_compilation
from tarjuma.smt.phrases.table import MAX_PHRASE_LENGTH, PHRASE_FEATURES
from tarjuma.smt.word_decoder.decoder import compute_channel_weights
from tarjuma.text.encoded_text import EncodedText
from tarjuma.text.language import Language
from tarjuma.text.tokenizer import Token, TokenKind
from tarjuma.text.vocabulary import UNKNOWN_ID
lazy from tarjuma.engines.phrase_based.adaptation.dynamic_phrase_table import DynamicPhraseTable
lazy from tarjuma.engines.phrase_based.adaptation.word_alignment import align_with_model
lazy from tarjuma.engines.phrase_based.moses.tokenized_decoding import MosesDecoder
lazy from tarjuma.smt.alignment_models.joint_training import MAX_ALIGNMENT_LENGTH
lazy from tarjuma.smt.decoder.mbr import select_mbr_hypotheses

_MAX_BEAM_FOR_FULL_BATCH = 100  # wider searches get proportionally smaller batches
_BEAM_PER_CANDIDATE = 10  # the cost of an n-best entry, in beam slots
_DIRECT_PROBABILITY = PHRASE_FEATURES.index("phrase_direct")

# `dataclass` would evaluate this annotation, and so import the adaptation code for every model.
type _OptionalDynamicTable = DynamicPhraseTable | None


@dataclass(frozen=True, eq=False)
class PhraseBasedEngine(TranslationEngine):
    """Decodes with `model`, the per-call `options`, and the phrases of any corrections."""

    model: PhraseBasedModel
    options: DecodingOptions = DecodingOptions()  # noqa: RUF009 (it is immutable)
    dynamic_table: _OptionalDynamicTable = None

    @property
    @override
    def source(self) -> Language:
        return self.model.source

    @property
    @override
    def target(self) -> Language:
        return self.model.target

    @property
    @override
    def digit_zero(self) -> str:
        return self.options.choose_digit_zero(self.target, self.model.truecaser.zero)

    @property
    @override
    def preserves_meaning(self) -> bool:
        return self.model.preserves_meaning

    @property
    @override
    def feature_names(self) -> Sequence[str]:
        return list(self._decoder.get_zero_features())

    @cached_property
    def _search(self) -> DecoderSettings:
        names = "beam", "options_per_phrase", "mbr"
        overrides = {name: getattr(self.options, name) for name in names}
        return replace(
            self.model.search,
            **{name: value for name, value in overrides.items() if value is not None},
        )

    @cached_property
    def _decoder(self) -> Decoder:
        decoder = self.model.decoder
        if self.dynamic_table:
            # The feature is what the language models would gain from the corrections, weighted.
            decoder = replace(decoder, weights={**decoder.weights, LEARNED: 1.0})
        if self._search != self.model.search:
            decoder = replace(decoder, settings=self._search)
        return decoder

    @override
    def describe(self) -> dict[str, Any]:
        return describe_model(self.model)

    @override
    def to_arrays(self) -> dict[str, Array]:
        return serialize_model(self.model)

    @override
    def configure(self, options: DecodingOptions) -> PhraseBasedEngine:
        decoder_compilation.start()
        if self.model.components.needs_syntax:
            chunker_compilation.start()
        model = self.model
        if options.tm_weight is not None:
            if not model.components.get(CHANNEL_MODEL):
                raise TarjumaError("`tm_weight` requires a model trained with preset word.")
            model = replace(
                model, weights={**model.weights, **compute_channel_weights(options.tm_weight)}
            )
        if options.without:
            model = model.with_oov_methods(model.oov_methods.with_disabled(options.without))
        engine = replace(self, model=model, options=options)
        _ = engine._decoder  # validates the search settings before any text is read
        return engine

    @override
    def adapt(self, corrections: Iterable[Correction], executor: Executor) -> PhraseBasedEngine:
        table = self.dynamic_table or DynamicPhraseTable.from_model(self.model)
        return replace(self, dynamic_table=table.with_corrections(corrections, executor))

    @override
    def tokenize(self, line: str, glossary: Glossary | None = None) -> list[Token]:
        return tokenize_source(self.model, line, glossary)

    @override
    def get_batch_size(self, nbest_size: int) -> int:
        beam = max(self._search.beam, _BEAM_PER_CANDIDATE * max(nbest_size, self._search.mbr))
        return TOKENS_PER_BATCH // max(1, beam // _MAX_BEAM_FOR_FULL_BATCH)

    @override
    def translate_batch(
        self, segments: Sequence[Segment], nbest_size: int, detail: Detail
    ) -> list[list[Hypothesis]]:
        model, decoder, search = self.model, self._decoder, self._search
        vocabulary = BatchVocabulary(model.target_vocabulary)
        batch = collect_options(
            model,
            [segment.tokens for segment in segments],
            vocabulary,
            search.options_per_phrase,
            extra_providers=[self.dynamic_table.add_options] if self.dynamic_table else (),
        )
        derivations = decoder.decode_batch(batch, nbest_size if nbest_size > 1 else search.mbr)
        if nbest_size == 1 and search.mbr > 1:
            derivations = select_mbr_hypotheses(
                derivations, derivations.get_target_ids(batch.options), decoder.score_scale
            )
        renderer = Renderer(model, segments, batch, vocabulary.added_words, self.digit_zero)
        explainer = Explainer(model, renderer, derivations) if Detail.SPANS in detail else None
        features = decoder.compute_named_features(batch, derivations) if detail else []
        nbest_lists: list[list[Hypothesis]] = [[] for _ in segments]
        segment_indices, scores = derivations.sentence_indices.tolist(), derivations.scores.tolist()
        for index, rendered in enumerate(renderer.render_derivations(derivations)):
            segment = segments[segment_indices[index]]
            hypothesis = Hypothesis(rendered.text, scores[index])
            if segment.tags:
                hypothesis.words = renderer.link_words(derivations, index, rendered)
            if features:
                hypothesis.features = features[index]
            if explainer:
                hypothesis.spans = explainer.explain_derivation(index, rendered)
                hypothesis.confidence = estimate_confidence(
                    model, features[index], hypothesis.spans, len(segment.tokens)
                )
            nbest_lists[segment_indices[index]].append(hypothesis)
        return nbest_lists

    @override
    def align_words(
        self, source_tokens: Sequence[Token], target_tokens: Sequence[Token]
    ) -> list[tuple[int, int]]:
        if (
            not 0 < len(source_tokens) <= MAX_ALIGNMENT_LENGTH
            or len(target_tokens) > MAX_ALIGNMENT_LENGTH
        ):
            return []
        source = EncodedText.from_tokens([source_tokens], self.source)
        target = EncodedText.from_tokens([target_tokens], self.target)
        with open_executor(1) as executor:
            links = align_with_model(self.model, (source, target), executor)
        return list(map(tuple, links.values.tolist()))

    @override
    def find_oov_words(self, tokens: Iterable[Token]) -> list[str]:
        keys = (token.normalized_form for token in tokens if token.kind is TokenKind.WORD)
        return [key for key in keys if self.model.source_vocabulary.get_id(key) == UNKNOWN_ID]

    @override
    def look_up_phrase(self, keys: Sequence[str], max_count: int) -> list[PhraseTranslation]:
        if not 0 < len(keys) <= MAX_PHRASE_LENGTH:
            return []
        table, spelling = self.model.table, self.model.truecaser
        entries = table.find_entries(list(map(self.model.source_vocabulary.get_id, keys))).tolist()
        entries.sort(key=lambda entry: -table.features[entry, _DIRECT_PROBABILITY])
        translations = []
        for entry in entries[:max_count]:
            target = table.targets.take(np.array([entry]))
            if any(
                " " in self.model.target_vocabulary.normalized_forms[word]
                for word in target.values.tolist()
            ):
                continue  # only the keys of protected text contain a space
            text = " ".join(
                spelling.spellings[index] for index in spelling.select_spellings(target).tolist()
            )
            probability = round(math.exp(table.features[entry, _DIRECT_PROBABILITY]), 4)
            count = round(float(table.counts[entry, 0]))
            translations.append(PhraseTranslation(text, probability, count))
        return translations

    @override
    def create_tokenized_decoder(self, options: DecodingOptions) -> TokenizedDecoder:
        if not (vocabulary := self.model.components.get(MOSES_VOCABULARY)):
            return super().create_tokenized_decoder(options)
        engine = self.configure(options)
        return MosesDecoder(engine.model, vocabulary, engine._search, options.beam is None)


def get_phrase_based_model(engine: TranslationEngine) -> PhraseBasedModel:
    """Return the model of `engine`. Raise TarjumaError if it is of another kind."""
    if not isinstance(engine, PhraseBasedEngine):
        raise TarjumaError("This command requires a phrase-based model.")
    return engine.model
