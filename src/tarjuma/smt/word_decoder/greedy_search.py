"""Greedy search under IBM Model 3 or 4 (Germann et al. 2001; Germann 2003).

The target words generate the source's units: its tokens, or spans that must be translated whole.
A unit is a head, whose option gives target words; a guest of a head, whose word generates it too;
or spurious, made by the null word. An option's unlinked words have no fertility.
"""

from typing import NamedTuple

import numpy as np

from tarjuma.runtime.arrays import Array
from tarjuma.runtime.jit.decorators import inlined, kernel
from tarjuma.runtime.jit.intrinsics import hash_more
from tarjuma.smt.alignment_models.fertility_distortion import (
    Generation,
    Pair,
    log_fertility,
    log_placement,
    log_spurious,
)
from tarjuma.smt.decoder.nbest import Paths
from tarjuma.smt.lm.model import NgramModel, start_state, step
from tarjuma.text.vocabulary import END

UNIT = np.dtype(
    [
        ("first_offer", "i4"),
        ("last_offer", "i4"),  # + 1
        ("word_class", "i4"),
        ("zone", "i4"),  # zones are translated in order
        ("spurious", "f4"),  # weighted log t from the null word; -inf if it must be a head
        ("ordered", "i2"),  # as in Batch
        ("glued", "i2"),
    ]
)
# An option for a unit.
OFFER = np.dtype(
    [
        ("span", "i4"),
        ("option", "i4"),
        ("first_word", "i4"),
        ("length", "i4"),
        ("fertile", "i4"),  # the place in the option of the word that generates the unit
        ("word", "i4"),  # that word
        ("score", "f4"),
    ]
)
# A hypothesis is int32[3, units]: each unit's offer and host; and the heads in target order.
_OFFER, _HOST, _ORDER = range(3)
_NOBODY = -1  # the host of a spurious unit, and the end of the order
_CURRENT, _TRIAL, _BEST, _LISTED = range(4)
_NEAR = 2  # units: how far a new head may stand from its neighbours' translations
_GAIN = 1e-4


class Problem(NamedTuple):
    offsets: Array  # int64[sentences + 1]: into `units`
    units: Array
    offers: Array
    words: Array  # int32: of the options, as the language model knows them
    spelled: Array  # int32: the same with the ids past the vocabulary
    classes: Array  # uint8[target words]
    generation: Generation
    language_model: NgramModel
    channel_weight: float
    language_weight: float
    reach: int  # the most heads that one move may shift


class Work(NamedTuple):
    hypotheses: Array  # int32[_LISTED + translations, 3, units + 1]
    scores: Array  # float64, by hypothesis
    hashes: Array  # int64, by hypothesis: of its words
    words: Array  # int32[2, longest translation + 1]: the current ones and the trial's, with END
    states: Array  # int32: of the language model, before each current word
    totals: Array  # float64: the log probability of the current words before each
    marks: Array  # int64[2]: the count of current words; the worst listed hypothesis
    places: Array  # int32[units]: where each head's fertile word is, from 1
    fertilities: Array  # int32[longest translation + 1]
    pair: Pair

    @classmethod
    def allocate(cls, units: int, words: int, translations: int) -> Work:
        count = _LISTED + translations
        return cls(
            np.empty((count, 3, units + 1), np.int32),
            np.empty(count),
            np.empty(count, np.int64),
            np.empty((2, words + 1), np.int32),
            np.empty(words + 2, np.int32),
            np.empty(words + 2),
            np.empty(2, np.int64),
            np.empty(units, np.int32),
            np.empty(words + 1, np.int32),
            Pair.for_length(words),
        )


@inlined
def _copy(work: Work, source: int, target: int, count: int) -> None:
    for row in range(3):
        for unit in range(count + 1):
            work.hypotheses[target, row, unit] = work.hypotheses[source, row, unit]
    work.scores[target], work.hashes[target] = work.scores[source], work.hashes[source]


