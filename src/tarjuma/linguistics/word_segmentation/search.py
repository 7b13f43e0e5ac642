"""Search for word boundaries: beam search inside a token, then Viterbi over a run of tokens."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

from tarjuma.linguistics.word_segmentation.word_model import OpenVocabularyModel, ScoredWord
from tarjuma.text.vocabulary import UNKNOWN_ID

BEAM_SIZE = 4


class TokenSegmentation(NamedTuple):
    """The words that `token_count` consecutive tokens are segmented into."""

    score: float  # their log probability without left context
    words: tuple[ScoredWord, ...]
    token_count: int = 1


def find_best_segmentations(
    model: OpenVocabularyModel,
    words_by_span: Mapping[tuple[int, int], ScoredWord],
    length: int,
    beam_size: int = BEAM_SIZE,
) -> list[TokenSegmentation]:
    """Return the `beam_size` best covers of range(length) by `words_by_span`, best first."""
    # By end offset: each path's score, last word id and words.
    paths: dict[int, list[tuple[float, int, tuple[ScoredWord, ...]]]] = {0: [(0.0, UNKNOWN_ID, ())]}
    pruned_offset, score_context = 0, model.score_context
    for (start, end), word in sorted(words_by_span.items()):
        if start not in paths:
            continue
        if start > pruned_offset:
            paths[start] = sorted(paths[start], key=itemgetter(0), reverse=True)[:beam_size]
            pruned_offset = start
        paths.setdefault(end, []).extend(
            [
                (score + word.score + score_context(last_id, word), word.id, (*words, word))
                for score, last_id, words in paths[start]
            ]
        )
    complete_paths = sorted(paths.get(length, ()), key=itemgetter(0), reverse=True)[:beam_size]
    return [TokenSegmentation(score, words) for score, _, words in complete_paths]


def find_best_path(
    model: OpenVocabularyModel,
    lattice: Sequence[Sequence[TokenSegmentation]],
    previous_id: int,
    next_word: ScoredWord,
    omission_score: float,
) -> list[TokenSegmentation]:
    """Return the Viterbi path through `lattice`, between word `previous_id` and `next_word`.

    `lattice[i]` has the edges that start at token i, at least one of which covers only that token.
    Each space that an edge restores adds `omission_score`.
    """
    # By position: each path's score, last word id, last edge and the index of its predecessor.
    paths: list[list[tuple[float, int, TokenSegmentation, int]]] = [
        [] for _ in range(len(lattice) + 1)
    ]
    sentinel = TokenSegmentation(0.0, (next_word,))
    paths[0].append((0.0, previous_id, sentinel, 0))

    def find_best_predecessor(position: int, word: ScoredWord) -> tuple[float, int]:
        totals = [path[0] + model.score_context(path[1], word) for path in paths[position]]
        return (best_total := max(totals)), totals.index(best_total)

    for position, edges in enumerate(lattice):
        for edge in edges:
            score, backpointer = find_best_predecessor(position, edge.words[0])
            score += edge.score + omission_score * (len(edge.words) - 1)
            paths[position + edge.token_count].append((score, edge.words[-1].id, edge, backpointer))
    best_edges, position = [], len(lattice)
    backpointer = find_best_predecessor(position, next_word)[1]
    while position:
        _, _, edge, backpointer = paths[position][backpointer]
        best_edges.append(edge)
        position -= edge.token_count
    return best_edges[::-1]
