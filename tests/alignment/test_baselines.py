import numpy as np
import pytest
from click.testing import CliRunner

import tarjuma
from tarjuma import TarjumaError
from tarjuma.alignment.words.baselines import clausewise, posalign
from tarjuma.alignment.words.baselines.clause_matching import match_clauses, match_constituents
from tarjuma.alignment.words.baselines.posalign_anchors import add_compound_names, link_cognates
from tarjuma.alignment.words.tagged_corpus import build_side_from_user_tags
from tarjuma.alignment.words.tagged_text import TokenPairs
from tarjuma.cli.registry import app
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.linguistics.syntax.chunker import parse_shallow
from tarjuma.linguistics.tagging.formats import parse_tagged_text
from tarjuma.text.language import get_language

# The worked example of Ummi and Huda (2008), and their Table 2: (English, Bangla) tags.
ENGLISH = "The/AT0 injured/AJ0 were/VBD admitted/VVN to/PRP Nazirhat/NP0 health/NN1 complex/NN1./."
BANGLA = "আহতদের/JJ+SF$ নাজিরহাট/NNPC স্বাস্থ্য/NNPC কেন্দ্রে/NNP+SFON ভর্তি/NNV করা/VBM হয়েছে/VB ।/."
TABLE_2 = {
    ("NN1", "NNPC"): 0.4,
    ("AJ0", "NNPC"): 0.4,
    ("NN1", "NNP"): 1.0,
    ("VBD VVN", "NNV VBM VB"): 1.0,
    ("VBD VVN", "VBM VB"): 1.0,
    ("AT0 AJ0", "JJ"): 1.0,
    ("AJ0", "JJ"): 0.67,
    ("NN1", "JJ"): 0.33,
    ("AT0", ""): 0.33,
    ("PRP", ""): 0.5,
}
PUBLISHED_LINKS = [
    (0, 0), (1, 0), (2, 4), (2, 5), (2, 6), (3, 4), (3, 5), (3, 6), (5, 1), (6, 2), (7, 3), (8, 7),
]  # fmt: skip
NUMBERED_TEXTS = {
    "en": "2 the DT city NN\n2 famous JJ for IN forts NNS\n2 is VBZ\n"
    "3 the DT city NN palace NN\n3 by IN Maharaja NNP Singh NNP\n3 was VBD built VBN\n",
    "hi": "3 सिटी NN पैलेस NN\n3 महाराजा NN सिंह NNP द्वारा PREP\n3 बनवाया VFM गया VAUX था VAUX\n"
    "2 शहर NN\n2 किलों NN के PREP लिए PREP प्रसिद्ध JJ\n2 है VFM\n",
}


def parse_sides(**texts):
    return tuple(
        build_side_from_user_tags(parse_tagged_text(text.split("\n")), get_language(code), None)
        for code, text in texts.items()
    )


def get_first_row(links):
    return list(map(tuple, links.get_row(0).tolist()))


def test_posalign_reproduces_published_example(executor):
    sides = parse_sides(en=ENGLISH, bn=BANGLA)
    assert get_first_row(link_cognates(sides).to_links(side.text.form_ids for side in sides)) == [
        (5, 1),
        (8, 7),
    ]
    model = {
        (tuple(source.split()), tuple(target.split())): probability
        for (source, target), probability in TABLE_2.items()
    }
    assert get_first_row(posalign.run_posalign(sides, executor, model=model)) == PUBLISHED_LINKS


def test_seeds_generalize_to_other_words_with_same_tags(tmp_path):
    variant = ENGLISH.replace("injured", "sick"), BANGLA.replace("আহতদের", "অসুস্থদের")
    (tmp_path / "seeds").write_text("\n" + " ".join(f"{i}-{j}" for i, j in PUBLISHED_LINKS))
    pairs = [variant, (ENGLISH, BANGLA), ("", ""), variant]
    alignments = tarjuma.align_words(
        pairs, "en", "bn", method="posalign", tagged=True, seeds=tmp_path / "seeds"
    )
    assert alignments == [PUBLISHED_LINKS, PUBLISHED_LINKS, [], PUBLISHED_LINKS]


def test_anchors_link_pronouns_kinship_terms_numbers_and_punctuation():
    sides = parse_sides(
        en="Her/PRP$ sister/NN and/CC we/PRP paid/VBD 25/CD ,/, not/RB 30/CD ./.",
        bn="৩০/QFNUM নয়/VB ,/, তার/PRP বোন/NN ও/CC আমরা/PRP ২৫/QFNUM দিলাম/VB ।/.",
    )
    expected = [(0, 3), (1, 4), (3, 6), (5, 7), (6, 2), (8, 0), (9, 9)]
    assert (
        get_first_row(link_cognates(sides).to_links(side.text.form_ids for side in sides))
        == expected
    )


@pytest.mark.parametrize(
    ("continuation", "link_count"),
    [("a/AJ0 b/NN1", 3), ("a/NP0 b/NP0", 3), ("a/NN1 b/NP0", 1), ("a/VVN b/NN1", 1), ("a/NN1", 1)],
)
def test_compound_name_links_only_to_names_or_noun_phrase(continuation, link_count):
    sides = parse_sides(
        en=f"Nazirhat/NP0 {continuation}\nc/NN1", bn="নাজিরহাট/NNPC ক/NNPC খ/NNP\nগ/NNP"
    )
    for pair in (sides, sides[::-1]):
        links = add_compound_names(link_cognates(pair), pair).to_links(
            side.text.form_ids for side in pair
        )
        assert links.values.tolist() == [[position, position] for position in range(link_count)]


