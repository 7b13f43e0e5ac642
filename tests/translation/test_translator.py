"""`Translator` on the example corpus: layout, protected text, n-best lists and explanations."""

import random
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import pytest
from click.testing import CliRunner

import tarjuma
from tarjuma.cli.registry import app
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.engines.phrase_based.oov.methods import OOV_METHODS
from tarjuma.runtime.files import read_lines

LANGUAGE_CODES = ["en", "hi", "ur", "pa", "bn"]
ENGLISH_LINES = read_lines(EXAMPLE_DIRECTORY / "test.en")


@pytest.mark.parametrize(("source", "target"), list(permutations(LANGUAGE_CODES, 2)))
def test_every_direction_reaches_the_minimum_chrf(trained, source, target):
    result = tarjuma.evaluate(
        EXAMPLE_DIRECTORY / "test", trained(source, target), metrics=["chrF++"]
    )
    assert result.scores["chrF++"] > 65


def test_whitespace_layout_is_preserved(trained):
    translator = trained("en", "pa")
    first, second = translator.translate(ENGLISH_LINES[:2])
    layout = "\n{0}\r\n\n  \t{1}  {0}\u2028{1}\t{0} \n \n"
    assert translator.translate(layout.format(*ENGLISH_LINES)) == layout.format(first, second)
    assert translator.translate(["", " ", "\u200b"]) == ["", " ", "\u200b"]
    assert translator.translate([]) == []


@pytest.mark.parametrize("target", ["pa", "ur", "bn"])
def test_protected_text_is_copied_exactly_once(trained, target):
    protected = ["2.475", "18.06", "12/05/2024", "https://example.org/7?a=1|2", "a7@example.org"]
    protected += ["%2$d", "%1$s", "{user}", "{{team.name}}", "<x id='3'/>", "👍🏽", "&amp;"]
    generator, lines = random.Random(target), []
    for _ in range(150):
        words = generator.choice(ENGLISH_LINES).replace("9", "").split()
        for text in generator.sample(protected, 4):
            words.insert(generator.randrange(len(words) + 1), text)
        lines.append(" ".join(words))
    outputs = trained("en", target).translate(lines, digits="latin")
    for line, output in zip(lines, outputs, strict=True):
        assert [output.count(text) for text in protected] == [
            line.count(text) for text in protected
        ]


def test_placeholders_keep_their_order(trained):
    line = "<p>Please <b><i>bring</i></b> %s to the %d school tomorrow.</p>"
    markup = re.compile(r"%\w")
    for candidate in trained("en", "hi").nbest(line, 50):
        assert markup.findall(candidate.text) == markup.findall(line)
        assert re.fullmatch("<p>[^<]*<b><i>[^<]+</i></b>.*</p>", candidate.text)


def test_phrases_match_across_a_number(trained):
    assert trained("en", "pa").translate("The office opens at 7:45.") == "ਦਫ਼ਤਰ 7:45 ਵਜੇ ਖੁੱਲ੍ਹਦਾ ਹੈ।"


def test_consecutive_oov_words_keep_their_order(trained):
    line = "Bring 43 µm Zeta Eta Theta to the office."
    for candidate in trained("en", "hi").nbest(line, 50, without=OOV_METHODS):
        assert re.search("43.+µm.+Zeta.+Eta.+Theta", candidate.text)


def test_a_mixed_script_word_keeps_no_source_script(trained):
    assert trained("ur", "en").translate("WebNetچینل").isascii()


def test_digits_option_converts_numbers_but_not_protected_text(trained):
    line = "The office opens at 407, example.org/12 %2$d."
    for target, digits, number in [
        ("bn", None, "৪০৭"),
        ("bn", "latin", "407"),
        ("hi", None, "407"),
        ("hi", "native", "४०७"),
        ("ur", "native", "۴۰۷"),
    ]:
        output = trained("en", target).translate(line, digits=digits)
        assert all(text in output for text in (number, "example.org/12", "%2$d"))


def test_variant_spellings_translate_identically(trained):
    translator, lines = trained("ur", "hi"), read_lines(EXAMPLE_DIRECTORY / "test.ur")
    arabic = str.maketrans(
        {"ک": "\u0643", "ی": "\u064a", "ہ": "\u0647", "ھ": "\u0647", " ": "\u200c \u200f"}
    )
    variant_lines = [line.translate(arabic) for line in lines]
    assert translator.translate(variant_lines) == translator.translate(lines)