@inlined
def _spell_out(problem: Problem, units: Array, work: Work) -> int:
    """Write the trial's words and hash. Returns how many, or -1 if it breaks a constraint."""
    trial, length, digest, previous, last_ordered = work.hypotheses[_TRIAL], 0, 0, _NOBODY, _NOBODY
    for head in trial[_ORDER]:
        if head == _NOBODY:
            break
        unit, offer = units[head], problem.offers[trial[_OFFER, head]]
        if unit.zone < units[max(previous, 0)].zone or (unit.glued and previous != head - 1):
            return -1
        if unit.ordered and head < last_ordered:
            return -1
        previous, last_ordered = head, head if unit.ordered else last_ordered
        work.places[head] = length + offer.fertile + 1
        for word in range(offer.first_word, offer.first_word + offer.length):
            work.words[_TRIAL, length] = problem.words[word]
            length, digest = length + 1, hash_more(digest, problem.spelled[word])
    work.words[_TRIAL, length], work.hashes[_TRIAL] = END, digest
    return length


@inlined
def _channel_score(problem: Problem, units: Array, length: int, work: Work) -> float:
    trial, offers, pair, lexical = work.hypotheses[_TRIAL], problem.offers, work.pair, 0.0
    for place in range(length + 1):
        work.fertilities[place] = 0
    for j in range(len(units)):
        host, offer = trial[_HOST, j], offers[trial[_OFFER, j]]
        if host != _NOBODY and (
            trial[_HOST, host] != host or offers[trial[_OFFER, host]].word != offer.word
        ):
            return -np.inf
        lexical += units[j].spurious if host == _NOBODY else offer.score
        pair.links[j] = 0 if host == _NOBODY else work.places[host]
        work.fertilities[pair.links[j]] += 1
    if 2 * work.fertilities[0] > len(units):
        return -np.inf
    total = log_spurious(problem.generation, work.fertilities[0], len(units))
    for place in range(1, length + 1):
        word = work.words[_TRIAL, place - 1]
        pair.state_classes[place] = problem.classes[word]
        total += log_fertility(problem.generation, word, work.fertilities[place])
    total += log_placement(problem.generation, pair, length, len(units))
    return lexical + problem.channel_weight * total


@inlined
def _language_score(model: NgramModel, length: int, work: Work) -> float:
    """Only the words that differ from the current ones are looked up, and those they affect."""
    current, trial, known = work.words[_CURRENT], work.words[_TRIAL], work.marks[0]
    place = same = 0
    while place < min(length, known) and trial[place] == current[place]:
        place += 1
    while same <= min(length, known) and trial[length - same] == current[known - same]:
        same += 1
    state, total = work.states[place], work.totals[place]
    while place <= length:
        twin = place + known - length
        if place > length - same and state == work.states[twin]:
            total += work.totals[known + 1] - work.totals[twin]
            break
        log_probability, state = step(model, state, trial[place])
        place, total = place + 1, total + log_probability
    return float(total)


@kernel
def _try(problem: Problem, units: Array, work: Work) -> None:
    """Score the trial, keep it if it is good, and make it the current hypothesis again."""
    scores, count = work.scores, len(units)
    length = _spell_out(problem, units, work)
    score = _channel_score(problem, units, length, work) if length > 0 else -np.inf
    if score > -np.inf:
        score += problem.language_weight * _language_score(problem.language_model, length, work)
    scores[_TRIAL] = score
    if score > scores[_BEST] + _GAIN:
        _copy(work, _TRIAL, _BEST, count)
    if score > scores[work.marks[1]] + _GAIN:
        rival = work.marks[1]
        for listed in range(_LISTED, len(scores)):
            if work.hashes[listed] == work.hashes[_TRIAL]:
                rival = listed
        if score > scores[rival] + _GAIN:
            _copy(work, _TRIAL, rival, count)
        for listed in range(_LISTED, len(scores)):
            if scores[listed] < scores[work.marks[1]]:
                work.marks[1] = listed
    _copy(work, _CURRENT, _TRIAL, count)


@kernel
def _adopt_best(problem: Problem, units: Array, work: Work) -> None:
    _copy(work, _BEST, _CURRENT, len(units))
    _copy(work, _BEST, _TRIAL, len(units))
    work.marks[0] = _spell_out(problem, units, work)
    work.states[0], work.totals[0] = start_state(problem.language_model), 0
    for place in range(work.marks[0] + 1):
        work.words[_CURRENT, place] = work.words[_TRIAL, place]
        log_probability, work.states[place + 1] = step(
            problem.language_model, work.states[place], work.words[_TRIAL, place]
        )
        work.totals[place + 1] = work.totals[place] + log_probability


