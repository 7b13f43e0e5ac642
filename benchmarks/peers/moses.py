"""Train, tune and run the standard phrase-based Moses system.

$MOSES_DIR is a built mosesdecoder checkout. $MGIZA_DIR contains mgiza, mkcls, snt2cooc and
merge_alignment.py. Every method takes untokenized text; tokenization is not timed.
"""

import gzip
import html
import shutil
import time
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import regex

from tarjuma.runtime.files import read_lines

from . import find_executable, require_executable, run_command, write_lines

_MOSES_PROGRAMS = (
    *("symal", "extract", "score", "consolidate", "lexical-reordering-score"),
    *("lmplz", "build_binary", "CreateProbingPT", "moses2"),
    *("mert", "extractor", "evaluator", "pro", "kbmira"),  # mert-moses.pl requires all five
)
_MGIZA_PROGRAMS = ("mgiza", "mkcls", "snt2cooc", "merge_alignment.py")
_MAX_SENTENCE_LENGTH = 100  # MGIZA truncates longer sentences
_MAX_LENGTH_RATIO = 9  # and pairs with a higher length ratio
_TUNING_ITERATIONS = 8
_TUNING_POP_LIMIT = 400

_TOKEN = regex.compile(r"[\p{L}\p{M}\p{N}\u200c\u200d]+|\S")
_ESCAPES = str.maketrans(
    {"&": "&amp;", "|": "&#124;", "<": "&lt;", ">": "&gt;", "[": "&#91;", "]": "&#93;"}
)
_WORD_INTERNAL_PUNCTUATION = regex.compile(
    r"(?<=\w) ([-/]) (?=\w)|(?<=\d) ([.,:]) (?=\d)|(?<=[a-z]) (['\u2019]) (?=(?:[dmst]|ll|re|ve)\b)"
)
_QUOTED_SPAN = regex.compile(r"""(?<!\S)(["']) (.+?) \1(?!\S)""")
_SPACE_AT_PUNCTUATION = regex.compile(
    r" (?=[.,:;!?%|\u0964\u0965\u060c\u061b\u061f\u06d4\p{Pe}\p{Pf}])|(?<=[\p{Ps}\p{Pi}]) "
)

# The features and initial weights that train-model.perl writes, with the binary models' paths.
_CONFIG_TEMPLATE = """\
[input-factors]
0

[mapping]
0 T 0

[distortion-limit]
6

[feature]
UnknownWordPenalty
WordPenalty
PhrasePenalty
ProbingPT name=TranslationModel0 num-features=4 {factors} table-limit=20 path={directory}/table
LexicalReordering name=LexicalReordering0 num-features=6 {factors} {reordering}
Distortion
KENLM name=LM0 factor=0 order=5 path={directory}/lm.bin

[weight]
UnknownWordPenalty0= 1
WordPenalty0= -1
PhrasePenalty0= 0.2
TranslationModel0= 0.2 0.2 0.2 0.2
LexicalReordering0= 0.3 0.3 0.3 0.3 0.3 0.3
Distortion0= 0.3
LM0= 0.5
"""


def is_installed() -> bool:
    """Return whether every program that `Moses` needs is present."""
    has_moses = all(find_executable("MOSES_DIR", "bin", name) for name in _MOSES_PROGRAMS)
    return has_moses and all(find_executable("MGIZA_DIR", name) for name in _MGIZA_PROGRAMS)


def tokenize_line(line: str) -> str:
    """Apply NFC, lower-case, split at punctuation but not diacritics, and escape for Moses."""
    tokens = _TOKEN.findall(unicodedata.normalize("NFC", line.lower()))
    return " ".join(tokens).translate(_ESCAPES)


def detokenize_line(line: str) -> str:
    """Unescape `line` and reattach its punctuation."""
    text = html.unescape(" ".join(line.split()))
    text = _QUOTED_SPAN.sub(r"\1\2\1", _WORD_INTERNAL_PUNCTUATION.sub(r"\1\2\3", text))
    return str(_SPACE_AT_PUNCTUATION.sub("", text))


