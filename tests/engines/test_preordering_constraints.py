import pytest

from tarjuma.engines.phrase_based.preordering.constraints import ReorderingConstraints
from tarjuma.text.encoded_text import encode_lines
from tarjuma.text.language import get_language


@pytest.mark.parametrize(
    "annotated_line",
    [
        "we met A.+P.+J.+Kalam there",
        "at 50 km+/+h or 25+°+C or 5+% more",
        "read|(|the new (+and+good+) book|)|now",
        "yes+/|:|no",
        "pay Rs.+500 or $+6 for *+new+tea+* now",
    ],
)
def test_attachments_and_walls_match_the_annotation(annotated_line):
    """In `annotated_line`, "+" attaches a token to its predecessor and "|" is a wall."""
    text = encode_lines(
        ["so /", annotated_line.replace("+", " ").replace("|", " ")], get_language("en")
    )
    walls, _, attached_mask = ReorderingConstraints.from_forms(
        text.form_ids, text.normalized_forms, False
    )
    separators = [
        " |+"[wall + 2 * is_attached]
        for wall, is_attached in zip(walls[2:], attached_mask[2:], strict=True)
    ]
    tokens = [text.surface_forms[form] for form in text.form_ids.get_row(1)]
    assert "".join(map(str.__add__, separators, tokens, strict=True)) == f" {annotated_line}"


def test_numbers_of_a_range_keep_their_order():
    text = encode_lines(["pages 10 to 20 of book 3", "and 4"], get_language("en"))
    assert ReorderingConstraints.from_forms(
        text.form_ids, text.normalized_forms, False
    ).is_ordered.nonzero()[0].tolist() == [1, 3]
