"""The datasets whose licences allow distributing derived weights. The docs credit them."""

from collections.abc import Iterator
from pathlib import Path

from tarjuma.runtime.files import read_lines

LANGUAGE_CODES = ("en", "hi", "ur", "pa", "bn")
_TRANSLITERATION_DATASETS = ("dakshina", "wikipedia-names", "wiktionary")


def read_monolingual_text(data_directory: Path, code: str, include_bible: bool = True) -> list[str]:
    """Return the distinct training sentences of the language `code`."""
    paths = [
        *sorted(data_directory.glob(f"parallel/mann-ki-baat/*/train.{code}")),
        *(data_directory.glob(f"parallel/bible/train.{code}") if include_bible else ()),
        *data_directory.glob(f"segmentation/{code}-csalt/train.txt"),
    ]
    lines = [line for path in paths for line in read_lines(path)]
    for name in ("ud-en-ewt", "ur-unlt"):
        if code in name.split("-"):
            treebank = "\n".join(read_lines(data_directory / "pos" / name / "train.conllu"))
            for sentence in treebank.split("\n\n"):
                rows = (row.split("\t") for row in sentence.split("\n"))
                lines.append(" ".join(row[1] for row in rows if row[0].isdigit()))
    return list(dict.fromkeys(lines))


def iter_transliteration_files(
    data_directory: Path, split: str
) -> Iterator[tuple[str, list[str], list[list[str]]]]:
    """Yield the dataset name, the two language codes and the word pairs of each `split` file."""
    for name in _TRANSLITERATION_DATASETS:
        for path in sorted(data_directory.glob(f"transliteration/{name}/*.{split}.tsv")):
            codes = path.name.split(".")[0].split("-")
            yield name, codes, [line.split("\t") for line in read_lines(path)]