@inlined
def _assign(trial: Array, unit: int, offer: int, host: int, place: int) -> None:
    """Change a unit. If it leaves or joins the heads, it does so at `place` in their order."""
    order = trial[_ORDER]
    if trial[_HOST, unit] == unit and host != unit:
        for index in range(place, len(order) - 1):
            order[index] = order[index + 1]
    elif trial[_HOST, unit] != unit and host == unit:
        for index in range(len(order) - 1, place, -1):
            order[index] = order[index - 1]
        order[place] = unit
    trial[_OFFER, unit], trial[_HOST, unit] = offer, host


@kernel
def _try_changes(problem: Problem, units: Array, j: int, work: Work) -> None:
    """Translate a unit otherwise, join it to a head, make it spurious, or move it."""
    order, trial = work.hypotheses[_CURRENT, _ORDER], work.hypotheses[_TRIAL]
    unit, heads, place = units[j], 0, _NOBODY
    while order[heads] != _NOBODY:
        heads, place = heads + 1, heads if order[heads] == j else place
    may_yield = unit.spurious > -np.inf
    if may_yield:
        _assign(trial, j, unit.first_offer, _NOBODY, place)
        _try(problem, units, work)
    for number in range(unit.first_offer, unit.last_offer):
        offer = problem.offers[number]
        for index in range(heads + 1):
            left, right = order[max(index - 1, 0)], order[min(index, heads - 1)]
            is_near = min(abs(left - j), abs(right - j)) <= _NEAR and offer.length == 1
            if index == place or (place == _NOBODY and is_near):
                _assign(trial, j, number, j, index)
                _try(problem, units, work)
            is_same = problem.offers[trial[_OFFER, right]].word == offer.word and offer.length == 1
            if may_yield and is_same and right != j and units[right].zone == unit.zone:
                _assign(trial, j, number, right, place)
                _try(problem, units, work)
    if place != _NOBODY:  # swap two neighbouring runs of heads, the first of which starts here
        for size in range(2, min(problem.reach, heads - place) + 1):
            for cut in range(1, size):
                for index in range(size):
                    trial[_ORDER, place + index] = order[place + (index + cut) % size]
                _try(problem, units, work)


@inlined
def _write_listed(problem: Problem, sentence: int, work: Work, out: Paths) -> None:
    for _ in range(_LISTED, len(work.scores)):
        best = _LISTED
        for listed in range(_LISTED, len(work.scores)):
            best = listed if work.scores[listed] > work.scores[best] else best
        if work.scores[best] == -np.inf:
            return
        path, written = out.written[0], out.offsets[out.written[0]]
        for head in work.hypotheses[best, _ORDER]:
            if head == _NOBODY:
                break
            offer = problem.offers[work.hypotheses[best, _OFFER, head]]
            out.steps[written, 0], out.steps[written, 1] = offer.span, offer.option
            written += 1
        out.sentences[path], out.scores[path] = sentence, work.scores[best]
        out.offsets[path + 1], out.written[0], work.scores[best] = written, path + 1, -np.inf


@kernel
def search(problem: Problem, sentence: int, work: Work, out: Paths) -> None:
    """Start word for word with each unit's first offer, and change it while that gains."""
    units = problem.units[problem.offsets[sentence] : problem.offsets[sentence + 1]]
    gloss, count = work.hypotheses[_BEST], len(units)
    for index in range(len(work.scores)):
        work.scores[index], work.hashes[index] = -np.inf, 0
    for j in range(count):
        gloss[_OFFER, j], gloss[_HOST, j], gloss[_ORDER, j] = units[j].first_offer, j, j
        work.pair.classes[j] = units[j].word_class
    gloss[_ORDER, count], work.marks[1] = _NOBODY, _LISTED
    _adopt_best(problem, units, work)
    _try(problem, units, work)
    j = settled = 0
    while settled < count:
        _try_changes(problem, units, j, work)
        settled += 1
        if work.scores[_BEST] > work.scores[_CURRENT]:
            _adopt_best(problem, units, work)
            settled = 0
        j = (j + 1) % count
    _write_listed(problem, sentence, work, out)
