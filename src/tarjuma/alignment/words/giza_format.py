"""Formats a corpus and its trained IBM models as the files of GIZA++."""

import decimal
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from tarjuma.runtime.arrays import Array, Ragged, unpack_pair_keys
from tarjuma.smt.alignment_models.fertility_distortion import (
    FIRST_NON_HEAD_ROW,
    MAX_DISTANCE,
    POSITION_COUNT,
    WORD_CLASS_COUNT,
    get_distortion_table_shape,
)
from tarjuma.smt.alignment_models.ibm_training import IbmModelChain
from tarjuma.smt.lm.mkcls_format import FIRST_MKCLS_CLASS, build_class_table, format_class_lines
from tarjuma.text.encoded_text import EncodedText

_FIRST_WORD_ID = 2  # 0 is the null word, and 1 the unknown word
_MIN_DISTORTION_PROBABILITY = 1e-7  # table entries below these two thresholds are omitted
_MIN_TRANSLATION_PROBABILITY = 1e-5


def assign_giza_ids(text: EncodedText, tokenized: bool) -> tuple[Ragged, list[str]]:
    """Return the sentences of `text` as GIZA++ word ids, and the word of each id.

    Words are surface forms if `tokenized` is true, and normalized forms otherwise.
    """
    words = text.surface_forms
    if not tokenized:
        forms = zip(text.normalized_forms, text.surface_forms, strict=True)
        words = [
            "_".join(surface_form.split()) if " " in key else key for key, surface_form in forms
        ]
    id_by_word: dict[str, int] = {}
    word_ids = np.zeros(len(words), np.int32)
    for form in np.flatnonzero(text.form_counts).tolist():
        word_ids[form] = id_by_word.setdefault(words[form], len(id_by_word) + _FIRST_WORD_ID)
    return text.form_ids.map_values(word_ids), ["NULL", "UNK", *id_by_word]


def _format_rows(row_format: str, *columns: Array) -> Iterator[str]:
    yield "".join(
        map(f"{row_format}\n".__mod__, zip(*(column.tolist() for column in columns), strict=True))
    )


def _format_translation_tables(
    models: IbmModelChain, vocabularies: Sequence[Array]
) -> dict[str, Iterable[str]]:
    """The probabilities are normalized expected counts, without the smoothing used in training."""
    source_ids, expected_counts = models.keys >> 32, models.pair_counts + np.float64(1e-30)
    probabilities = expected_counts / np.bincount(source_ids, expected_counts)[source_ids]
    entries = np.flatnonzero(probabilities >= _MIN_TRANSLATION_PROBABILITY)
    entries = entries[np.argsort(models.keys[entries])]
    (sources, targets), counts = unpack_pair_keys(models.keys[entries]), expected_counts[entries]
    null_targets = np.flatnonzero(np.bincount(models.target.values))
    forward_columns = (
        np.append(0 * null_targets, sources),
        np.append(null_targets, targets),
        np.append(
            models.null_probabilities[null_targets] / models.null_probabilities[null_targets].sum(),
            probabilities[entries],
        ),
    )
    order = np.argsort(targets, kind="stable")
    inverse_probabilities = (counts / np.bincount(targets, counts)[targets])[order]
    sources, targets = sources[order], targets[order]
    return {
        "t3.final": _format_rows("%d %d %g", *forward_columns),
        "ti.final": _format_rows("%d %d %g", targets, sources, inverse_probabilities),
        "actual.ti.final": _format_rows(
            "%s %s %g", vocabularies[1][targets], vocabularies[0][sources], inverse_probabilities
        ),
    }


def _format_position_table(models: IbmModelChain, model_number: int) -> Iterator[str]:
    """Rows are `i j l 100 p` for Model 2 and `j i 100 m p` for Model 3, for observed conditions."""
    is_observed = (
        models.estimate_viterbi_distortions(model_number)
        .distortion_counts.reshape(get_distortion_table_shape(model_number))
        .sum(axis=1)
        > 0
    )
    table = models.distortion_tables[model_number].reshape(get_distortion_table_shape(model_number))
    rows, positions = np.nonzero((table > _MIN_DISTORTION_PROBABILITY) & is_observed[:, None])
    row_format = (
        f"%d %d %d {MAX_DISTANCE} %g" if model_number == 2 else f"%d %d {MAX_DISTANCE} %d %g"
    )
    yield from _format_rows(
        row_format, positions, rows % POSITION_COUNT, rows // POSITION_COUNT, table[rows, positions]
    )


