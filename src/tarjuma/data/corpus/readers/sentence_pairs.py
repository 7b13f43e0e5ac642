"""The result type of the corpus readers."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from tarjuma.data.formats.disk_backed_lines import LineBlockStore, LineSequence

type NumberedPair = tuple[int, str, str]
"""A line number, a source text and a target text."""

UNTRANSLATED = "not translated"
UNREVIEWED = "marked for review"
_PAIRS_PER_BLOCK, _MAX_PAIRS_IN_MEMORY = 5000, 50_000


class PairBuffer:
    """Sentence pairs with their line numbers. Text beyond the first blocks is spilled to disk."""

    def __init__(self, pairs: Iterable[NumberedPair] = ()) -> None:
        self.line_numbers = array("q")
        self.malformed_lines: list[int] = []
        self.skipped_lines: dict[str, list[int]] = defaultdict(list)  # by reason
        self.line_count = 0  # of a file with one pair per line; 0 for other formats
        self._sources: list[str] = []  # of the current, incomplete block
        self._targets: list[str] = []
        self._blocks: tuple[list[Sequence[str]], ...] = [], []
        for pair in pairs:
            self.append(*pair)

    @cached_property
    def _stores(self) -> tuple[LineBlockStore, LineBlockStore]:
        return LineBlockStore(), LineBlockStore()

    def append(self, line_number: int, source: str, target: str) -> None:
        """Add `source` and `target` verbatim."""
        self.line_numbers.append(line_number)
        self._sources.append(source)
        self._targets.append(target)
        if len(self._sources) == _PAIRS_PER_BLOCK:
            is_large = len(self.line_numbers) > _MAX_PAIRS_IN_MEMORY
            for side, lines in enumerate((self._sources, self._targets)):
                self._blocks[side].append(self._stores[side].add(lines) if is_large else lines)
            self._sources, self._targets = [], []

    def add_unit(self, line_number: int, source: str, target: str) -> None:
        """Add `source` and `target` with whitespace collapsed, or skip them if either is empty."""
        source, target = " ".join(source.split()), " ".join(target.split())
        if source and target:
            self.append(line_number, source, target)
        else:
            self.skipped_lines[UNTRANSLATED].append(line_number)

    def get_sides(self) -> tuple[Sequence[str], Sequence[str]]:
        """Return the source texts and the target texts."""
        if not self._blocks[0]:
            return tuple(self._sources), tuple(self._targets)
        return LineSequence([*self._blocks[0], self._sources]), LineSequence(
            [*self._blocks[1], self._targets]
        )

    def __iter__(self) -> Iterator[NumberedPair]:
        return zip(self.line_numbers, *self.get_sides(), strict=True)
