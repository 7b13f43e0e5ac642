"""Jobs that train, apply, evaluate and correct translation and transliteration models."""

from functools import partial

import httpx

import tarjuma
from benchmarks.documents import write_documents
from benchmarks.interfaces.inputs import JobInputs
from benchmarks.interfaces.job import (
    LANGUAGE_FIELDS,
    LANGUAGE_OPTIONS,
    LINES_PER_REQUEST,
    Job,
    count_lines,
    make_post_call,
    make_training_call,
)
from benchmarks.peers import write_lines
from tarjuma.runtime.files import read_lines


def prepare_example(inputs: JobInputs) -> Job | None:
    directory = inputs.make_path()
    return None if inputs.is_large else Job(1, [directory], partial(tarjuma.example, directory))


def prepare_train(inputs: JobInputs) -> Job:
    corpus, model = inputs.corpus, inputs.directory / "en-hi"
    call = make_training_call(tarjuma.train, model, corpus, "en", "hi")
    return Job(count_lines(f"{corpus}.en"), [corpus, *LANGUAGE_OPTIONS, "-o", model], call)


def prepare_info(inputs: JobInputs) -> Job:
    pair_count = count_lines(f"{inputs.corpus}.en")
    return Job(pair_count, [inputs.model], partial(tarjuma.info, inputs.model))


def prepare_pivot(inputs: JobInputs) -> Job:
    models = inputs.ensure_plain_model("en", "hi"), inputs.ensure_plain_model("hi", "pa")
    call = make_training_call(tarjuma.pivot, output := inputs.make_path(), *models)
    return Job(inputs.truncated_corpus[0], [*models, "-o", output], call)


def prepare_translate(inputs: JobInputs, large_size: int = 5_000, **options: object) -> Job:
    path = inputs.write_speeches(inputs.choose_size(1, large_size)).with_suffix(".en")
    lines = read_lines(path)
    if "nbest" in options:
        arguments, fields = [options["nbest"]], {"alternatives": options["nbest"] - 1}
    else:
        arguments, fields = [], {}
    route = "/api/explain" if "explain" in options else "/translate"
    return Job(
        len(lines),
        [*arguments, path, "-m", inputs.model],
        partial(tarjuma.translate, lines, inputs.translator, **options),
        make_post_call(route, lines, route == "/translate", **fields),
    )


def prepare_translate_document(inputs: JobInputs) -> Job:
    page_count, output = inputs.choose_size(1, 200), inputs.make_path(".html")
    if not (path := inputs.context.work_directory / f"{page_count}.html").exists():
        write_documents(inputs.context, page_count)

    def upload_document(client: httpx.Client) -> None:
        files = {"file": (path.name, path.read_bytes())}
        response = client.post("/translate_file", data=LANGUAGE_FIELDS, files=files)
        client.get(response.raise_for_status().json()["translatedFileUrl"]).raise_for_status()

    call = partial(tarjuma.translate_document, path, inputs.translator, output=output)
    return Job(page_count, [path, "-m", inputs.model, "-o", output], call, upload_document)


def prepare_evaluate(inputs: JobInputs) -> Job:
    test_prefix = inputs.write_speeches(size := inputs.choose_size(10, 2_000))
    call = partial(tarjuma.evaluate, test_prefix, inputs.translator)
    return Job(size, [test_prefix, "-m", inputs.model], call)


def prepare_evaluate_hypotheses(inputs: JobInputs) -> Job:
    """Score two hypothesis files: the reference, with some words moved and others deleted."""
    test_prefix = inputs.write_verses(size := inputs.choose_size(10, 10_000))
    references = [line.split() for line in read_lines(f"{test_prefix}.hi")]
    paths = [
        write_lines(
            inputs.make_path(),
            (" ".join(words[:n] + words[9:] + words[5:9]) for words in references),
        )
        for n in (3, 4)
    ]
    call = partial(tarjuma.evaluate, test_prefix, hypotheses=paths, **LANGUAGE_FIELDS)
    return Job(size, [paths[0], "--hypotheses", paths[1], test_prefix, *LANGUAGE_OPTIONS], call)


def prepare_check(inputs: JobInputs) -> Job:
    """Check pairs that have no findings, since the command exits with 1 if there are any."""
    prefix = inputs.write_speeches(inputs.choose_size(10, 10_000))
    pairs = list(zip(read_lines(f"{prefix}.en"), read_lines(f"{prefix}.hi"), strict=True))
    while flagged := {finding.line for finding in tarjuma.check(pairs, **LANGUAGE_FIELDS)}:
        pairs = [pair for line, pair in enumerate(pairs, 1) if line not in flagged]
    paths = [write_lines(inputs.make_path(), side) for side in zip(*pairs, strict=True)]
    call = partial(tarjuma.check, *paths, **LANGUAGE_FIELDS)
    return Job(len(pairs), [*paths, *LANGUAGE_OPTIONS], call)


def prepare_learn(inputs: JobInputs) -> Job:
    corpus, model = inputs.write_speeches(size := inputs.choose_size(1, 1_000)), inputs.copy_model()
    valid_pairs = tarjuma.corrections_list(inputs.copy_model(size))

    def post_corrections(client: httpx.Client) -> None:
        for start in range(0, len(valid_pairs), LINES_PER_REQUEST):
            batch = valid_pairs[start : start + LINES_PER_REQUEST]
            body = LANGUAGE_FIELDS | {
                "q": "\n".join(pair.source for pair in batch),
                "s": "\n".join(pair.target for pair in batch),
            }
            client.post("/suggest", json=body).raise_for_status()

    return Job(size, [corpus, "-m", model], partial(tarjuma.learn, corpus, model), post_corrections)


def prepare_corrections(inputs: JobInputs, action: str) -> Job:
    """The HTTP calls act on the corrections that the `learn` job posted to the server."""
    model = inputs.copy_model(size := inputs.choose_size(1, 1_000))
    if action == "remove":
        text = tarjuma.corrections_list(model)[0].source
        call = partial(tarjuma.corrections_remove, text, model)
        http_call = make_post_call("/api/corrections/remove", [text])
        return Job(size, [text, "-m", model], call, http_call)
    output = inputs.make_path(".tsv")
    call = partial(getattr(tarjuma, f"corrections_{action}"), model, output=output)
    http_call = partial(httpx.Client.get, url="/api/corrections", params=LANGUAGE_FIELDS)
    return Job(size, ["-m", model, "-o", output], call, http_call if action == "list" else None)


def prepare_transliterate(inputs: JobInputs) -> Job:
    path = inputs.write_speeches(inputs.choose_size(1, 10_000)).with_suffix(".en")
    lines = read_lines(path)
    call = partial(tarjuma.transliterate, lines, "en", "hi")
    http_call = make_post_call("/api/transliterate", lines)
    return Job(len(lines), [path, *LANGUAGE_OPTIONS], call, http_call)


def prepare_train_transliterator(inputs: JobInputs) -> Job:
    pairs = read_lines(inputs.context.data_directory / "transliteration/dakshina/en-hi.train.tsv")
    pairs = pairs[:: inputs.choose_size(100, 1)]
    path, output = write_lines(inputs.make_path(".tsv"), pairs), inputs.make_path()
    call = make_training_call(tarjuma.train_transliterator, output, path, "en", "hi")
    return Job(len(pairs), [path, *LANGUAGE_OPTIONS, "-o", output], call)
