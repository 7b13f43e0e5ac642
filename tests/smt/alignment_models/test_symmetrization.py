import numpy as np
import pytest

from tarjuma.runtime.arrays import Ragged
from tarjuma.smt.alignment_models.symmetrization import (
    POSTERIOR_METHOD,
    SYMMETRIZATION_METHODS,
    symmetrize_links,
)


def symmetrize_with_sets(forward, reverse, method):
    initial_links = {"forward": forward, "reverse": reverse, "union": forward | reverse}
    links = set(initial_links.get(method, forward & reverse))

    def count_unaligned(i, j):
        return all(i != a for a, _ in links) + all(j != b for _, b in links)

    size = -1
    while method.startswith("grow") and size < (size := len(links)):
        for i, j in sorted(forward | reverse):
            if count_unaligned(i, j) and any(abs(i - a) <= 1 and abs(j - b) <= 1 for a, b in links):
                links.add((i, j))
    for link in [*sorted(forward), *sorted(reverse)] if "final" in method else []:
        if count_unaligned(*link) >= (2 if method.endswith("and") else 1):
            links.add(link)
    return sorted(links)


@pytest.mark.parametrize("method", sorted({*SYMMETRIZATION_METHODS} - {POSTERIOR_METHOD}))
def test_symmetrization_matches_the_set_implementation(method):
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 9, (200, 2))
    forward = [rng.integers(-1, source, target).tolist() for source, target in lengths]
    reverse = [rng.integers(-1, target, source).tolist() for source, target in lengths]
    links = symmetrize_links(Ragged.from_rows(forward), Ragged.from_rows(reverse), method)
    for row in range(200):
        expected = symmetrize_with_sets(
            {(i, j) for j, i in enumerate(forward[row]) if i >= 0},
            {(i, j) for i, j in enumerate(reverse[row]) if j >= 0},
            method,
        )
        assert list(map(tuple, links.get_row(row).tolist())) == expected


def test_unaligned_sentence_pair_gives_no_links():
    assert not symmetrize_links(
        Ragged.from_rows([[-1]]), Ragged.from_rows([[-1, -1]]), SYMMETRIZATION_METHODS[0]
    ).values.size
