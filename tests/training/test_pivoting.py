"""Pivoting, related-language corpora and word lists."""

from dataclasses import replace

import pytest
from click.testing import CliRunner

import tarjuma
from tarjuma.cli.registry import app
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.engines.phrase_based.components import PREORDERER
from tarjuma.engines.phrase_based.engine import PhraseBasedEngine
from tarjuma.evaluation.metrics.corpus_metrics import compute_metric_statistics
from tarjuma.runtime.files import read_lines
from tarjuma.text.language import get_language
from tarjuma.training.related_languages import read_related_corpora


def read_example_lines(split, code):
    return read_lines(EXAMPLE_DIRECTORY / f"{split}.{code}")


def read_example_pairs(split, *codes):
    return list(zip(*(read_example_lines(split, code) for code in codes), strict=True))


def compute_chrf(translator):
    output = translator.translate(read_example_lines("test", translator.source))
    return compute_metric_statistics(
        "chrF++", output, [read_example_lines("test", translator.target)]
    ).score()


def test_pivoted_model_saves_translates_and_learns(trained, tmp_path):
    pivoted = tarjuma.pivot(trained("en", "hi"), trained("hi", "pa"), dev=EXAMPLE_DIRECTORY / "dev")
    pivoted.save(tmp_path / "pivoted")
    loaded = tarjuma.load(tmp_path / "pivoted", source="en", target="pa")
    assert loaded.info()["training"]["tuned"] and "through hi" in pivoted.summary()
    assert compute_chrf(loaded) == compute_chrf(pivoted) > 0.85 * compute_chrf(trained("en", "pa"))
    assert "4711" in loaded.translate("The office has 4711 books.")
    loaded.learn("The zorp is open.", "ਜ਼ੋਰਪ ਖੁੱਲ੍ਹਾ ਹੈ।")
    assert loaded.explain("The zorp is open.").translation == "ਜ਼ੋਰਪ ਖੁੱਲ੍ਹਾ ਹੈ।"


def test_plain_models_pivot_through_english():
    first = tarjuma.train([("کتاب", "book"), ("پانی", "water")], "ur", "en", preset="plain")
    second = tarjuma.train([("book", "ਪੋਥੀ")], "en", "pa", builtin=False)
    assert tarjuma.pivot(first, second).translate(["کتاب", "پانی"]) == ["ਪੋਥੀ", "پانی"]
    with pytest.raises(tarjuma.TarjumaError, match="share no English phrase"):
        tarjuma.pivot(first, tarjuma.train([("road", "ਸੜਕ")], "en", "pa", preset="plain"))


def test_pivoted_model_has_larger_distortion_limit():
    first = tarjuma.train([("किताब", "ਕਿਤਾਬ")], "hi", "pa", builtin=False)
    second = tarjuma.train([("ਕਿਤਾਬ", "book")], "pa", "en", builtin=False)
    assert first.info()["search"]["distortion_limit"] == 0
    assert tarjuma.pivot(first, second).info()["search"] == second.info()["search"]


def test_incompatible_models_are_rejected(trained):
    def create_preordering_translator(source, target):
        model = trained("en", "pa").engine.model
        components = model.components | {PREORDERER: object()}
        return tarjuma.Translator(
            PhraseBasedEngine(
                replace(
                    model,
                    source=get_language(source),
                    target=get_language(target),
                    components=components,
                )
            )
        )

    for first, second, message in [
        (trained("hi", "pa"), trained("en", "hi"), "from the first's target"),
        (trained("en", "hi"), tarjuma.load(source="hi", target="pa"), "--related"),
        (
            create_preordering_translator("ur", "en"),
            create_preordering_translator("en", "pa"),
            "Urdu to English and English to Punjabi",
        ),
        (
            create_preordering_translator("en", "hi"),
            create_preordering_translator("hi", "bn"),
            "Train Hindi to Bangla again",
        ),
    ]:
        with pytest.raises(tarjuma.TarjumaError, match=message):
            tarjuma.pivot(first, second)


