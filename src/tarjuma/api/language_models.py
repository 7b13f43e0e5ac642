"""The `lm` commands: n-gram language models and word counts of plain text."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from tarjuma.runtime.arguments import as_list
from tarjuma.runtime.arrays import Ragged, compute_offsets
from tarjuma.runtime.atomic_writes import check_output_path, write_atomically, write_text_files
from tarjuma.runtime.errors import TarjumaError, check_range, logger
from tarjuma.runtime.files import read_blocks, split_lines
from tarjuma.runtime.paths import FilePath, get_display_name
from tarjuma.runtime.permissions import UNRESTRICTED, FilePermissions
from tarjuma.runtime.storage import model_file
from tarjuma.runtime.storage.model_kinds import FORMAT_VERSION, NGRAMS, TRANSLATOR, open_model_file
from tarjuma.smt.lm.arpa import LOG_10, RESERVED_WORDS, format_arpa, read_arpa
from tarjuma.smt.lm.arpa_text import format_arpa_words, read_language_model_header
from tarjuma.smt.lm.kneser_ney import estimate_kneser_ney
from tarjuma.smt.lm.model import NgramModel
from tarjuma.text.encoded_text import encode_lines
from tarjuma.text.language import Language, get_language
from tarjuma.text.vocabulary import END_ID, START_ID, UNKNOWN_ID
from tarjuma.text.whitespace_fields import create_id_map, split_fields

_LANGUAGE_COMMENT = "# tarjuma tokens of language "  # starts an ARPA file, before a language code


def _tokenize_blocks(
    blocks: Iterable[str], text_language: Language | None
) -> tuple[Ragged, list[str]]:
    """Return each line as word ids, without <s> and </s>, and the words, from RESERVED_WORDS on."""
    if text_language:
        text = encode_lines(chain.from_iterable(map(split_lines, blocks)), text_language)
        vocabulary = text.build_vocabulary()
        lines, words = text.to_word_ids(vocabulary), format_arpa_words(vocabulary.normalized_forms)
    else:
        lines, words = split_fields(blocks)
    word_ids = create_id_map(RESERVED_WORDS)
    lines = lines.map_values(np.array([word_ids[word] for word in words], np.int32))
    keep_mask = (lines.values != START_ID) & (lines.values != END_ID)
    return Ragged(lines.values[keep_mask], compute_offsets(keep_mask)[lines.offsets]), list(
        word_ids
    )


def read_sentences(
    files: FilePath | Iterable[FilePath], lang: str | None
) -> tuple[Ragged, list[str]]:
    """Return the lines of `files` as word ids, and the words by id.

    Text is tokenized as `lang`, or split at spaces if that is None.
    """
    paths = as_list(files)
    blocks = chain.from_iterable(map(read_blocks, paths))
    sentences, words = _tokenize_blocks(blocks, get_language(lang) if lang else None)
    if not len(sentences.values):
        raise TarjumaError(f"There are no words in {', '.join(map(get_display_name, paths))}.")
    return sentences, words


def is_arpa_path(path: FilePath) -> bool:
    """Return whether a language model is saved to `path` as ARPA text, not as a binary model."""
    return os.fspath(path).lower().endswith((".arpa", ".arpa.gz"))


class Perplexity(NamedTuple):
    """The result of `lm_perplexity`. The field names are the command's JSON keys."""

    perplexity: float  # per token, counting OOV words and sentence ends
    perplexity_of_known: float  # without the OOV words
    log10_probability: float
    lines: int
    tokens: int
    unknown_words: int


@dataclass(frozen=True)
class LanguageModel:
    """An n-gram model with its vocabulary, which scores plain text."""

    ngrams: NgramModel
    words: Sequence[str]  # by id
    language: Language | None  # whose tokenizer it uses; None if text is split at spaces
    permissions: FilePermissions = UNRESTRICTED  # of its source files; `save` applies them

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return {word: word_id for word_id, word in enumerate(self.words)}

    def _encode(self, blocks: Iterable[str]) -> Ragged:
        lines, words = _tokenize_blocks(blocks, self.language)
        model_ids = np.array([self._word_ids.get(word, UNKNOWN_ID) for word in words], np.int32)
        return lines.map_values(model_ids)

    def score(self, text: str | Iterable[str]) -> Any:
        """Return the log10 probability of the sentence `text` with </s>; for a list, of each."""
        lines = "".join(line.replace("\n", " ") + "\n" for line in as_list(text))
        scores = (self.ngrams.score(self._encode([lines] if lines else [])) / LOG_10).tolist()
        return scores[0] if isinstance(text, str) else scores

    def perplexity(self, files: FilePath | Iterable[FilePath]) -> Perplexity:
        """Return the perplexity on `files`, which have one sentence per line."""
        log_probability = oov_log_probability = 0.0
        line_count = token_count = oov_count = 0
        for block in chain.from_iterable(map(read_blocks, as_list(files))):
            lines = self._encode([block])
            word_scores = np.empty(len(lines.values))
            log_probability += self.ngrams.score(lines, token_scores=word_scores).sum()
            oov_log_probability += word_scores[lines.values == UNKNOWN_ID].sum()
            line_count += lines.row_count
            token_count += lines.row_count + len(word_scores)
            oov_count += int((lines.values == UNKNOWN_ID).sum())
        if not line_count:
            raise TarjumaError("There is no text to measure.")
        cross_entropies = (
            -log_probability / token_count,
            (oov_log_probability - log_probability) / (token_count - oov_count),
        )
        with_oov, without_oov = np.exp(cross_entropies).tolist()
        log10_probability = float(log_probability / LOG_10)
        return Perplexity(
            with_oov, without_oov, log10_probability, line_count, token_count, oov_count
        )

    def format_arpa(self) -> Iterator[str]:
        """Yield the model in ARPA format, in chunks."""
        if self.language:
            yield f"{_LANGUAGE_COMMENT}{self.language.code}\n"
        yield from format_arpa(self.ngrams, self.words)

    def save(self, path: FilePath) -> None:
        """Write ARPA if `path` ends in .arpa or .arpa.gz, else a binary model that loads faster."""
        if is_arpa_path(path):
            write_text_files({path: self.format_arpa()}, self.permissions)
            return
        code = self.language.code if self.language else None
        arrays = model_file.prefix_array_names("language_model", self.ngrams.to_arrays())
        arrays["words"] = model_file.pack_strings(self.words)
        with write_atomically(path, self.permissions) as stream:
            model_file.write_arrays(
                stream, {"format": FORMAT_VERSION, "kind": NGRAMS, "target": code}, arrays
            )


