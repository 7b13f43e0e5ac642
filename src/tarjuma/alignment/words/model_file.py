"""Saves and loads a word aligner. A translation model stores one under the same array names."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from tarjuma.alignment.words.aligner import WordAligner
from tarjuma.alignment.words.dictionary_priors import AlignerDictionary
from tarjuma.runtime.atomic_writes import write_atomically
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.paths import FilePath, get_display_name
from tarjuma.runtime.permissions import FilePermissions
from tarjuma.runtime.storage import model_file
from tarjuma.runtime.storage.model_kinds import ALIGNER, FORMAT_VERSION, open_model_file
from tarjuma.text.language import Language, get_language
from tarjuma.text.tokenizer import get_tokenizer
from tarjuma.text.vocabulary import Vocabulary


class SavedAligner(NamedTuple):
    """The contents of an aligner's model file."""

    source: Language
    target: Language
    aligner: WordAligner
    dictionary: AlignerDictionary  # saved for the word pairs that do not occur in the training text
    builtin: bool  # whether the built-in lexicon supplies priors

    def save(self, path: FilePath, permissions: FilePermissions) -> None:
        """Write the model file atomically to `path`, with `permissions`."""
        metadata = {
            "format": FORMAT_VERSION,
            "kind": ALIGNER,
            "source": self.source.code,
            "target": self.target.code,
            "builtin": self.builtin,
        }
        columns = list(map(model_file.pack_strings, self.dictionary))
        arrays = {
            "source_words": model_file.pack_strings(
                self.aligner.source_vocabulary.normalized_forms
            ),
            "target_words": model_file.pack_strings(
                self.aligner.target_vocabulary.normalized_forms
            ),
            **model_file.prefix_array_names("aligner", self.aligner.tables._asdict()),
            **model_file.prefix_array_names(
                "dictionary", dict(zip(AlignerDictionary._fields, columns, strict=True))
            ),
        }
        with write_atomically(path, permissions) as stream:
            model_file.write_arrays(stream, metadata, arrays)


def load_aligner(path: FilePath) -> SavedAligner:
    """Return the aligner in the aligner or translation model file at `path`."""

    def deserialize_aligner(
        metadata: Mapping[str, Any], store: model_file.ArrayStore
    ) -> SavedAligner:
        if not store.get_component("aligner").arrays:
            raise TarjumaError(
                f"{get_display_name(path)} contains no word aligner. "
                "Create one with `tarjuma align words --save`."
            )
        source, target = get_language(metadata["source"]), get_language(metadata["target"])
        vocabularies = (
            Vocabulary(store.get_strings(name), get_tokenizer(side).normalizer)
            for name, side in (("source_words", source), ("target_words", target))
        )
        aligner = WordAligner.from_arrays(store.get_component("aligner"), *vocabularies)
        dictionary_store, dictionary = store.get_component("dictionary"), AlignerDictionary([], [])
        if dictionary_store.arrays:
            dictionary = AlignerDictionary(
                *map(dictionary_store.get_strings, AlignerDictionary._fields)
            )
        model_file.check_invariant(
            len(dictionary.sources) == len(dictionary.targets), "the dictionary"
        )
        return SavedAligner(source, target, aligner, dictionary, bool(metadata["builtin"]))

    return open_model_file(path, deserialize_aligner)