@pytest.mark.parametrize("name", ["en-hi", "hi-en", "Hindi-English", "hi-IN-en", "en-GB-hi-IN"])
@pytest.mark.parametrize("builtin", [True, False])
def test_related_language_side_is_converted(name, builtin, executor):
    pair = ("and water", "और पानी")[:: 1 if name.startswith("en") else -1]
    for step in (1, -1):
        languages = (get_language("en"), get_language("pa"))[::step]
        (corpus,) = read_related_corpora([(name, [pair])], languages, builtin, executor)
        english, punjabi = (corpus.sources[0], corpus.targets[0])[::step]
        assert english == "and water" and punjabi.endswith(("ਪਾਣੀ", "ਪਾਨੀ"))
        assert punjabi.startswith("ਔਰ") != builtin


@pytest.mark.parametrize("name", ["hi", "en-pa", "hi-ur", "en-", "en-bn", "hi-pa"])
def test_invalid_related_language_pair_is_rejected(name, executor):
    with pytest.raises(tarjuma.TarjumaError, match=r"two languages|not closely related"):
        read_related_corpora([(name, [])], (get_language("en"), get_language("pa")), True, executor)


def test_related_corpus_improves_chrf():
    small_corpus, options = (
        read_example_pairs("train", "en", "pa")[:20],
        {"builtin": False, "tune": False},
    )
    augmented = tarjuma.train(
        small_corpus, "en", "pa", related={"en-hi": EXAMPLE_DIRECTORY / "train"}, **options
    )
    assert (
        compute_chrf(augmented)
        > compute_chrf(tarjuma.train(small_corpus, "en", "pa", **options)) + 3
    )


@pytest.mark.parametrize("direction", [("en", "pa"), ("pa", "en")])
def test_related_pairs_that_overlap_dev_set_are_excluded(direction):
    corpus, dev = read_example_pairs("train", *direction), read_example_pairs("dev", *direction)
    english, hindi = max(read_example_pairs("dev", "en", "hi"), key=lambda pair: len(pair[0]))
    overlapping_pairs = [
        *read_example_pairs("dev", "en", "hi"),
        (f"Yes, it is. {english}", f"हाँ। {hindi}"),
    ]

    def get_pair_count_and_scores(related, **options):
        translator = tarjuma.train(
            corpus,
            *direction,
            related=related and {"en-hi": related},
            preset="plain",
            tune=False,
            **options,
        )
        training = translator.info()["training"]
        return training["data"]["pairs"], training["held_out"]

    assert get_pair_count_and_scores(overlapping_pairs, dev=dev) == get_pair_count_and_scores(
        None, dev=dev
    )
    pair_count, scores = get_pair_count_and_scores(None)
    augmented_count, augmented_scores = get_pair_count_and_scores(
        read_example_pairs("train", "en", "hi")
    )
    assert augmented_scores["pairs"] == scores["pairs"]
    assert pair_count < augmented_count <= 2 * pair_count - scores["pairs"]


def test_commands_reject_output_that_is_an_input(tmp_path, model_file):
    for code in ("en", "hi"):
        (tmp_path / f"related.{code}").write_text("text")
    train = ["train", EXAMPLE_DIRECTORY / "dev", "--from", "en", "--to", "pa", "--related", "en-hi"]
    for command in (
        [*train, tmp_path / "related", "-o", tmp_path / "related.hi"],
        ["pivot", model_file, "other", "-o", model_file],
    ):
        assert "also an input" in str(CliRunner().invoke(app, list(map(str, command))).exception)


def test_word_list_that_contradicts_corpus_translates_only_oov_words(tmp_path):
    words = sorted(
        {word for line in read_example_lines("train", "en") for word in line.lower().split()}
    )
    entries = [*((word, "गड़बड़") for word in [*words, "court"]), ("zorp", "झोला")]
    (tmp_path / "list.tsv").write_text(
        "".join(f"{source}\t{target}\n" for source, target in entries), "utf-8"
    )
    (tmp_path / "terms.tsv").write_text("evidence\tगवाही\n", "utf-8")
    translator = tarjuma.train(
        EXAMPLE_DIRECTORY / "train", "en", "hi", dictionary=sorted(tmp_path.iterdir())
    )
    assert translator.translate(["evidence", "zorp"]) == ["गवाही", "झोला"]
    assert "गड़बड़" not in "".join(
        translator.translate(["court", *read_example_lines("train", "en")])
    )