def format_constituents(sides):
    structures = [parse_shallow(side.text, side.upos_by_sentence) for side in sides]
    clause_ids = match_clauses(sides, structures)
    constituent_ids = match_constituents(sides, structures, clause_ids)
    return [
        " ".join(f"{'-SVO'[value % 4]}{value // 4}" for value in ids) for ids in constituent_ids
    ]


def test_subject_is_projected_by_noun_count():
    texts = {
        "en": "palace/NN doors/NNS need/VBP paint/NN but/CC we/PRP left/VBD",
        "hi": "महल/NN के/PSP दरवाज़ों/NN को/PSP रंग/NN चाहिए/VM पर/CC हम/PRP गए/VM",
    }
    expected = ["S0 S0 V0 O0 -1 S1 V1", "S0 S0 S0 S0 O0 V0 -1 S1 V1"]
    assert format_constituents(parse_sides(**texts)) == expected
    assert format_constituents(parse_sides(**texts)[::-1]) == expected[::-1]


def test_numbered_lines_delimit_constituents():
    sides = parse_sides(
        en=NUMBERED_TEXTS["en"].split("3")[0], hi="2" + NUMBERED_TEXTS["hi"].split("2", 1)[1]
    )
    assert format_constituents(sides) == ["S0 S0 O0 O0 O0 V0", "S0 O0 O0 O0 O0 V0"]


def test_transliteration_links_require_minimum_edit_similarity():
    sides = parse_sides(en="Kamal/NNP Kamalpuram/NNP Jaipur/NNP", hi="जयपुर/NNP कमल/NNP कमलेश्वरी/NNP")
    pairs = clausewise._link_transliterations(sides, [np.ones(3, bool)] * 2, builtin=True)
    assert get_first_row(pairs.to_links(side.text.form_ids for side in sides)) == [(0, 1), (2, 0)]


def test_cli_aligns_numbered_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for code, text in NUMBERED_TEXTS.items():
        (tmp_path / f"c.{code}").write_text(text, "utf-8")
    command = "align words c.hi c.en --from en --to hi --tagged --method clauses --phrases phrases"
    result = CliRunner().invoke(app, command.split())
    assert result.exit_code == 0 and len(result.stdout.splitlines()) == 2
    rows = (tmp_path / "phrases").read_text("utf-8").splitlines()
    assert {"1\tthe city\tशहर", "1\tis\tहै", "2\twas built\tबनवाया गया था"} <= set(rows)
    (tmp_path / "c.en").write_text(NUMBERED_TEXTS["en"].replace("3", "4"))
    assert "Sentence 3 is in only one" in str(CliRunner().invoke(app, command.split()).exception)


def test_token_pair_join_and_matching_equal_naive_loops():
    rng, sides = np.random.default_rng(0), parse_sides(en="a/DT " * 30, hi="क/NN " * 31)
    keys = rng.integers(-1, 5, 30), rng.integers(-1, 5, 31)
    pairs = TokenPairs.from_equal_keys(*keys)
    expected_pairs = [(i, j) for i in range(30) for j in range(31) if keys[0][i] == keys[1][j] >= 0]
    assert list(zip(*pairs, strict=True)) == expected_pairs
    scores, expected_matching = rng.permutation(len(expected_pairs)) * 2, []
    for i, j in np.array(expected_pairs)[np.argsort(-scores)].tolist():
        if all(i != a and j != b for a, b in expected_matching):
            expected_matching.append((i, j))
    assert get_first_row(
        pairs.match_one_to_one(sides, scores).to_links(side.text.form_ids for side in sides)
    ) == sorted(expected_matching)


@pytest.mark.parametrize(("method", "min_precision"), [("posalign", 0.55), ("clauses", 0.7)])
def test_baselines_overlap_default_and_are_independent_of_sharding(
    method, min_precision, monkeypatch
):
    corpus = EXAMPLE_DIRECTORY / "train", "en", "hi"
    alignments, default = tarjuma.align_words(*corpus, method=method), tarjuma.align_words(*corpus)
    overlap = sum(len({*a} & {*b}) for a, b in zip(alignments, default, strict=True))
    assert overlap > min_precision * sum(map(len, alignments)) and overlap > 0.4 * sum(
        map(len, default)
    )
    monkeypatch.setattr(posalign, "_TOKENS_PER_SHARD", 100)
    assert tarjuma.align_words(*corpus, method=method, threads=3) == alignments


@pytest.mark.parametrize("method", ["default", "posalign", "clauses"])
def test_links_are_in_bounds_for_random_tags(method):
    rng = np.random.default_rng(0)
    words = ["a/NOUN", "Bob/PROPN", "b/VERB", ",/PUNCT", "c/CCONJ", "d/ADP", "1/NUM", "e/AUX"]
    pairs = [
        [" ".join(rng.choice(words, length)) for length in rng.integers(0, 9, 2)]
        for _ in range(200)
    ]
    for corpus in (pairs, [("a/NOUN", "b/VERB")], [(",/PUNCT", ",/PUNCT")]):
        alignments = tarjuma.align_words(corpus, "fr", "de", method=method, tagged=True)
        for (source, target), links in zip(corpus, alignments, strict=True):
            assert all(0 <= i < source.count("/") and 0 <= j < target.count("/") for i, j in links)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "clauses", "save": "x"}, "cannot be combined with `save`"),
        ({"method": "other"}, "`method` must be one of"),
        ({"seeds": "x"}, "`seeds` requires"),
        ({"tagset": "penn"}, "`tagset` requires `tagged=True`"),
        ({"tagged": True, "tagset": ["penn", "c5"]}, 'fr tags do not match `tagset="c5"`'),
        ({"method": "posalign"}, "no built-in tagger for fr"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(TarjumaError, match=message):
        tarjuma.align_words([("the/DT dog/NN", "le/DET chien/NOUN")], "en", "fr", **options)
