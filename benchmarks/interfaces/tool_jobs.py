"""Jobs for alignment, lexicons, tagging, language models, import and export."""

from collections.abc import Callable
from functools import partial

import tarjuma
from benchmarks.interfaces.inputs import JobInputs
from benchmarks.interfaces.job import LANGUAGE_OPTIONS, Job, make_training_call
from tarjuma.runtime.files import read_lines


def prepare_align_words(inputs: JobInputs) -> Job:
    size, corpus = inputs.open_corpus
    return Job(size, [corpus, *LANGUAGE_OPTIONS], partial(tarjuma.align_words, corpus, "en", "hi"))


def prepare_align_sentences(inputs: JobInputs) -> Job:
    verses = inputs.write_verses(size := inputs.choose_size(100, 10_000))
    paths, output = (f"{verses}.en", f"{verses}.hi"), inputs.make_path(".tsv")
    call = partial(tarjuma.align_sentences, *paths, "en", "hi", output=output)
    return Job(size, [*paths, *LANGUAGE_OPTIONS, "-o", output], call)


def prepare_lexicon(inputs: JobInputs) -> Job:
    (size, corpus), output = inputs.open_corpus, inputs.make_path(".tsv")
    call = partial(tarjuma.lexicon, corpus, "en", "hi", output=output)
    return Job(size, [corpus, *LANGUAGE_OPTIONS, "-o", output], call)


def prepare_tag(inputs: JobInputs) -> Job:
    path = inputs.write_verses(size := inputs.choose_size(1, 25_000)).with_suffix(".en")
    return Job(
        size,
        [path, "--lang=en"],
        lambda threads: list(tarjuma.tag(path, "en", threads=threads).lines()),
    )


def prepare_check_tags(inputs: JobInputs) -> Job:
    size, path = inputs.tagged_text
    return Job(size, [path, "--lang=en"], partial(tarjuma.check_tags, path, "en"))


def prepare_train_tagger(inputs: JobInputs) -> Job:
    (size, path), output = inputs.tagged_text, inputs.make_path()
    call = make_training_call(tarjuma.train_tagger, output, path, "en")
    return Job(size, [path, "--lang=en", "-o", output], call)


def prepare_lm_train(inputs: JobInputs) -> Job:
    (size, corpus), output = inputs.open_corpus, inputs.directory / "lm"
    call = make_training_call(tarjuma.lm_train, output, f"{corpus}.hi")
    return Job(size, [f"{corpus}.hi", "-o", output], call)


def prepare_monolingual(inputs: JobInputs, function: Callable, needs_lm: bool = False) -> Job:
    """Apply `function` to the Hindi side of `open_corpus`, and to its LM if `needs_lm`."""
    size, path = inputs.open_corpus[0], f"{inputs.open_corpus[1]}.hi"
    models = [inputs.language_model] * needs_lm
    text = read_lines(path) if function is tarjuma.lm_score else path
    return Job(size, [path, *(f"-m{model}" for model in models)], partial(function, text, *models))


def prepare_lm_convert(inputs: JobInputs) -> Job:
    model, output = inputs.language_model, inputs.make_path(".arpa")
    call = partial(tarjuma.lm_convert, model, output)
    return Job(inputs.open_corpus[0], [model, "-o", output], call)


def prepare_export_moses(inputs: JobInputs) -> Job:
    model, output = inputs.ensure_plain_model("en", "hi"), inputs.directory / "moses"
    call = partial(tarjuma.export_moses, model, output)
    return Job(inputs.truncated_corpus[0], [model, "-o", output], call)


def prepare_import_moses(inputs: JobInputs) -> Job:
    export = partial(tarjuma.export_moses, inputs.ensure_plain_model("en", "hi"))
    config, output = inputs.ensure_file("moses", export) / "moses.ini", inputs.make_path()
    call = partial(tarjuma.import_moses, config, "en", "hi", output=output)
    return Job(inputs.truncated_corpus[0], [config, *LANGUAGE_OPTIONS, "-o", output], call)


def prepare_export_text(inputs: JobInputs) -> Job:
    path = inputs.write_speeches(inputs.choose_size(1, 10_000)).with_suffix(".en")
    lines = read_lines(path)
    call = partial(tarjuma.export_text, lines, inputs.translator)
    return Job(len(lines), [path, "-m", inputs.model], call)


def prepare_export_giza(inputs: JobInputs) -> Job:
    (size, corpus), output = inputs.truncated_corpus, inputs.make_path()
    call = partial(tarjuma.export_giza, corpus, "en", "hi", output)
    return Job(size, [corpus, *LANGUAGE_OPTIONS, "-o", output], call)