class Moses:
    """One system, stored in `directory`. A completed stage is skipped and returns its old time.

    A corpus is a path prefix: `train` denotes `train.<source>` and `train.<target>`.
    """

    def __init__(self, directory: Path, source: str, target: str, threads: int) -> None:
        self.directory = directory.resolve()
        self.source = source
        self.target = target
        self.threads = threads
        if regex.search(r"[^\w/.+-]", str(self.directory)):
            raise ValueError(
                f"{directory} has special characters, which Moses' scripts do not quote. "
                "Choose another --work."
            )
        self._training_directory = self.directory / "train"
        self._tuning_directory = self.directory / "tune"

    def train(self, train_prefix: Path) -> float:
        """Return the wall seconds of alignment, phrase extraction, LM training and binarization."""
        directory = self._training_directory
        if not _is_complete(directory):
            shutil.rmtree(self._tuning_directory, ignore_errors=True)
            _clear_directory(directory)
            pairs = self._read_pairs(train_prefix)
            self._write_pairs(
                directory / "corpus", [pair for pair in pairs if _is_alignable(*pair)]
            )
            write_lines(directory / "lm.txt", (target for _, target in pairs if target))
            _write_config(directory)
            seconds = self._train_phrase_table() + self._train_language_model()
            _write_seconds(directory, seconds + self._binarize_phrase_table())
        return _read_seconds(directory)

    def tune(self, dev_prefix: Path) -> float:
        """Return the wall seconds of MERT, which keeps the weights of its best iteration."""
        directory = self._tuning_directory
        if not _is_complete(directory):
            config = self.get_config_path()
            _clear_directory(directory)
            self._write_pairs(
                directory / "dev", [pair for pair in self._read_pairs(dev_prefix) if all(pair)]
            )
            command = [
                _get_script_path("mert-moses.pl"),
                *(directory / f"dev.{language}" for language in (self.source, self.target)),
                *(_get_program_path("moses2"), config),
                *("--working-dir", directory, "--mertdir", _get_program_path("mert").parent),
                *("--maximum-iterations", _TUNING_ITERATIONS, "--threads", self.threads),
                *("--decoder-flags", " ".join(self._get_decoder_flags(_TUNING_POP_LIMIT))),
                *("--no-filter-phrase-table", "--return-best-dev", "--predictable-seeds"),
            ]
            _write_seconds(directory, run_command(command, directory / "log", self.threads))
        return _read_seconds(directory)

    def translate(self, source_file: Path, pop_limit: int | None) -> tuple[float, list[str]]:
        """Return the wall seconds of the moses2 process, and its detokenized output.

        `pop_limit` selects cube pruning; None is the default search. Uses tuned weights if any.
        """
        config = self.get_config_path()
        lines = [tokenize_line(line) for line in read_lines(source_file)]
        source, output = write_lines(self.directory / "input", lines), self.directory / "output"
        command = [_get_program_path("moses2"), "-f", config, "-i", source]
        command += self._get_decoder_flags(pop_limit)
        seconds = run_command(command, self.directory / "translate.log", self.threads, output)
        translations = [detokenize_line(line) for line in read_lines(output)]
        if len(translations) != len(lines):
            raise RuntimeError(f"{output} has {len(translations)} lines for {len(lines)} sentences")
        return seconds, translations

    def _read_pairs(self, prefix: Path) -> list[tuple[str, str]]:
        sides = [read_lines(Path(f"{prefix}.{side}")) for side in (self.source, self.target)]
        return [
            (tokenize_line(source), tokenize_line(target))
            for source, target in zip(*sides, strict=True)
        ]

    def _write_pairs(self, prefix: Path, pairs: list[tuple[str, str]]) -> None:
        write_lines(Path(f"{prefix}.{self.source}"), (source for source, _ in pairs))
        write_lines(Path(f"{prefix}.{self.target}"), (target for _, target in pairs))

    def get_text_model_paths(self) -> dict[str, Path]:
        """Return the text versions of the binary models, as keyword arguments of `import_moses`."""
        model = self._training_directory / "model"
        return {
            "phrase_table": model / "phrase-table.gz",
            "reordering_table": model / "reordering-table.wbe-msd-bidirectional-fe.gz",
            "lm": self._training_directory / "lm.arpa",
        }

    def get_config_path(self) -> Path:
        """Return the tuned moses.ini if there is one, and otherwise the untuned one."""
        if not _is_complete(self._training_directory):
            raise RuntimeError(f"{self.directory} contains no trained system: call train() first")
        is_tuned = _is_complete(self._tuning_directory)
        return (self._tuning_directory if is_tuned else self._training_directory) / "moses.ini"

    def _get_decoder_flags(self, pop_limit: int | None) -> list[str]:
        """Always set the search algorithm, since mert-moses.pl writes one into the tuned file."""
        flags = ["-threads", str(self.threads), "-search-algorithm"]
        if pop_limit is None:
            return [*flags, "0"]
        return [*flags, "1", "-cube-pruning-pop-limit", str(pop_limit)]

    def _run(self, *command: object) -> float:
        return run_command(command, self._training_directory / "log", self.threads)

    def _train_phrase_table(self) -> float:
        """Align both directions concurrently, each with all threads, so that no core is idle."""
        directory = self._training_directory
        return self._run(
            _get_script_path("train-model.perl"),
            *("--root-dir", directory, "--corpus-dir", directory / "encoded", "--last-step", 7),
            *("--corpus", directory / "corpus", "--f", self.source, "--e", self.target),
            *("--mgiza", "--external-bin-dir", require_executable("MGIZA_DIR", "mgiza").parent),
            *("--alignment", "grow-diag-final-and", "--max-phrase-length", 7),
            *("--score-options", "--GoodTuring", "--reordering", "msd-bidirectional-fe"),
            *("--mgiza-cpus", self.threads, "--cores", self.threads),
            *("--sort-parallel", self.threads, "--sort-buffer-size", "1G"),
            *(["--parallel"] if self.threads > 1 else []),
        )

    def _train_language_model(self) -> float:
        seconds = self._run(
            _get_program_path("lmplz"),
            *("--order", 5, "--discount_fallback", "--memory", "1G", "--temp_prefix", "lm"),
            *("--text", "lm.txt", "--arpa", "lm.arpa"),
        )
        return seconds + self._run(_get_program_path("build_binary"), "lm.arpa", "lm.bin")

    def _binarize_phrase_table(self) -> float:
        start = time.perf_counter()
        with (self._training_directory / "table.txt").open("wb") as table:
            table.writelines(_merge_reordering_table(self._training_directory / "model"))
        self._run(
            _get_program_path("CreateProbingPT"),
            *("--input-pt", "table.txt", "--output-dir", "table"),
            *("--num-scores", 4, "--num-lex-scores", 6, "--log-prob"),
        )
        return time.perf_counter() - start


