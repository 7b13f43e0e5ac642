"""Training from end to end, on tiny corpora and the example corpus."""

from collections import Counter

import pytest

import tarjuma
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.linguistics.tagging.tagger import Tagger
from tarjuma.runtime.files import read_lines
from tarjuma.text.encoded_text import EncodedText

THREE_PAIRS = [
    ("water is cold", "ਪਾਣੀ ਠੰਢਾ ਹੈ"),
    ("tea is hot", "ਚਾਹ ਗਰਮ ਹੈ"),
    ("water is hot", "ਪਾਣੀ ਗਰਮ ਹੈ"),
]


def test_training_on_three_pairs_warns_and_generalizes(caplog):
    translator = tarjuma.train(THREE_PAIRS, source="en", target="pa")
    assert translator.translate([source for source, _ in THREE_PAIRS]) == [
        target for _, target in THREE_PAIRS
    ]
    assert translator.translate("tea is cold") == "ਚਾਹ ਠੰਢਾ ਹੈ"
    assert "fallback discounts" in caplog.text
    assert "Too few pairs to tune" in caplog.text


@pytest.mark.parametrize("pair", [("tea", "ਚਾਹ"), ("1", "2"), (".", "।")])
def test_model_of_one_pair_saves_and_loads(pair, tmp_path):
    tarjuma.train([pair], "en", "pa").save(tmp_path / "model")
    loaded = tarjuma.load(tmp_path / "model")
    assert loaded.translate("Zzz 5", without="transliteration") == "Zzz 5"
    assert loaded.translate("Zzz 5").endswith(" 5")


@pytest.mark.parametrize(
    ("pairs", "hint"),
    [
        ([], "at least one sentence"),
        ([("", "")], "empty"),
        ([("India", "Hkkjr")], "legacy font"),
        ([("चाय", "tea")], "which side"),
    ],
)
def test_corpus_without_usable_pairs_raises_error_with_hint(pairs, hint):
    with pytest.raises(tarjuma.TarjumaError, match=f"No usable pairs.*{hint}"):
        tarjuma.train(pairs, "en", "hi")


def test_training_supports_languages_without_builtin_data():
    pairs = [("Το σπίτι.", "Das Haus."), ("Το βιβλίο.", "Das Buch."), ("Ένα βιβλίο.", "Ein Buch.")]
    assert tarjuma.train(pairs, "el", "de").translate("Ένα σπίτι.") == "Ein Haus."


def test_output_is_truecased():
    pairs = [("नया घर", "A new house"), ("नया दिन", "A new day"), ("नया शहर", "The new city")] * 2
    pairs += [
        ("नई दिल्ली में", "In New Delhi"),
        ("नई दिल्ली से", "From New Delhi"),
        ("घर में", "In a house"),
    ]
    translator = tarjuma.train(pairs, "hi", "en")
    assert translator.translate(["नई दिल्ली में", "नया दिन"]) == ["In New Delhi", "A new day"]
    assert translator.translate("5 घर में").islower()


def test_output_spelling_is_normalized():
    pairs = [("book", "\u0643تاب"), ("house", "گ\u0647ر"), ("home", "گھر"), ("nearly", "تقریباً")]
    outputs = tarjuma.train(pairs, "en", "ur").translate(["book", "house", "nearly"])
    assert outputs == ["کتاب", "گھر", "تقریباً"]


def test_phrase_pairs_with_mismatched_numbers_are_not_extracted():
    pairs = [("5 million", "50 लाख"), ("two days", "2 दिन"), ("7 days", "7 दिन")]
    for candidate in tarjuma.train(pairs, "en", "hi").nbest("two days, 3 million", 50):
        assert list(filter(str.isdigit, candidate.text)) == ["3"]


def test_monolingual_text_and_dictionary_affect_translation(tmp_path, caplog):
    pairs = [("water", "ਪਾਣੀ"), ("water", "ਜਲ"), ("tea", "ਚਾਹ")]
    for word in ("ਪਾਣੀ", "ਜਲ"):
        (tmp_path / "mono").write_text(f"{word}\n\n" * 9 + "Hkkjr", encoding="utf-8")
        translator = tarjuma.train(
            pairs, "en", "pa", mono=tmp_path / "mono", dictionary=[("crow", "ਕਾਂ")]
        )
        assert translator.translate(["water", "crow"]) == [word, "ਕਾਂ"]
    assert "left out 1 line (from line 19)" in caplog.text


