"""The `align words` and `align sentences` commands."""

from typing import Any

from click import UsageError, argument, echo, option

import tarjuma
from tarjuma.cli import options as shared
from tarjuma.cli.app import app, drop_unset_options
from tarjuma.cli.terminal import can_show_progress, open_progress_bar, write_result
from tarjuma.runtime.errors import check_range
from tarjuma.runtime.paths import STANDARD_INPUT
from tarjuma.runtime.permissions import FilePermissions
lazy from tarjuma.api.word_alignment import find_alignment_inputs
lazy from tarjuma.runtime.atomic_writes import check_output_path


@app.group()
def align() -> None:
    """Align parallel text."""


@align.command("words", epilog=shared.CORPUS_HELP)
@shared.corpus
@option("--from", "source", metavar="LANG", help="Such as en or Urdu.")
@option("--to", "target", metavar="LANG", help="Such as pa.")
@shared.output
@option("--method", metavar="NAME", help="default, posalign or clauses.")
@option("--tagged", is_flag=True, help="The corpus is in word/TAG, CoNLL-U or numbered lines.")
@option("--tagset", metavar="NAME", multiple=True, help="Of both sides, or of each; else detected.")
@option("--seeds", metavar="FILE", help="Links of the first lines, for posalign to start from.")
@option("--tokenized", is_flag=True, help="Split at spaces only.")
@option("--tokens", is_flag=True, help="Put both sides' tokens before the links.")
@shared.dictionary
@shared.no_builtin
@shared.chain
@shared.symmetrize
@option("--save", metavar="MODEL", help="Save the aligner, to use with -m.")
@option("-m", "--model", metavar="MODEL", help="Use a saved aligner, without training.")
@option("--gold", metavar="FILE", help="Score against these links of the first lines.")
@option("--phrases", metavar="FILE", help="List the phrase pairs that the links induce.")
@option("--svg", metavar="FILE", help="Draw the links of one line.")
@option("--svg-line", default=1, metavar="N", help="The line to draw; by default the first.")
@shared.threads
@shared.memory
@shared.scheduler
def align_words(
    corpus: list[str],
    output: str | None,
    tokens: bool,
    phrases: str | None,
    svg: str | None,
    svg_line: int,
    **options: Any,
) -> None:
    """Align words: 0-based i-j links for each line, source position first."""
    inputs = find_alignment_inputs(corpus, **options)
    outputs = list(filter(None, (output, svg, phrases, options["save"])))
    if len(set(outputs)) < len(outputs):
        raise UsageError("Give -o, --svg, --phrases and --save different files.")
    for path in outputs:
        check_output_path(path, inputs, is_model=path == options["save"])
    permissions = FilePermissions.from_paths(inputs)
    with open_progress_bar() as progress:
        alignments = tarjuma.align_words(corpus, progress=progress, **drop_unset_options(options))
    if svg:
        check_range("svg_line", svg_line, 1, len(alignments))
        write_result([alignments.svg(svg_line - 1)], svg, permissions)
    if phrases:
        rows = (
            f"{line_index + 1}\t{source_phrase}\t{target_phrase}\n"
            for line_index, source_phrase, target_phrase in alignments.phrases()
        )
        write_result(rows, phrases, permissions)
    write_result(["".join(alignments.format_lines(tokens))], output, permissions)
    if alignments.scores:
        echo(alignments.scores, err=True)


@align.command("sentences")
@argument("original", metavar="SOURCE")
@argument("translation", metavar="TARGET")
@shared.source
@shared.target
@shared.output
@option("--format", metavar="NAME", help="tsv, csv, xlsx, jsonl or tmx; default from -o.")
@option("--no-split", "split", flag_value=False, default=True, help="Each line is one sentence.")
@option("--min-score", type=float, help="Exclude pairs that score less, from 0 to 1.")
@option("--unmatched", is_flag=True, help="Also write the sentences that have no translation.")
@shared.threads
def align_sentences(original: str, output: str | None, **options: Any) -> None:
    """Align the sentences of two documents, or of same-named files in two directories."""
    with open_progress_bar(can_show_progress(original, output)) as progress:
        tarjuma.align_sentences(
            original,
            output=output or STANDARD_INPUT,
            progress=progress,
            **drop_unset_options(options),
        )
