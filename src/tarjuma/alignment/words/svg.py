"""Renders a word alignment as an SVG grid, with source tokens as rows and targets as columns."""

from collections.abc import Sequence
from html import escape

from tarjuma.data.formats.xml import sanitize_xml_text
from tarjuma.evaluation.metrics.aer import GoldAlignment, Links

_CELL_SIZE, _CHARACTER_WIDTH, _MARGIN = 24, 9, 12  # pixels
_SURE_COLOR, _POSSIBLE_COLOR, _LINK_COLOR = "#f2b84b", "#fbe9c4", "#1b4f8a"


def _render_label(token: str, attributes: str) -> str:
    """The bidi isolates stop a right-to-left `token` from changing which end is anchored."""
    text = escape(sanitize_xml_text(token))
    return f'<text {attributes} dy="5">&#x2068;{text}&#x2069;</text>'


def render_alignment_svg(
    source: Sequence[str], target: Sequence[str], links: Links, gold: GoldAlignment | None = None
) -> str:
    """Return an SVG document with a dot for each of the `links` between `source` and `target`.

    The cells of `gold` links are shaded, darker for sure links than for possible ones.
    """
    left, top = (
        2 * _MARGIN + _CHARACTER_WIDTH * max(map(len, side), default=0) for side in (source, target)
    )
    grid_width, grid_height = _CELL_SIZE * len(target), _CELL_SIZE * len(source)
    width = left + grid_width + _MARGIN
    height = top + grid_height + _MARGIN
    center = _CELL_SIZE // 2
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="{-left} {-top} {width} {height}" font-family="sans-serif" font-size="15">',
        f'<rect x="{-left}" y="{-top}" width="{width}" height="{height}" fill="white"/>',
    ]
    if gold:
        elements += [
            f'<rect x="{j * _CELL_SIZE}" y="{i * _CELL_SIZE}" '
            f'width="{_CELL_SIZE}" height="{_CELL_SIZE}" '
            f'fill="{_SURE_COLOR if (i, j) in gold.sure else _POSSIBLE_COLOR}"/>'
            for i, j in sorted(gold.possible)
        ]
    grid_lines = [f"M0 {y}h{grid_width}" for y in range(0, grid_height + 1, _CELL_SIZE)]
    grid_lines += [f"M{x} 0v{grid_height}" for x in range(0, grid_width + 1, _CELL_SIZE)]
    elements.append(f'<path d="{"".join(grid_lines)}" stroke="#ccc"/>')
    for row, token in enumerate(source):
        elements.append(
            _render_label(token, f'x="-8" y="{row * _CELL_SIZE + center}" text-anchor="end"')
        )
    for column, token in enumerate(target):
        transform = f"translate({column * _CELL_SIZE + center} -8) rotate(-90)"
        elements.append(_render_label(token, f'transform="{transform}"'))
    elements += [
        f'<circle cx="{j * _CELL_SIZE + center}" cy="{i * _CELL_SIZE + center}" r="7" '
        f'fill="{_LINK_COLOR}"/>'
        for i, j in links
    ]
    return "\n".join([*elements, "</svg>\n"])
