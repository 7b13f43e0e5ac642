"""Formats a model as the files of a Moses system, and text as the input of that system."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from tarjuma.engines.phrase_based.components import MOSES_VOCABULARY, PREORDERER
from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.phrase_based.moses.feature_names import MOSES_FEATURES
from tarjuma.engines.phrase_based.moses_vocabulary import escape_moses_text
from tarjuma.engines.phrase_based.option_collection import preorder_source
from tarjuma.runtime.arrays import Array, Ragged, compute_offsets
from tarjuma.runtime.errors import logger
from tarjuma.smt.decoder.copy_options import COPY
from tarjuma.smt.lm.arpa import RESERVED_WORDS, format_arpa
from tarjuma.smt.lm.arpa_text import format_arpa_words
from tarjuma.smt.phrases.table import PHRASE_FEATURES, PhraseTable
from tarjuma.smt.phrases.table_builder import get_source_phrases
from tarjuma.text.encoded_text import EncodedText
from tarjuma.text.tokenizer import Token, get_tokenizer
from tarjuma.text.vocabulary import LITERAL_ID, UNKNOWN_ID

_ENTRIES_PER_CHUNK = 20_000
_FACTORS = "input-factor=0 output-factor=0"
_CONFIG_TEMPLATE = f"""\
[input-factors]
0

[mapping]
0 T 0

[distortion-limit]
{{search.distortion_limit}}

[feature]
UnknownWordPenalty
WordPenalty
PhrasePenalty
PhraseDictionaryMemory name=TranslationModel0 num-features=4 {_FACTORS} \
table-limit={{search.options_per_phrase}} path={{prefix}}phrase-table.gz
LexicalReordering name=LexicalReordering0 num-features=6 {_FACTORS} \
type=wbe-msd-bidirectional-fe-allff path={{prefix}}reordering-table.gz
Distortion
KENLM name=LM0 factor=0 order={{order}} path={{prefix}}lm.arpa

[weight]
"""


def _get_moses_tokens(model: PhraseBasedModel) -> list[Sequence[str]]:
    """Return the escaped source tokens and target tokens, by word ID."""
    if moses_vocabulary := model.components.get(MOSES_VOCABULARY):
        return [moses_vocabulary.source, moses_vocabulary.target]
    first_id = len(RESERVED_WORDS)
    return [
        [
            *RESERVED_WORDS,
            *map(escape_moses_text, format_arpa_words(vocabulary.normalized_forms)[first_id:]),
        ]
        for vocabulary in (model.source_vocabulary, model.target_vocabulary)
    ]


def _join_rows(rows: Ragged, words: Sequence[str]) -> list[str]:
    """Return each of `rows`, which has indices into `words`, as space-separated text."""
    texts = list(map(words.__getitem__, rows.values.tolist()))
    return [" ".join(texts[start:end]) for start, end in pairwise(rows.offsets.tolist())]


def _format_links(masks: Ragged) -> list[str]:
    """Return each row of link `masks`, one per target word, as text such as "0-0 1-1"."""
    word_indices, source_positions = np.nonzero(masks.values[:, None] >> np.arange(16) & 1)
    target_positions = word_indices - masks.offsets[masks.compute_row_indices()[word_indices]]
    links, inverse = np.unique(source_positions << 16 | target_positions, return_inverse=True)
    texts = [f"{link >> 16}-{link & 0xFFFF}" for link in links.tolist()]
    return _join_rows(Ragged(inverse, np.searchsorted(word_indices, masks.offsets)), texts)


def _format_table(
    table: PhraseTable, tokens: list[Sequence[str]], reordering: bool
) -> Iterator[str]:
    """Yield the phrase table, or with `reordering` the reordering table, in chunks.

    The entries of a source phrase are contiguous, which is the only order that Moses' tools need.
    Source phrases with reserved words are omitted.
    """
    sources, nodes = (
        get_source_phrases(table),
        Ragged(table.ranking, table.entry_offsets).compute_row_indices(),
    )
    is_exportable = Ragged(sources.values <= LITERAL_ID, sources.offsets).sum_rows() == 0
    source_counts = np.bincount(nodes, table.counts[:, 0])
    exported_indices = np.flatnonzero(is_exportable[nodes])
    log_scores = table.reordering if reordering else table.features[:, : len(PHRASE_FEATURES)]
    for start in range(0, len(exported_indices), _ENTRIES_PER_CHUNK):
        entries = table.ranking[exported_indices[start : start + _ENTRIES_PER_CHUNK]]
        scores = np.exp(log_scores[entries].astype(float))
        template = "%s ||| %s |||" + " %.6g" * scores.shape[1]
        columns = [
            _join_rows(sources.take(nodes[entries]), tokens[0]),
            _join_rows(table.targets.take(entries), tokens[1]),
            *scores.T.tolist(),
        ]
        if not reordering:
            template += " ||| %s ||| %.7g %.7g %.7g ||| |||"
            counts: list[Array] = [table.counts[entries, 1], source_counts[nodes[entries]]]
            columns.append(_format_links(Ragged(table.links, table.word_offsets).take(entries)))
            columns += [count.tolist() for count in (*counts, table.counts[entries, 0])]
        yield "".join(map(f"{template}\n".__mod__, zip(*columns, strict=True)))


def _format_config(model: PhraseBasedModel, directory: Path) -> Iterator[str]:
    prefix = f"{directory.resolve().as_posix()}/"
    if len(prefix.split()) > 1 or "#" in prefix:
        prefix = ""
        logger.warning("Moses cannot parse the path %s, so run it in that directory.", directory)
    yield _CONFIG_TEMPLATE.format(
        search=model.search, prefix=prefix, order=model.language_model.order
    )
    weights = dict(model.weights)
    if moses_vocabulary := model.components.get(MOSES_VOCABULARY):
        weights[COPY] = float(moses_vocabulary.oov_score[0])
    for label, (names, factor) in MOSES_FEATURES.items():
        yield f"{label}= {' '.join(f'{weights[name] / factor:.7g}' for name in names)}\n"


def format_moses_files(model: PhraseBasedModel, directory: Path) -> dict[str, Iterator[str]]:
    """Return the text of each file of `model`'s Moses system in `directory`, lazily, by name."""
    tokens = _get_moses_tokens(model)
    return {
        "phrase-table.gz": _format_table(model.table, tokens, reordering=False),
        "reordering-table.gz": _format_table(model.table, tokens, reordering=True),
        "lm.arpa": format_arpa(model.language_model, tokens[1]),
        "moses.ini": _format_config(model, directory),
    }


def format_moses_input(model: PhraseBasedModel, lines: Sequence[str]) -> list[str]:
    """Return `lines` tokenized, normalized, escaped and pre-ordered for `model`'s Moses system."""

    def format_token(token: Token) -> str:
        word_id = (
            UNKNOWN_ID
            if token.is_protected
            else model.source_vocabulary.get_id(token.normalized_form)
        )
        form = (
            token.text
            if word_id == UNKNOWN_ID
            else model.source_vocabulary.normalized_forms[word_id]
        )
        return escape_moses_text("_".join(form.split()))

    sentences = list(map(get_tokenizer(model.source).tokenize, lines))
    words = [format_token(token) for tokens in sentences for token in tokens]
    order = np.arange(len(words))
    if model.components.get(PREORDERER) and words:
        text = EncodedText.from_tokens(sentences, model.source)
        word_ids = text.to_word_ids(model.source_vocabulary).values
        order, *_ = preorder_source(model, list(chain.from_iterable(sentences)), text, word_ids)
    return _join_rows(Ragged(order, compute_offsets(list(map(len, sentences)))), words)