def test_no_character_is_reserved(trained):
    for text in ["|||", "|", "[", "]", "<s>", "</s>", "<unk>", "&", "\0", "\ue000", "\ud800", "@@"]:
        assert text in trained("en", "pa").translate(f"The office {text} is closed.")


def test_a_very_long_sentence_is_translated_to_its_end(trained):
    output = trained("hi", "en").translate("पुस्तकालय आज बंद है और " * 300 + "Zzz")
    assert output.lower().count("library") == output.count("closed") == 300
    assert "Zzz" in output[-30:]
    assert "\n" not in output


def test_text_in_a_legacy_font_logs_one_warning(trained, caplog):
    trained("hi", "en").translate("दफ़्तर\n12\nHkkjr ljdkj\nHkkjr")
    (warning,) = (text for text in caplog.messages if "legacy font" in text)
    assert warning.startswith("Line 3 ")


def test_nbest_lists_are_distinct_and_ordered(trained):
    translator, text = trained("en", "ur"), f" {ENGLISH_LINES[0]} {ENGLISH_LINES[1]}"
    candidates = translator.nbest(text, 20)
    scores = [candidate.score for candidate in candidates]
    assert len({candidate.text for candidate in candidates}) == 20
    assert candidates[0].text == translator.translate(text)
    first, second = translator.nbest(ENGLISH_LINES[:2], 20)
    assert scores == pytest.approx(
        sorted(left.score + right.score for left in first for right in second)[:-21:-1]
    )


def test_explanation_ranges_index_the_original_text(trained):
    text = "  The office opens at 9.\n\nThe Zebra is closed {when}."
    explanation = trained("en", "pa").explain(text, without=OOV_METHODS)
    output, spans = explanation.translation, explanation.spans
    assert output == trained("en", "pa").translate(text, without=OOV_METHODS)
    for span in spans:
        assert " … ".join(text[start:end] for start, end in span.source_ranges) == span.source
        assert output[slice(*span.target_range)] == span.target
    ranges = sorted(source_range for span in spans for source_range in span.source_ranges)
    covered_text = "".join(text[start:end] for start, end in ranges)
    assert covered_text.replace(" ", "") == "".join(text.split())
    origins = {span.source: span.origin for span in spans}
    assert (origins["Zebra"], origins["{when}"]) == ("copy", "protected")
    links = {
        (text[slice(*link.source_range)], output[slice(*link.target_range)])
        for span in spans
        for link in span.links
    }
    assert links >= {("office", "ਦਫ਼ਤਰ"), ("at 9", "9"), ("Zebra", "Zebra"), ("closed", "ਬੰਦ")}
    assert any(span.alternatives for span in spans)


def test_alternatives_differ_from_the_chosen_text_and_from_each_other(trained):
    spans = [span for result in trained("en", "pa").explain(ENGLISH_LINES) for span in result.spans]
    for span in spans:
        texts = [span.target, *(alternative.text for alternative in span.alternatives)]
        assert len({text.lower() for text in texts}) == len(texts)
        scores = [alternative.score for alternative in span.alternatives]
        assert scores == sorted(scores, reverse=True)
    assert max(len(span.alternatives) for span in spans) == 5


def test_threads_share_a_translator(trained):
    translator, lines = trained("en", "bn"), ENGLISH_LINES * 60
    expected = translator.translate(lines, threads=1)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(translator.translate, [lines] * 4)) == [expected] * 4


@pytest.mark.parametrize(
    "options", [{"beam": 0}, {"digits": "roman"}, {"threads": 0}, {"nbest": 10**6}]
)
def test_an_invalid_option_is_named_in_the_error(model_file, options):
    with pytest.raises(tarjuma.TarjumaError, match=next(iter(options))):
        tarjuma.translate("tea", model_file, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--features"], "--features requires --nbest."),
        (["--explain", "--nbest=2"], "--explain cannot be combined with --nbest."),
    ],
)
def test_conflicting_output_options_are_named_on_the_command_line(model_file, options, message):
    result = CliRunner().invoke(app, ["translate", "-m", str(model_file), *options], input="tea")
    assert str(result.exception) == message
