"""Polarity in the decoder. The sentences are model-written."""

import random
import re

import pytest

import tarjuma
from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.linguistics.polarity import find_negations, get_polarity_rules
from tarjuma.text.language import get_language
from tarjuma.text.tokenizer import get_tokenizer

# Each sentence, and its number of negations.
SENTENCES = {
    "en": {
        "There is no danger.": 1,
        "Never drink alcohol with this medicine.": 1,
        "Nobody opened the door.": 1,
        "You cannot apply online.": 1,
        "We won't close the school.": 1,
        "Do not enter without permission.": 2,
        "Neither the teacher nor the doctor came.": 2,
        "The office will close unless you pay.": 1,
        "No, the shop is open.": 1,
        "Anyone can come at any time.": 0,
        "The doctor is in room No. 5.": 0,
    },
    "hi": {
        "10 km मत चलो।": 1,
        "कोई ख़तरा नहीं है।": 1,
        "बिना पूछे दरवाज़ा मत खोलो।": 2,
        "मेरा मत है कि वह सही है।": 0,
    },
    "ur": {"بچوں کو نہ دیں۔": 1, "اس کا نام کوئی نہیں جانتا۔": 1, "آپ آئیں گے نا؟": 0},
    "pa": {"ਉਹ ਕਦੇ ਚਾਹ ਨਹੀਂ ਪੀਂਦਾ।": 1, "ਦਰਵਾਜ਼ਾ ਨਾ ਖੋਲ੍ਹੋ।": 1, "ਉਸ ਦਾ ਨਾਂ ਰਾਮ ਹੈ।": 0},
    "bn": {"সে গতকাল আসেনি।": 1, "কেউ দরজা খোলেনি।": 1, "টাকা নেই।": 1, "তিনি পানি খান।": 0},
}


def count_negations(text, code):
    language = get_language(code)
    return len(find_negations(get_tokenizer(language).tokenize(text), language))


def assert_polarity_preserved(translator, source, target):
    expected = SENTENCES[source]
    translations = translator.translate(list(expected))
    counts = [count_negations(text, target) for text in translations]
    assert dict(zip(expected, counts, strict=True)) == expected, translations


@pytest.mark.parametrize(
    "direction", ["en-hi", "en-pa", "en-bn", "ur-en", "bn-en", "hi-bn", "bn-ur"]
)
def test_trained_model_translates_each_negation_once(trained, direction):
    source, target = direction.split("-")
    assert_polarity_preserved(trained(source, target), source, target)


@pytest.mark.parametrize(
    "direction", ["ur-hi", "ur-pa", "hi-ur", "hi-pa", "pa-ur", "pa-hi", "pa-pnb"]
)
def test_builtin_model_translates_each_negation_once(direction):
    source, target = direction.split("-")
    assert_polarity_preserved(tarjuma.load(source=source, target=target), source, target)


@pytest.mark.parametrize("target", ["hi", "ur", "pa", "bn"])
def test_fault_sentences_keep_their_negation(trained, shared, target):
    sentences = (shared / "faults" / "negation.en").read_text("utf-8").splitlines()
    translations = trained("en", target).translate(sentences)
    assert [text for text in translations if count_negations(text, target) != 1] == []


@pytest.mark.parametrize(
    ("direction", "sentence", "expected"),
    [
        ("en-ur", "There is no danger.", "کوئی خطرہ نہیں ہے۔"),
        ("en-pa", "Never drink alcohol with this medicine.", "ਕਦੇ ਨਾ ਪੀਓ"),
        ("en-ur", "Do not drive after taking this medicine.", "نہ چلائیں"),
        ("en-hi", "Do not open the door.", "न खोलें।"),
        ("en-hi", "Never stop the treatment.", "कभी न रोकें"),
        ("en-hi", "Do not close the door.", "बंद न करें"),
        ("en-bn", "Do not open the door.", "খুলবেন না।"),
    ],
)
def test_negator_is_with_its_own_verb(trained, direction, sentence, expected):
    source, target = direction.split("-")
    translation = trained(source, target).translate(sentence)
    assert expected in translation
    assert count_negations(translation, target) == 1


