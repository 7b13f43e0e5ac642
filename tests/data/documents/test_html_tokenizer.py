"""The behaviour of `HTMLParser` that the tokenizer depends on."""

import pytest

from tarjuma.data.documents.filters.html_tokenizer import tokenize_html


@pytest.mark.parametrize(
    "expected",
    [
        [("other", "<!DOCTYPE html>"), ("start", "<P\r\n a=1>"), ("text", "a\nb"), ("end", "</p>")],
        [("empty", "<br>"), ("empty", "<x/>"), ("other", "<!-- <b> -->"), ("other", "<?php a ?>")],
        [("other", "<![if x]>"), ("other", "<![unknown[ ]]>"), ("text", "a")],
        [("start", "<script>"), ("text", "if (a<b) f('</p>')"), ("end", "</script>")],
        [("text", "a < b &amp; c"), ("other", "<a href='")],
        [("start", "<b>"), ("text", "AT&T")],
        [("text", f"&#{'9' * 5000};"), ("end", "</b>")],
    ],
)
def test_tokens_keep_their_source_text(expected):
    source = "".join(text for _, text in expected)
    assert [token[:2] for token in tokenize_html(source)] == expected


def test_names_are_lowercase_and_the_first_duplicate_attribute_wins():
    ((_, _, name, attributes),) = tokenize_html('<A TITLE="a &amp; b" title=c hidden>')
    assert (name, attributes) == ("a", {"title": "a & b", "hidden": ""})