def test_user_dictionary_overrides_builtin_lexicon():
    corpus = EXAMPLE_DIRECTORY / "train"
    entries = [("court", "प्रांगण"), ("evidence", "गवाही")]
    translator = tarjuma.train(corpus, "en", "hi", dictionary=entries)
    assert translator.translate([word for word, _ in entries]) == [word for _, word in entries]


def test_final_model_includes_held_out_pairs():
    record = tarjuma.train(EXAMPLE_DIRECTORY / "train", "en", "hi").info()["training"]
    assert record["tuned"]
    assert record["held_out"]["pairs"] == record["data"]["pairs"] // 10
    assert record["data"]["pairs"] == len(read_lines(EXAMPLE_DIRECTORY / "train.en"))


def test_dev_pairs_in_training_corpus_are_excluded(caplog):
    translator = tarjuma.train(
        EXAMPLE_DIRECTORY / "train", "en", "hi", dev=EXAMPLE_DIRECTORY / "train"
    )
    assert "whose source is also in the training text" in caplog.text
    assert translator.info()["training"]["held_out"]["pairs"] < 30


def test_default_training_tags_source_corpus_once(monkeypatch):
    tagged_line_counts, original_tag = Counter(), Tagger.tag

    def count_and_tag(tagger: Tagger, text: EncodedText, *arguments, **options):
        tagged_line_counts[text.language.code] += text.form_ids.row_count
        return original_tag(tagger, text, *arguments, **options)

    monkeypatch.setattr(Tagger, "tag", count_and_tag)
    dev = [("The zorp is open.", "ज़ोर्प खुला है।")]
    tarjuma.train(EXAMPLE_DIRECTORY / "train", "en", "hi", dev=dev)
    # Alignment, pre-ordering and lexical selection share one pass. Evaluation tags the dev set.
    assert tagged_line_counts["en"] == len(read_lines(EXAMPLE_DIRECTORY / "train.en")) + len(dev)


def test_progress_callback_receives_stages_and_can_cancel():
    stages = []

    def record_progress(stage, done, total):
        stages.append(stage)
        if stage == "Tuning" and done == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tarjuma.train(EXAMPLE_DIRECTORY / "train", "en", "hi", progress=record_progress)
    assert {"Reading Hindi", "Aligning words", "Building the phrase table"} < set(stages)


def test_word_alignment_has_one_row_per_input_line(tmp_path, caplog):
    rows = [
        *(" ||| ".join(pair) for pair in THREE_PAIRS),
        "",
        "no separator",
        "a " * 501 + "||| ਕ",
        "tea. ||| ਚਾਹ ।",
    ]
    (tmp_path / "pairs").write_text("\n".join(rows), encoding="utf-8")
    links = tarjuma.align_words(tmp_path / "pairs", "en", "pa", symmetrize="intersection")
    assert [bool(line) for line in links] == [True] * 3 + [False] * 3 + [True]
    assert (0, 0) in links[0]
    assert links.tokens(6) == [["tea", "."], ["ਚਾਹ", "।"]]
    assert "(line 5)" in caplog.text and "(line 6): over 500 tokens" in caplog.text
    pretokenized = tarjuma.align_words(tmp_path / "pairs", "en", "pa", tokenized=True)
    assert pretokenized.tokens(6) == [["tea."], ["ਚਾਹ", "।"]]


@pytest.mark.parametrize(("pair_count", "expect_latin"), [(2, False), (6, True)])
def test_foreign_script_target_is_used_only_if_frequent(pair_count, expect_latin):
    pairs = [("نیا اسکواڈرن", "ਨਵਾਂ squadron")] * pair_count + [("نیا گھر", "ਨਵਾਂ ਘਰ"), ("گھر", "ਘਰ")]
    assert tarjuma.train(pairs, "ur", "pa").translate("اسکواڈرن").isascii() == expect_latin


def test_output_that_is_an_input_is_rejected(tmp_path):
    (corpus := tmp_path / "pairs.tsv").write_text("tea\tਚਾਹ\n", "utf-8")
    for inputs in (
        {"corpus": iter([corpus])},
        {"corpus": [("a", "ਕ")], "related": {"en-hi": corpus}},
    ):
        with pytest.raises(tarjuma.TarjumaError, match="also an input"):
            tarjuma.train(source="en", target="pa", output=corpus, **inputs)