@pytest.mark.parametrize(
    ("sentence", "expected_clause"),
    [("He did not say that she came.", 0), ("He said that she did not come.", 1)],
)
def test_negation_stays_in_its_clause(trained, sentence, expected_clause):
    clauses = trained("en", "hi").translate(sentence).split(" कि ")
    assert ["नहीं" in clause for clause in clauses] == [expected_clause == 0, expected_clause == 1]


def test_question_tag_does_not_negate(trained):
    translation = trained("en", "hi").translate("The doctor came, didn't he?")
    assert (count_negations(translation, "hi"), translation[-1]) == (0, "?"), translation


@pytest.mark.parametrize(
    "sentence", ["It is no less than ten miles.", "Take no more than 4 books."]
)
def test_negation_before_quantity_is_kept(trained, sentence):
    assert count_negations(trained("en", "hi").translate(sentence), "hi") == 1


def test_fused_verb_keeps_verb_and_negation(trained):
    translation = trained("bn", "en").translate("ছেলেটি ঘুমায়নি।")
    assert "not sleep" in translation


def test_indefinite_and_negator_become_quantifier(trained):
    assert trained("ur", "en").translate("کوئی نہیں جانتا۔").startswith("Nobody")


def test_negative_adjective_does_not_become_its_opposite(trained):
    assert "असंभव" in trained("en", "hi").translate("This work is impossible.")


def test_glossary_term_is_exempt(trained):
    glossary = {"no entry": "प्रवेश वर्जित", "optional": "ज़रूरी नहीं"}
    translator = trained("en", "hi")
    assert translator.translate("No entry", glossary=glossary) == "प्रवेश वर्जित"
    assert "ज़रूरी नहीं" in translator.translate("The form is optional.", glossary=glossary)


def test_glossary_verb_gets_negator_of_quantifier(trained):
    translation = trained("en", "hi").translate(
        "Nobody registered.", glossary={"registered": "दर्ज हुआ"}
    )
    assert (count_negations(translation, "hi"), "दर्ज" in translation) == (1, True)


def test_learned_phrase_cannot_lose_negation():
    translator = tarjuma.train(EXAMPLE_DIRECTORY / "train", "en", "hi", tune=False)
    translator.learn("The lift is not working.", "लिफ़्ट ख़राब है।")
    assert count_negations(translator.translate("The lift is not working today."), "hi") == 1


def test_plain_preset_is_unchanged():
    pairs = [("no danger", "खतरा"), ("no fee", "शुल्क"), ("the fee", "शुल्क")]
    translator = tarjuma.train(pairs, "en", "hi", preset="plain", tune=False)
    assert translator.translate("no danger") == "खतरा"


@pytest.mark.parametrize("direction", ["en-hi", "en-bn", "ur-en", "bn-en", "hi-bn"])
def test_shuffled_words_are_decodable_with_smallest_beam(trained, direction):
    source, target = direction.split("-")
    coordinators = {"en": ["or", "or", "who"], "ur": ["یا", "نہ", "مگر"]}.get(source, [])
    words = [
        *" ".join(SENTENCES[source]).split(),
        *coordinators,
        "(",
        ")",
        "-",
        ",",
        ":",
        "5",
        "10 km",
        "%s",
    ]
    generator = random.Random(0)
    lines = [" ".join(generator.choices(words, k=generator.randint(1, 14))) for _ in range(200)]
    assert all(trained(source, target).translate(lines, beam=1))


