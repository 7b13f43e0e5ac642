"""The tagger against NLTK's perceptron on the same files, and the built-in taggers on treebanks."""

import random
import time
from collections.abc import Iterator

from nltk.tag.perceptron import PerceptronTagger

import tarjuma
from benchmarks.context import Context, measure_seconds, print_table
from tarjuma.linguistics.tagging.formats import read_tagged_file
from tarjuma.text.language import get_language

_TRAINING_SETS = [  # dataset, language code and split
    ("ud-en-ewt", "en", "train"),
    ("ur-unlt", "ur", "train"),
    ("bn-iitkgp", "bn", "train"),
    ("hi-hdtb-unimorph", "hi", "dev"),
]
_TREEBANKS = "ud-en-ewt", "ud-hi-pud", "ud-ur-udtb", "ud-pa-puntb", "ud-bn-bru"


def _iter_trained_tagger_rows(context: Context) -> Iterator[list[str]]:
    directory = context.data_directory / "pos"
    tarjuma.train_tagger(directory / "bn-crblp/dev.conllu", "bn")  # compiles the kernels
    for name, code, split in _TRAINING_SETS:
        path = directory / name / f"{split}.conllu"
        test_set = read_tagged_file(path.with_name("test.conllu"))
        words = [[word.text for word in sentence] for sentence in test_set.sentences]

        def train_tarjuma(path=path, code=code, test_set=test_set):
            tagger = tarjuma.train_tagger(path, code)
            return lambda: tagger.predict_labels(test_set.encode(get_language(code)))

        def train_nltk(path=path, words=words):
            random.seed(0)
            tagger, sentences = PerceptronTagger(load=False), read_tagged_file(path).sentences
            tagger.train([[(word.text, word.label) for word in sentence] for sentence in sentences])
            return lambda: [tag for sentence in words for _, tag in tagger.tag(sentence)]

        for system, train in (("tarjuma", train_tarjuma), ("NLTK", train_nltk)):
            start = time.perf_counter()
            predict = train()
            seconds, gold = time.perf_counter() - start, test_set.get_labels()
            accuracy = 100 * sum(map(str.__eq__, predict(), gold, strict=True)) / len(gold)
            tokens_per_second = len(gold) / measure_seconds(predict)
            yield [name, system, f"{accuracy:.1f}", f"{seconds:.1f} s", f"{tokens_per_second:,.0f}"]


def _iter_builtin_tagger_rows(context: Context) -> Iterator[list[str]]:
    for name in _TREEBANKS:
        path = context.data_directory / "pos" / name / "test.conllu"
        result = tarjuma.tag(path, name.split("-")[1], score=True)
        yield [name, f"{len(result.tags):,}", f"{result.accuracy:.1f}"]


def run_benchmark(context: Context) -> None:
    print_table(["Test set", "Tokens", "Built-in tagger"], _iter_builtin_tagger_rows(context))
    header = ["Set", "Tagger", "Accuracy", "Training", "Tokens a second"]
    print_table(header, _iter_trained_tagger_rows(context))
