import random
import re
from itertools import pairwise
from xml.etree import ElementTree

import pytest

from tarjuma.data.corpus.example_corpus import EXAMPLE_DIRECTORY
from tarjuma.runtime.files import read_lines
from tarjuma.text.markup.inline_tags import StrippedText
from tarjuma.text.markup.tag_projection import AlignedTargetWord

TAG = re.compile("<[^<>]+>")


def reorder_words(text, order):
    """Project the tags of `text` onto its words in `order`. A string is an unaligned word."""
    stripped = StrippedText(text)
    spans = [match.span() for match in re.finditer(r"\S+", stripped.plain_text)]
    output, words = "", []
    for item in order:
        word = item if isinstance(item, str) else stripped.plain_text[slice(*spans[item])]
        sources = [] if isinstance(item, str) else [spans[item]]
        words.append(AlignedTargetWord(len(output), len(output + word), sources))
        output += word + " "
    tags = stripped.get_sentence_tags(spans[0][0], spans[-1][1])
    return text[: tags.extent[0]] + tags.project(words).apply(output[:-1]) + text[tags.extent[1] :]


@pytest.mark.parametrize(
    ("text", "order", "expected"),
    [
        ("<b>a</b> b <i>c d</i>", [3, 2, 1, 0], "<i>d c</i> b <b>a</b>"),
        ("<p>a <b>b <i>c</i></b> d</p>", [3, 2, 1, 0], "<p>d <b><i>c</i> b</b> a</p>"),
        ("<b>a b c d</b> e", [0, 1, 4, 2, 3], "<b>a b e c d</b>"),
        ("<b>a b c</b> d e", [0, 3, 4, 1, 2], "a d e <b>b c</b>"),
        ("<b>a</b> b c", [1, "x", 0, "y", 2], "b x <b>a</b> y c"),
        ("<b>a b</b> c", [1, 0, "x", 2], "<b>b a x</b> c"),
        ("un<b>like</b>ly b", [1, 0], "b <b>unlikely</b>"),
        ("<a>the</a> b c", [2, 1], "c <a>b</a>"),
        ("a<x/> b <y/>c d", [3, 2, 1, 0], "d <y/>c b a<x/>"),
        ("<b>a b</b><x/> c", [2, 1, 0], "c <b>b a</b><x/>"),
        ("<b> a </b>b", [1, 0], " b <b>a</b>"),
        ("m<sup>2</sup> b", [1, 0], "b m<sup>2</sup>"),
        ("\x1b[1ma\x1b[0m b", [1, 0], "b \x1b[1ma\x1b[0m"),
    ],
)
def test_tags_are_projected_through_word_alignment(text, order, expected):
    assert reorder_words(text, order) == expected


def insert_random_tags(text, rng):
    fragments, open_names = [], []
    for index, character in enumerate(text):
        while rng.random() < 0.12:
            if (choice := rng.random()) < 0.45 and open_names:
                fragments.append(f"</{open_names.pop()}>")
            elif choice < 0.8:
                open_names.append(rng.choice(["b", "i", "a", "g", "b", "i", "li"]))
                fragments.append(f"<{open_names[-1]} n='{index}. &amp; x'>")
            else:
                fragments.append(f"<{rng.choice(['x', 'x', 'br'])} n='{index}'/>")
        fragments.append(character)
    return "".join([*fragments, *(f"</{name}>" for name in reversed(open_names))])


def list_element_paths(markup):
    """Return each element's path from the root. Parsing fails if `markup` is not well nested.

    <x/> is excluded, since it is reordered like a word where it is word-like.
    """
    paths, stack = [], [(ElementTree.fromstring(f"<r>{markup}</r>"), ())]
    while stack:
        element, parent_path = stack.pop()
        paths.append(path := (*parent_path, (element.tag, element.get("n"))))
        stack += [(child, path) for child in element if child.tag != "x"]
    return sorted(paths)


@pytest.mark.parametrize(("source", "target"), [("en", "pa"), ("ur", "en")])
def test_random_tags_are_output_once_and_well_nested(trained, source, target):
    rng, lines = random.Random(source), read_lines(EXAMPLE_DIRECTORY / f"dev.{source}")
    lines += ["12.50, example.org/a", "- 7"]
    texts = [
        insert_random_tags(rng.choice("  \n").join(rng.sample(lines, 3)), rng) for _ in range(200)
    ]
    translator = trained(source, target)
    for text, candidates, explanation in zip(
        texts, translator.nbest(texts, 3), translator.explain(texts), strict=True
    ):
        for output in [explanation.translation, *(candidate.text for candidate in candidates)]:
            assert sorted(TAG.findall(output)) == sorted(TAG.findall(text))
            assert list_element_paths(output) == list_element_paths(text)
            assert output.count("\n") == text.count("\n")
        for span in explanation.spans:
            assert " … ".join(text[start:end] for start, end in span.source_ranges) == span.source
            assert explanation.translation[slice(*span.target_range)] == span.target


def test_tags_do_not_affect_translated_text(trained):
    translator, rng = trained("en", "hi"), random.Random(1)
    lines = list(map(" ".join, pairwise(read_lines(EXAMPLE_DIRECTORY / "dev.en"))))
    texts = []
    for line in lines:
        start, end = sorted(rng.sample(range(len(line)), 2))
        texts.append(f"{line[:start]}<b>{line[start:end]}</b>{line[end:]}")
    outputs = translator.translate(texts)
    assert [TAG.sub("", output) for output in outputs] == translator.translate(lines)


def test_tag_pair_wraps_translation_of_its_content(trained):
    text = "<p>The <a href='/r?a=1&amp;b=2'>office</a> <b>opens</b> at <i>7</i>:45.</p>"
    explanation = trained("en", "pa").explain(text)
    output = explanation.translation
    assert output.startswith("<p><a href='/r?a=1&amp;b=2'>ਦਫ਼ਤਰ</a> <i>7</i>:45 ਵਜੇ <b>ਖੁੱਲ੍ਹਦਾ")
    links = [link for span in explanation.spans for link in span.links]
    pairs = {(text[slice(*link.source_range)], output[slice(*link.target_range)]) for link in links}
    assert ("office", "ਦਫ਼ਤਰ") in pairs


def test_block_elements_and_field_boundaries_split_sentences(trained):
    translator = trained("en", "pa")
    words = translator.translate(["office", "water"])
    for template in ["<td>{}</td><td>{}</td>", "{}<br>{}", "<name>{}</name><city>{}</city>"]:
        assert translator.translate(template.format("office", "water")) == template.format(*words)
    message = "{n, plural, one {<b>a</b><br>file} other {files}}"
    assert message in translator.translate(f"The office has {message}.")


def test_deeply_nested_and_mismatched_tags_are_preserved(trained):
    for text in [
        "The " + "<b>" * 5000 + "office" + "</b>" * 5000 + " opens.",
        "</u>The <b>office <i>opens</b> at</i> <s>9.",
    ]:
        assert sorted(TAG.findall(trained("en", "pa").translate(text))) == sorted(TAG.findall(text))
