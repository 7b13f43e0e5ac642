import pytest

from tarjuma.text.detokenizer import get_detokenizer
from tarjuma.text.language import get_language
from tarjuma.text.tokenizer import get_tokenizer


def detokenize_round_trip(line, source, target):
    """Tokenize `line` as `source`, and detokenize the same tokens as `target`."""
    tokens = get_tokenizer(get_language(source)).tokenize(line)
    words = [
        (token.normalized_form, token.text, index if token.is_protected else -1)
        for index, token in enumerate(tokens)
    ]
    return "".join(get_detokenizer(get_language(target)).detokenize(words, tokens, line))


@pytest.mark.parametrize(
    ("code", "line"),
    [
        ("en", 'Dr. Rao\'s "well-known" form (the 2nd) costs $5, or 10% – why?'),
        ("en", "Please press <Enter> now, {user}!"),
        ("en", "a lower-case fragment"),
        ("ur", "کیا، 5ویں ”کتاب“ ہے؟"),
        ("pa", "ਉਹ ਘਰ ’ਚ ‘ਚਾਹ’ ਪੀਂਦਾ ਹੈ।"),
        ("bn", "অফিস ৯টায় খোলে।"),
        ("xx", "Ιδού, ένα; δύο."),
    ],
)
def test_round_trip_preserves_well_formatted_text(code, line):
    assert detokenize_round_trip(line, code, code) == line


@pytest.mark.parametrize(
    ("line", "source", "target", "expected"),
    [
        ("A , b ; c ?", "en", "ur", "A، b؛ c؟"),
        ("(A b .)", "en", "bn", "(A b।)"),
        ("ہاں ، ٹھیک ۔", "ur", "hi", "ہاں, ٹھیک।"),
        ("ਹਾਂ |", "pa", "pnb", "ਹਾਂ۔"),
        ("हाँ ॥", "hi", "en", "हाँ."),
    ],
)
def test_punctuation_is_converted_to_target_script(line, source, target, expected):
    assert detokenize_round_trip(line, source, target) == expected


def detokenize_english(line, code, *items):
    """Detokenize `items` as English. Each is a word, or the index of a token of `line` to copy."""
    tokens = get_tokenizer(get_language(code)).tokenize(line)
    words = [
        (item, item, -1)
        if isinstance(item, str)
        else (tokens[item].normalized_form, tokens[item].text, item)
        for item in items
    ]
    return "".join(get_detokenizer(get_language("en")).detokenize(words, tokens, line))


def test_lower_case_loanword_in_uncased_script_does_not_disable_capitalization():
    assert detokenize_english("email भेजो", "hi", "send", "email") == "Send email"
    assert detokenize_english("enviar 1º", "es", "send", "first") == "send first"


def test_copied_symbol_attaches_only_on_its_source_side():
    assert detokenize_english("क&ख ग", "hi", "see", 1, "that") == "See & that"
    assert detokenize_english("क (*) ग", "hi", "see", 2, "that") == "See * that"
    assert detokenize_english("क (*ख*), ग", "hi", "see", 2, "this", 4, "now") == "See *this* now"