def _get_program_path(name: str) -> Path:
    return require_executable("MOSES_DIR", "bin", name)


def _get_script_path(name: str) -> Path:
    return require_executable("MOSES_DIR", "scripts", "training", name)


def _is_alignable(source: str, target: str) -> bool:
    shorter, longer = sorted((len(source.split()), len(target.split())))
    return shorter > 0 and longer <= min(_MAX_SENTENCE_LENGTH, _MAX_LENGTH_RATIO * shorter)


def _merge_reordering_table(model: Path) -> Iterator[bytes]:
    """Yield phrase-table lines with the LexRO property. Both tables have the same line order."""
    with (
        gzip.open(model / "phrase-table.gz") as phrases,
        gzip.open(model / "reordering-table.wbe-msd-bidirectional-fe.gz") as orientations,
    ):
        for phrase, orientation in zip(phrases, orientations, strict=True):
            pair, separator, scores = orientation.rpartition(b" ||| ")
            if not phrase.startswith(pair + separator):
                raise RuntimeError(f"the tables in {model} disagree at {pair.decode()!r}")
            yield b"%s {{LexRO %s}}\n" % (phrase.rstrip(), scores.strip())


def _write_config(directory: Path) -> None:
    config = _CONFIG_TEMPLATE.format(
        directory=directory,
        factors="input-factor=0 output-factor=0",
        reordering="type=wbe-msd-bidirectional-fe-allff property-index=0",
    )
    write_lines(directory / "moses.ini", [config])


def _clear_directory(directory: Path) -> None:
    """Moses would reuse the files of an interrupted run, which would understate the time."""
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)


def _is_complete(directory: Path) -> bool:
    return (directory / "seconds").exists()


def _write_seconds(directory: Path, seconds: float) -> None:
    write_lines(directory / "seconds", [repr(seconds)])


def _read_seconds(directory: Path) -> float:
    return float(read_lines(directory / "seconds")[0])