def _deserialize_language_model(
    description: Mapping[str, Any], store: model_file.ArrayStore
) -> LanguageModel:
    if description["kind"] not in (NGRAMS, TRANSLATOR):
        raise TarjumaError(f"This {description['kind']} contains no word language model.")
    code = description["target"]
    if description["kind"] == NGRAMS:
        words = store.get_strings("words")
    elif store.get_component("moses_words").arrays:  # an imported model, whose caseless keys repeat
        words, code = store.get_component("moses_words").get_strings("target"), None
    else:
        words = format_arpa_words(store.get_strings("target_words"))
    model_file.check_invariant(len(words) >= len(RESERVED_WORDS), "the vocabulary")
    ngrams = NgramModel.from_arrays(store.get_component("language_model"), len(words))
    return LanguageModel(ngrams, words, code and get_language(code))


def lm_load(model: FilePath | LanguageModel) -> LanguageModel:
    """Return the language model in `model`: an ARPA file, a binary model or a translation model."""
    if isinstance(model, LanguageModel):
        return model
    permissions = FilePermissions.from_paths([model])
    if read_language_model_header(model)[7:10] == b'\0{"':
        return replace(open_model_file(model, _deserialize_language_model), permissions=permissions)
    word_ids = create_id_map(RESERVED_WORDS)
    ngrams, comments = read_arpa(model, word_ids)
    match = re.match(_LANGUAGE_COMMENT + r"(\S+)", comments)
    text_language = get_language(match[1]) if match else None
    return LanguageModel(ngrams.to_model(len(word_ids)), list(word_ids), text_language, permissions)


def lm_train(
    files: FilePath | Iterable[FilePath], *, lang: str | None = None, order: int = 5
) -> LanguageModel:
    """Return a modified Kneser-Ney model of this `order`, trained on the lines of `files`.

    Text is tokenized as `lang`, or split at spaces if that is None.
    """
    check_range("order", order, 1, 20)
    files = as_list(files)
    sentences, words = read_sentences(files, lang)
    ngrams, fallback_orders = estimate_kneser_ney(sentences, len(words), order)
    if fallback_orders:
        lengths = ", ".join(map(str, fallback_orders))
        logger.warning("Too little text to estimate discounts for n-grams of length %s.", lengths)
    return LanguageModel(
        ngrams, words, get_language(lang) if lang else None, FilePermissions.from_paths(files)
    )


def lm_score(text: str | Iterable[str], model: FilePath | LanguageModel) -> Any:
    """Return the log10 probability of the sentence `text` under `model`; for a list, of each."""
    return lm_load(model).score(text)


def lm_perplexity(
    files: FilePath | Iterable[FilePath], model: FilePath | LanguageModel
) -> Perplexity:
    """Return the perplexity of `model` on `files`, which have one sentence per line."""
    return lm_load(model).perplexity(files)


def lm_convert(model: FilePath | LanguageModel, output: FilePath) -> None:
    """Save `model` to `output`: as ARPA if that ends in .arpa or .arpa.gz, else in binary form."""
    inputs = [] if isinstance(model, LanguageModel) else [model]
    check_output_path(output, inputs, is_model=not is_arpa_path(output))
    lm_load(model).save(output)


def lm_words(
    files: FilePath | Iterable[FilePath],
    *,
    lang: str | None = None,
    top: int | None = None,
    min_count: int = 1,
) -> dict[str, int]:
    """Return the count of each word of `files`, most frequent first.

    Only the `top` words that occur at least `min_count` times are listed. Text is tokenized as
    `lang`, or split at spaces if that is None.
    """
    check_range("top", 1 if top is None else top, 1, 2**31)
    check_range("min_count", min_count, 1, 2**31)
    sentences, words = read_sentences(files, lang)
    counts = zip(words, np.bincount(sentences.values).tolist(), strict=False)
    ranking = sorted(counts, key=lambda entry: (-entry[1], entry[0]))
    return {word: count for word, count in ranking[:top] if count >= min_count}
