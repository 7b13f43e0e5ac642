"""The registry of a model's optional components.

A component is added by one `ComponentType` row. The row tells how it is trained, loaded and
weighted, and how it takes part in decoding.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from tarjuma.engines.phrase_based.features.class_lm import CLASS_LM_FEATURE, ClassLanguageModel
from tarjuma.engines.phrase_based.features.lexical_selection import (
    LEXICAL_SELECTION_FEATURE,
    LexicalSelectionModel,
)
from tarjuma.engines.phrase_based.features.sparse import SparseFeatures
from tarjuma.engines.phrase_based.moses_vocabulary import MosesVocabulary
from tarjuma.engines.phrase_based.preordering.preorderer import Preorderer
from tarjuma.engines.phrase_based.source_batch import OptionProvider, SourceBatch
from tarjuma.runtime.arrays import Array
from tarjuma.runtime.storage.model_file import ArrayStore, prefix_array_names
from tarjuma.runtime.storage.quantization import round_significand
from tarjuma.smt.decoder.beam_search import LanguageModelFeature
from tarjuma.smt.decoder.operation_sequence import OPERATION_FEATURE, OperationSequenceModel
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch
from tarjuma.smt.lm.model import NgramModel
from tarjuma.smt.phrases.extraction import AlignedCorpus
from tarjuma.smt.word_decoder.decoder import ChannelModel

_BACKGROUND_FEATURE = "background_model"
_ALIGNER_SIGNIFICANT_BITS = 8


class VocabularySizes(NamedTuple):
    """The bounds against which a component validates its word ids."""

    source: int
    target: int


@dataclass(frozen=True, eq=False)
class ComponentType[Component]:
    """How the engine handles one kind of component."""

    prefix: str  # of its arrays in a model file
    load: Callable[[ArrayStore, VocabularySizes], Component]
    serialize: Callable[[Any], Mapping[str, Array]] = lambda component: component.to_arrays()
    quantize: Callable[[Component], Component] = lambda component: component  # for compact models
    name: str = ""  # for `use` and `without`, if users can choose it
    description: str = ""  # for the notice of `export moses`, if Moses cannot express it
    # From the pre-ordered corpus. None for those that `training` schedules as a stage of its own.
    train: Callable[[AlignedCorpus], Component] | None = None
    get_initial_weights: Callable[[Component], Mapping[str, float]] = lambda _: {}
    needs_syntax: Callable[[Component], bool] = lambda _: False
    # At most one of these two: an n-gram feature over target word ids, or an `OptionProvider`.
    create_sequence_model: Callable[[Component, Array], LanguageModelFeature] | None = None
    provide_options: (
        Callable[[Component, TranslationOptionBatch, SourceBatch], TranslationOptionBatch] | None
    ) = None


def _quantize_aligner_tables(tables: Mapping[str, Array]) -> Mapping[str, Array]:
    return {
        name: round_significand(array, _ALIGNER_SIGNIFICANT_BITS)
        if array.dtype.kind == "f"
        else array
        for name, array in tables.items()
    }


# Sequence models and option providers apply in this order.
COMPONENT_TYPES: tuple[ComponentType[Any], ...] = (
    PREORDERER := ComponentType[Preorderer](
        "preorderer",
        lambda stored, _: Preorderer.from_arrays(stored),
        quantize=Preorderer.quantize,
        name="preordering",
        description="pre-ordering, which `tarjuma export text` can do for it",
        needs_syntax=lambda preorderer: preorderer.uses_syntax,
    ),
    # Of all the target text, when the main language model is of the in-domain text only.
    BACKGROUND_LM := ComponentType[NgramModel](
        "background",
        lambda stored, sizes: NgramModel.from_arrays(stored, sizes.target),
        description="the second language model, of all the target text",
        get_initial_weights=lambda _: {_BACKGROUND_FEATURE: 0.1},
        create_sequence_model=partial(LanguageModelFeature, _BACKGROUND_FEATURE),
    ),
    CLASS_LM := ComponentType[ClassLanguageModel](
        "class_model",
        lambda stored, sizes: ClassLanguageModel.from_arrays(stored, sizes.target),
        name="classes",
        description="the class language model",
        get_initial_weights=lambda _: {CLASS_LM_FEATURE: 0.2},
        create_sequence_model=lambda model, _: model.to_decoder_feature(),
    ),
    OPERATION_MODEL := ComponentType[OperationSequenceModel](
        "operations",
        lambda stored, _: OperationSequenceModel.from_arrays(stored),
        name=OPERATION_FEATURE,
        description="the operation sequence model",
        train=OperationSequenceModel.train,
        get_initial_weights=lambda _: {OPERATION_FEATURE: 0.1},
    ),
    LEXICAL_SELECTION := ComponentType[LexicalSelectionModel](
        "context",
        lambda stored, sizes: LexicalSelectionModel.from_arrays(stored, sizes.target),
        quantize=LexicalSelectionModel.quantize,
        name=LEXICAL_SELECTION_FEATURE,
        description="the context model",
        get_initial_weights=lambda _: {LEXICAL_SELECTION_FEATURE: 0.4},
        needs_syntax=lambda model: model.uses_syntax,
        provide_options=LexicalSelectionModel.score_options,
    ),
    ComponentType[SparseFeatures](
        "sparse",
        lambda stored, _: SparseFeatures.from_arrays(stored),
        name="sparse",
        description="sparse features",
        train=SparseFeatures.train,
        get_initial_weights=lambda features: dict.fromkeys(features.names, 0.0),
        provide_options=SparseFeatures.score_options,
    ),
    # The tables of WordAligner.from_arrays, validated when corrections first need them.
    ALIGNER_TABLES := ComponentType[Mapping[str, Array]](
        "aligner",
        lambda stored, _: stored.arrays,
        serialize=dict,
        quantize=_quantize_aligner_tables,
    ),
    # Of the word preset, which has a decoder of its own.
    CHANNEL_MODEL := ComponentType[ChannelModel](
        "channel", lambda stored, sizes: ChannelModel.from_arrays(stored, *sizes)
    ),
    # Of an imported system.
    MOSES_VOCABULARY := ComponentType[MosesVocabulary](
        "moses_words", lambda stored, sizes: MosesVocabulary.from_arrays(stored, *sizes)
    ),
)


@dataclass(frozen=True)
class ModelComponents:
    """The components of one model, by type. A value of None means that it has none."""

    by_type: Mapping[ComponentType[Any], Any] = field(default_factory=dict)

    def __iter__(self) -> Iterator[tuple[ComponentType[Any], Any]]:
        """Yield the present components with their types, in registry order."""
        return ((kind, self.by_type[kind]) for kind in COMPONENT_TYPES if self.by_type.get(kind))

    def __or__(self, by_type: Mapping[ComponentType[Any], Any]) -> ModelComponents:
        return ModelComponents({**self.by_type, **by_type})

    def get[Component](self, kind: ComponentType[Component]) -> Component | None:
        """Return the component of type `kind`, or None."""
        return self.by_type.get(kind)

    @classmethod
    def train(cls, names: Iterable[str], corpus: AlignedCorpus) -> ModelComponents:
        """Train those of the components `names` that need nothing but `corpus`."""
        selected = [kind for kind in COMPONENT_TYPES if kind.name in {*names}]
        return cls({kind: kind.train(corpus) for kind in selected if kind.train})

    @property
    def needs_syntax(self) -> bool:
        """Whether any component reads the tags and chunks of the source."""
        return any(kind.needs_syntax(component) for kind, component in self)

    @property
    def option_providers(self) -> list[OptionProvider]:
        """The providers that run after the standard ones."""
        return [
            partial(kind.provide_options, component)
            for kind, component in self
            if kind.provide_options
        ]

    def create_sequence_models(self, word_ids: Array) -> list[LanguageModelFeature]:
        """Return the components' n-gram features over the target vocabulary `word_ids`."""
        return [
            kind.create_sequence_model(component, word_ids)
            for kind, component in self
            if kind.create_sequence_model
        ]

    def get_initial_weights(self) -> dict[str, float]:
        """Return the untuned weight of every feature that the components add."""
        weights: dict[str, float] = {}
        for kind, component in self:
            weights |= kind.get_initial_weights(component)
        return weights

    def quantize(self) -> ModelComponents:
        """Return the components with their weights rounded for a compact model."""
        return ModelComponents({kind: kind.quantize(component) for kind, component in self})

    def to_arrays(self) -> dict[str, Array]:
        """Return the arrays of all components, each under its type's prefix."""
        arrays: dict[str, Array] = {}
        for kind, component in self:
            arrays |= prefix_array_names(kind.prefix, kind.serialize(component))
        return arrays

    @classmethod
    def from_arrays(cls, stored: ArrayStore, sizes: VocabularySizes) -> ModelComponents:
        """Load and validate every component that has arrays in `stored`."""
        stores = {kind: stored.get_component(kind.prefix) for kind in COMPONENT_TYPES}
        return cls(
            {kind: kind.load(store, sizes) for kind, store in stores.items() if store.arrays}
        )