@pytest.mark.parametrize("target", ["hi", "ur", "pa", "bn"])
@pytest.mark.parametrize(
    ("sentence", "expected_count"),
    [
        ("Do not eat or drink.", 2),
        ("Do not eat, drink or smoke.", 3),
        ("Never push or pull the cable.", 2),
        ("Do not open the door or touch the wire.", 2),
        ("He does not eat meat or drink wine.", 2),
        ("Do not use soap or oil.", 1),
        ("Don't move or I will shout.", 1),
    ],
)
def test_each_coordinated_verb_is_negated(trained, target, sentence, expected_count):
    translation = trained("en", target).translate(sentence)
    classify_word = get_polarity_rules(get_language(target)).classify_word
    tokens = get_tokenizer(get_language(target)).tokenize(translation)
    assert (
        sum(classify_word(token.normalized_form).is_negation for token in tokens) == expected_count
    )


@pytest.mark.parametrize(
    ("direction", "sentence", "expected_pattern"),
    [
        ("en-hi", "Do not open or close the door.", "दरवाज़?ा.* न खोलें.* या बंद न करें"),
        ("en-bn", "You must not open this box.", "খুলবেন না"),
        ("en-hi", "Let us not fight.", "न लड़ें"),
        ("en-hi", "The water is neither hot nor cold.", r"न तो \S+ न "),
        ("en-hi", "People who have no ticket cannot enter.", "टिकट.* नहीं .*(प्रवेश|घुस).* नहीं"),
        ("en-hi", "The man who did not pay went home.", "नहीं.* घर"),
        ("en-pa", "I don't think he is at home.", "^(?!.*ਕਿ ਨਹੀਂ).*ਨਹੀਂ.* ਘਰ"),
        ("en-ur", "I do not want to go.", "جانا نہیں چاہ"),
        ("en-hi", "He told me not to come.", "न आएं"),
        ("en-bn", "I went to the bank but it was not open.", "কিন্তু.* খোলা"),
        ("en-pa", "No, I am not ready.", "^ਨਹੀਂ, "),
        ("ur-en", "پانی نہ گرم ہے نہ ٹھنڈا۔", "(?i)neither .* nor "),
        ("ur-en", "وہ غریب ہے مگر اداس نہیں۔", "poor.* but .*not"),
        ("ur-en", "وہ پڑھ یا لکھ نہیں سکتا۔", "not.* or "),
        ("ur-en", "یہاں تیرنا منع ہے۔", "forbidden"),
        ("bn-en", "আমি ভাত খাই কিন্তু মাছ খাই না।", "but .*(not|n’t)"),
        ("bn-en", "এখানে সাঁতার কাটা নিষেধ।", "forbidden"),
    ],
)
def test_negation_keeps_its_scope(trained, direction, sentence, expected_pattern):
    translation = trained(*direction.split("-")).translate(sentence)
    assert re.search(expected_pattern, translation), translation


def test_negated_verb_gets_no_lexical_negative():
    pairs = [("پاتا", "unable"), ("نہیں", "not"), ("وہ", "he"), ("چل", "walk")] * 5
    translation = tarjuma.train(pairs, "ur", "en", tune=False).translate("وہ چل نہیں پاتا۔")
    assert ("not" in translation) + ("unable" in translation) == 1, translation


@pytest.mark.parametrize(
    ("direction", "sentence", "expected"),
    [
        ("hi-pa", "डरो मत, मैं यहाँ हूँ।", "ਨਾ ਡਰੋ"),
        ("hi-ur", "यहाँ थूकना मना है।", "منع"),
        ("pa-hi", "ਉਹ ਨੀ ਆਇਆ।", "नहीं आया"),
        ("pa-hi", "ਉਹ ਘਰ ਹੈਨੀ।", "नहीं"),
        ("pa-ur", "ਮੈਨੂੰ ਕੁਝ ਨਈ ਚਾਹੀਦਾ।", "نہیں"),
        ("pa-hi", "ਝੂਠ ਮਤ ਬੋਲ।", "मत बोल"),
    ],
)
def test_builtin_model_translates_ambiguous_negator(direction, sentence, expected):
    source, target = direction.split("-")
    assert expected in tarjuma.load(source=source, target=target).translate(sentence)
