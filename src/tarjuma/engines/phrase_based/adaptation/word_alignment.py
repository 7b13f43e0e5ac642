"""Word alignment of corrections."""

from tarjuma.alignment.words.aligner import (
    DictionaryLookup,
    WordAligner,
    permute_source_side,
    tag_with_builtin_taggers,
)
from tarjuma.alignment.words.dictionary_priors import create_builtin_lookup
from tarjuma.engines.phrase_based.components import ALIGNER_TABLES
from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.runtime.arrays import Array, Ragged
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.runtime.storage.model_file import ArrayStore
from tarjuma.smt.alignment_models.symmetrization import SYMMETRIZATION_METHODS, symmetrize_alignment
from tarjuma.text.encoded_text import EncodedText


def _get_builtin_dictionaries(model: PhraseBasedModel) -> list[DictionaryLookup]:
    return (
        [create_builtin_lookup(model.source, model.target)] if model.builtin and model.oov else []
    )


def align_with_model(
    model: PhraseBasedModel, texts: tuple[EncodedText, EncodedText], executor: Executor
) -> Ragged:
    """Return the links of a few sentence pairs, `texts`, each aligned independently by `model`."""
    vocabularies = model.source_vocabulary, model.target_vocabulary
    if tables := model.components.get(ALIGNER_TABLES):
        aligner = WordAligner.from_arrays(ArrayStore(tables), *vocabularies)
    else:
        aligner = WordAligner.from_vocabularies(*vocabularies)
    return symmetrize_alignment(
        aligner.align(texts, executor, _get_builtin_dictionaries(model)), SYMMETRIZATION_METHODS[0]
    )


def align_with_new_aligner(
    model: PhraseBasedModel,
    texts: tuple[EncodedText, EncodedText],
    order: Array,
    seed_dictionary: DictionaryLookup,
    executor: Executor,
) -> Ragged:
    """Return the links of many sentence pairs, `texts`, from an aligner trained on them.

    That aligner also learns their OOV words; `seed_dictionary` is its prior. The links refer to
    the pre-ordered source, which has token `order[p]` at position p.
    """
    preordered_texts, tags = permute_source_side(
        order, texts, tag_with_builtin_taggers(texts, executor)
    )
    vocabularies = texts[0].build_vocabulary(), texts[1].build_vocabulary()
    dictionaries = [seed_dictionary, *_get_builtin_dictionaries(model)]
    _, alignment = WordAligner.train(
        preordered_texts, vocabularies, executor, dictionaries, tags=tags
    )
    return symmetrize_alignment(alignment, SYMMETRIZATION_METHODS[0])
