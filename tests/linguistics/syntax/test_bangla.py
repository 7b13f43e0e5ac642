import pytest

import tarjuma
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.linguistics.syntax.detailed_tagset import get_detailed_tagset
from tarjuma.linguistics.tagging.tagsets import load_tagsets
from tarjuma.text.language import get_language, load_data_table

RULES = get_detailed_tagset(get_language("bn"))


def check_tagged_text(text, tmp_path):
    (tmp_path / "tagged").write_text(text, "utf-8")
    return tarjuma.check_tags(tmp_path / "tagged", "bn", tagset="bangla55")


def test_tagset_matches_table_1_of_ummi_and_huda():
    categories = load_data_table(get_language("bn"), "tagset.toml")["categories"]
    tags = " ".join(categories.values()).split()
    assert len(tags) == 54 and len(categories) == 17
    assert set(tags) == {
        *load_tagsets()["bangla55"].upos_by_tag,
        *load_tagsets()["bangla55"].suffix_tags,
    }


@pytest.mark.parametrize(
    ("upos_text", "expected_tags"),
    [
        (
            "আহতদের/ADJ নাজিরহাট/PROPN স্বাস্থ্য/NOUN কেন্দ্রে/NOUN ভর্তি/NOUN করা/VERB হয়েছে/AUX ।/PUNCT",
            "JJ+SF$ NNPC NNPC NNP+SFON NNV VBM VB .",
        ),
        ("ড./PROPN রাবেয়া/PROPN খাতুন/PROPN এমবিবিএস/PROPN", "NN NNPC NNP NN"),
        ("তারামন/PROPN বিবি/PROPN বীর/ADJ প্রতীক/NOUN", "NNPC NNP NN NN"),
        ("বীর/ADJ শ্রেষ্ঠ/ADJ হামিদুর/PROPN রহমানকে/PROPN", "NNPC NNPC NNPC NNP+SFAC"),
        ("স্বরাষ্ট্র/NOUN মন্ত্রনালয়/NOUN", "NNC NN"),
        ("তুমি/PRON উপরে/ADV যাও/VERB", "PRP NNL+SFON VB"),
        ("যখন/ADV খেতে/VERB যাব/VERB তখন/ADV এসো/VERB", "CET VBF VB CET VB"),
        ("১/NUM )/PUNCT না/PART হয়/VERB hello/NOUN", "LS ) CCC CC FW"),
    ],
)
def test_upos_converts_to_valid_detailed_tags(upos_text, expected_tags, tmp_path):
    annotation = tarjuma.tag(upos_text, "bn", keep_tags=True, tagset="bangla55")
    assert " ".join(word.tag for word in annotation[0]) == expected_tags
    assert check_tagged_text("".join(annotation.lines("slash")), tmp_path) == []


def test_suffix_is_split_only_if_the_stem_is_known():
    assert [RULES.select_suffix(word) for word in ("সরকারের", "সরকার", "দেশে", "ছেলে", "মানুষকে")] == [
        ("ের", "SF$"), ("", ""), ("ে", "SFON"), ("", ""), ("কে", "SFAC"),
    ]  # fmt: skip


def test_tagger_output_passes_validation(tmp_path):
    annotation = tarjuma.tag(EXAMPLE_DIRECTORY / "train.bn", "bn", tagset="bangla55")
    assert check_tagged_text("".join(annotation.lines("conllu")), tmp_path) == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("বই/NNN", "no such tag; is it NN"),
        ("বই/nn", "write the tag as NN"),
        ("দেশে/NN+SFX", "no suffix tag SFX"),
        ("দেশে/NN+SF$", "does not end in a suffix of SF$"),
        ("আব্দুর/NNPC যান/VB", "or end with NNP"),
        ("ড./NNPC রহমান/NNP", "a title before a name is tagged NN"),
        ("এটির/DTS+SF$", "takes no suffix"),
        ("।/SYM", "this punctuation mark is tagged ."),
        ("বই", "is not word/TAG"),
    ],
)
def test_validation_reports_the_error_and_its_line(line, message, tmp_path):
    (error,) = check_tagged_text(f"আমি/PRP যাব/VB\n{line}\nসে/PRP যাবে/VB\n", tmp_path)
    assert error.line == 2 and message in error.message
