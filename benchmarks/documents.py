"""Time to translate a 200-page document in each format, relative to the same text as lines."""

import random
from collections.abc import Iterator
from html import escape
from itertools import groupby
from pathlib import Path

import docx
import polib

import tarjuma
from benchmarks.context import Context, measure_seconds, print_table, train_model
from benchmarks.peers import write_lines
from tarjuma.runtime.files import read_lines

_WORDS_PER_PAGE = 450
_SENTENCES_PER_PARAGRAPH = 4
type Paragraph = list[tuple[str, str]]  # spans: text, and its tag "b", "i" or ""


def _generate_paragraphs(context: Context, page_count: int) -> Iterator[Paragraph]:
    """Yield paragraphs with two tagged spans. All differ, as duplicates are translated once."""
    path = context.data_directory / "parallel/mann-ki-baat/en-hi/train.en"
    lines = list(dict.fromkeys(read_lines(path)))
    rng, word_count = random.Random(0), 0
    for start in range(0, len(lines), _SENTENCES_PER_PARAGRAPH):
        words = " ".join(lines[start : start + _SENTENCES_PER_PARAGRAPH]).split()
        tags = [""] * len(words)
        for tag in "bi":
            span_start = rng.randrange(len(words) - 2)
            tags[span_start : span_start + 2] = tag, tag
        yield [
            (" ".join(word for _, word in group), tag)
            for tag, group in groupby(zip(tags, words, strict=True), lambda pair: pair[0])
        ]
        if (word_count := word_count + len(words)) >= page_count * _WORDS_PER_PAGE:
            return


def write_documents(context: Context, page_count: int = 200) -> dict[str, Path]:
    """Write the same `page_count` pages in each format, and return the paths by extension."""
    paragraphs = list(_generate_paragraphs(context, page_count))

    def format_lines(bold: str, italic: str, escape_text=str) -> list[str]:
        templates = {"": "{}", "b": bold, "i": italic}
        return [
            " ".join(templates[tag].format(escape_text(text)) for text, tag in paragraph)
            for paragraph in paragraphs
        ]

    html_lines = format_lines("<b>{}</b>", "<i>{}</i>", escape)
    xliff_units = [
        f'<trans-unit id="{index}"><source>{line}</source></trans-unit>'
        for index, line in enumerate(format_lines('<g id="1">{}</g>', '<g id="2">{}</g>', escape))
    ]
    tagged_lines = format_lines("<b>{}</b>", "<i>{}</i>")
    lines_by_extension = {
        "txt": format_lines("{}", "{}"),
        "html": [f"<p>{line}</p>" for line in html_lines],
        "md": [f"{line}\n" for line in format_lines("**{}**", "_{}_")],
        "po": [str(polib.POEntry(msgid=line)) for line in tagged_lines],
        "xlf": ['<xliff version="1.2"><file><body>', *xliff_units, "</body></file></xliff>"],
        "srt": [
            f"{i}\n{i}:00:00,000 --> {i}:00:09,000\n{line}\n" for i, line in enumerate(tagged_lines)
        ],
    }
    paths = {
        extension: write_lines(context.work_directory / f"{page_count}.{extension}", lines)
        for extension, lines in lines_by_extension.items()
    }
    document = docx.Document()
    for paragraph in paragraphs:
        docx_paragraph = document.add_paragraph()
        for text, tag in paragraph:
            run = docx_paragraph.add_run(f"{text} ")
            run.bold, run.italic = tag == "b" or None, tag == "i" or None
    document.save(path := context.work_directory / f"{page_count}.docx")
    return paths | {"docx": path}


def _iter_rows(context: Context) -> Iterator[list[str]]:
    model = train_model(context, "en", "ur", "default").path
    translator, baseline_durations = tarjuma.load(model), None
    for extension, path in write_documents(context).items():
        output = path.with_stem("translated")
        usage = context.measure_command("translate", path, "-m", model, "-o", output)
        options = {"output": output, "threads": context.threads}
        durations = (
            usage.seconds,
            measure_seconds(tarjuma.translate_document, path, translator, **options),
        )
        baseline_durations = baseline_durations or durations  # plain text comes first
        cells = (
            f"{seconds:.2f} s ({seconds / baseline:.2f}×)"
            for seconds, baseline in zip(durations, baseline_durations, strict=True)
        )
        yield [f"`.{extension}`", *cells, f"{usage.megabytes:.0f} MB"]


def run_benchmark(context: Context) -> None:
    print_table(["Format", "Command", "Python", "Peak memory"], _iter_rows(context))
