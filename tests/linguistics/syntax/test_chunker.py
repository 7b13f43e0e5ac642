from itertools import groupby

import numpy as np
import pytest

import tarjuma
from tarjuma.linguistics.syntax.chunker import parse_shallow
from tarjuma.linguistics.tagging.grammar import get_grammar
from tarjuma.linguistics.tagging.tagsets import UPOS, load_tagsets
from tarjuma.runtime.arrays import Ragged
from tarjuma.text.encoded_text import encode_lines
from tarjuma.text.language import get_language, load_data_table

LANGUAGE_CODES = "en", "hi", "ur", "pa", "bn"


def annotate_sentence(tagged, code):
    return tarjuma.tag(tagged, code, keep_tags=True)[0]


def group_words(words, field):
    groups = groupby(words, lambda word: getattr(word, field))
    return [(value, " ".join(word.text for word in run)) for value, run in groups]


def test_chunks_and_grammatical_roles_in_english_and_hindi():
    english = "the/DT palace/NN was/VBD built/VBN by/IN Jai/NNP Singh/NNP ./."
    words = annotate_sentence(english, "en")
    assert [word.chunk for word in words] == [
        "B-NP",
        "I-NP",
        "B-VP",
        "I-VP",
        "B-PP",
        "I-PP",
        "I-PP",
        "O",
    ]
    assert group_words(words, "part") == [
        ("subject", "the palace"), ("verb", "was built"), ("object", "by Jai Singh"), ("", "."),
    ]  # fmt: skip
    hindi = "सिटी/NN पैलेस/NN को/PREP जयसिंह/NNP ने/PREP बनवाया/VFM था/VAUX"
    assert group_words(annotate_sentence(hindi, "hi"), "part") == [
        ("object", "सिटी पैलेस को"), ("subject", "जयसिंह ने"), ("verb", "बनवाया था"),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("code", "clauses"),
    [
        ("en", "I/PRP came/VBD | but/CC he/PRP left/VBD"),
        ("en", "I/PRP came/VBD | and/CC he/PRP left/VBD"),
        ("en", "If/IN it/PRP rains/VBZ ,/, | we/PRP stay/VBP"),
        ("en", "We/PRP stay/VBP | if/IN it/PRP rains/VBZ"),
        ("en", "I/PRP know/VBP | where/WRB he/PRP lives/VBZ"),
        ("en", "Ali/NNP and/CC I/PRP sell/VBP tea/NN ,/, rice/NN and/CC salt/NN"),
        ("hi", "मैं/PRON आया/VERB | लेकिन/CCONJ वह/PRON गया/VERB"),
        ("hi", "राम/PROPN और/CCONJ सीता/PROPN आए/VERB"),
        ("ur", "اگر/SCONJ وہ/PRON آیا/VERB | تو/SCONJ ہم/PRON جائیں/VERB گے/AUX"),
        ("pa", "ਮੈਂ/PRON ਆਇਆ/VERB | ਜਦੋਂ/ADV ਉਹ/PRON ਗਿਆ/VERB"),
        ("bn", "আমি/PRON এলাম/VERB | এবং/CCONJ সে/PRON গেল/VERB"),
    ],
)
def test_clause_boundaries(code, clauses):
    groups = group_words(annotate_sentence(clauses.replace("| ", ""), code), "clause")
    assert [len(run.split()) for _, run in groups] == [
        len(clause.split()) for clause in clauses.split("|")
    ]


def test_verb_group_includes_the_light_verb_complement():
    words = annotate_sentence("उसने/PRON मदद/NOUN नहीं/PART की/VERB", "hi")
    assert [word.chunk for word in words] == ["B-NP", "B-VP", "I-VP", "I-VP"]


@pytest.mark.parametrize("code", [*LANGUAGE_CODES, "fr"])
def test_chunks_nest_within_clauses_for_random_tags(code):
    rng, text_language = np.random.default_rng(0), get_language(code)
    words = [
        *get_grammar(text_language).roles,
        *get_grammar(text_language).connectives,
        *"x,.-)" * 20,
    ]
    text = encode_lines(
        [" ".join(rng.choice(words, n % 15)) for n in range(600)], text_language, tokenized=True
    )
    tags = rng.integers(len(UPOS), size=len(text.form_ids.values)).astype(np.uint8)
    parse = parse_shallow(text, Ragged(tags, text.form_ids.offsets))
    for line_index in range(600):
        chunks, clauses = (
            np.diff(ids.get_row(line_index), prepend=0)
            for ids in (parse.chunk_ids, parse.clause_ids)
        )
        assert {*chunks, *clauses} <= {0, 1} and (chunks >= clauses).all()
        assert not np.diff(parse.chunk_types.get_row(line_index))[chunks[1:] == 0].any()


def test_grammar_tables_use_the_same_labels_in_all_languages():
    tables = [load_data_table(get_language(code), "grammar.toml") for code in LANGUAGE_CODES]
    for name in ("pronouns", "kinship", "connectives"):
        assert len({tuple(table[name]) for table in tables}) == 1
    assert all(set(table["words"]) <= set(UPOS) for table in tables)


def test_tagsets_map_to_upos():
    def get_upos(name, tag):
        return UPOS[load_tagsets()[name].to_upos(tag)]

    assert get_upos("c5", "PRP") == "ADP" and get_upos("penn", "PRP") == "PRON"
    assert get_upos("indian", "V_VM_VF") == "VERB" and get_upos("c5", "AJ0-NN1") == "ADJ"
    assert get_upos("bangla55", "NNP+SFON") == "PROPN" and get_upos("penn", "ZZZ") == "X"
    assert [word.upos for word in annotate_sentence("if/IN in/IN is/VBZ runs/VBZ", "en")] == [
        "SCONJ", "ADP", "AUX", "VERB",
    ]  # fmt: skip