def _format_model4_distortions(models: IbmModelChain) -> Iterator[str]:
    """Rows are the previous cept's class, the word's class, a jump and its probability.

    The first class is 0 at the start of a sentence, and -1 for a non-head word of a cept.
    """
    table = models.distortion_tables[4].reshape(get_distortion_table_shape(4))
    rows, jumps = np.nonzero(table > _MIN_DISTORTION_PROBABILITY)
    previous_classes = rows // WORD_CLASS_COUNT + FIRST_MKCLS_CLASS
    (
        previous_classes[rows >= FIRST_NON_HEAD_ROW - WORD_CLASS_COUNT],
        previous_classes[rows >= FIRST_NON_HEAD_ROW],
    ) = 0, -1
    target_classes = rows % WORD_CLASS_COUNT + FIRST_MKCLS_CLASS
    yield from _format_rows(
        "%d %d %d %g", previous_classes, target_classes, jumps - MAX_DISTANCE, table[rows, jumps]
    )


def _format_alignments(
    models: IbmModelChain, vocabularies: Sequence[Array], line_indices: Array
) -> Iterator[str]:
    links, context = models.links, decimal.Context(prec=6)  # a float underflows for long pairs
    for row, (line_index, score) in enumerate(
        zip(line_indices.tolist(), models.viterbi_scores.tolist(), strict=True)
    ):
        source = ["NULL", *vocabularies[0][models.source.get_row(row)]]
        target = vocabularies[1][models.target.get_row(row)]
        cepts = [""] * len(source)
        for position, link in enumerate(links.get_row(row).tolist(), 1):
            cepts[link + 1] += f"{position} "
        yield (
            f"# Sentence pair ({line_index + 1}) source length {len(source) - 1} target length "
            f"{len(target)} alignment score : {context.exp(decimal.Decimal(score)):g}\n"
            f"{' '.join(target)} \n"
            f"{''.join(map('{} ({{ {}}}) '.format, source, cepts, strict=True))}\n"
        )


def _format_perplexities(models: IbmModelChain) -> Iterator[str]:
    yield "#trnsz\ttstsz\titer\tmodel\ttrn-pp\t\ttest-pp\t\ttrn-vit-pp\t\ttst-vit-pp\n"
    for iteration, (model_name, perplexity, viterbi) in enumerate(models.iterations):
        columns = f"{perplexity:g}\t\tN/A\t\t{f'{viterbi:g}' if viterbi else 'N/A'}\t\tN/A"
        yield f"{models.source.row_count}\t0\t{iteration}\t{model_name}\t{columns}\n"


def format_model_files(
    models: IbmModelChain, vocabularies: Sequence[Array], line_indices: Array
) -> dict[str, Iterable[str]]:
    """Return the tables, alignments and perplexities of `models`, by file extension.

    `vocabularies` holds each side's words by id, and `line_indices` each pair's input line.
    """
    word_ids = np.arange(_FIRST_WORD_ID, len(vocabularies[0]))
    fertilities = models.fertilities[_FIRST_WORD_ID:].T
    return {
        **_format_translation_tables(models, vocabularies),
        "n3.final": _format_rows("%d" + " %g" * len(fertilities), word_ids, *fertilities),
        "p0_3.final": [f"{1 - models.insertion_probability:g}\n"],
        "a3.final": _format_position_table(models, 2),
        "d3.final": _format_position_table(models, 3),
        **(
            {"D4.final": _format_model4_distortions(models)}
            if len(models.distortion_tables[4])
            else {}
        ),
        "A3.final": _format_alignments(models, vocabularies, line_indices),
        "perp": _format_perplexities(models),
    }


def format_vocabulary_files(
    sentences: Ragged, vocabulary: Array, class_ids: Array
) -> dict[str, Iterable[str]]:
    """Return the word counts and word classes of one side's `sentences`, by file extension.

    `vocabulary` and `class_ids` are indexed by word id.
    """
    columns = np.arange(len(vocabulary)), vocabulary, np.bincount(sentences.values)
    table = build_class_table(vocabulary.tolist(), sentences, class_ids.tolist())
    return {
        "vcb": _format_rows("%d %s %d", *(column[_FIRST_WORD_ID:] for column in columns)),
        "vcb.classes": format_class_lines(table),
        "vcb.classes.cats": format_class_lines(table, by_class=True),
    }


def format_sentence_file(sides: Sequence[Ragged]) -> Iterable[str]:
    """Yield the .snt record of each sentence pair of `sides`: a count of 1 and two rows of ids."""
    for row in range(sides[0].row_count):
        yield "1\n" + "".join(
            " ".join(map(str, side.get_row(row).tolist())) + "\n" for side in sides
        )
