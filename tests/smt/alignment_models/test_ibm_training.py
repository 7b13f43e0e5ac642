import itertools
import math

import numpy as np
import pytest
from ibm_reference import compute_joint_probability

import tarjuma
from tarjuma.runtime.arrays import Ragged
from tarjuma.smt.alignment_models.fertility_distortion import get_distortion_table_shape
from tarjuma.smt.alignment_models.ibm_e_step import HMM
from tarjuma.smt.alignment_models.ibm_training import IbmModelChain, parse_chain_schedule
from tarjuma.smt.alignment_models.joint_training import compute_jump_weights
from tarjuma.smt.alignment_models.posteriors import NULL_PROBABILITY

VOCABULARY_SIZE = 6


def train_small_chain(executor, schedule):
    rng = np.random.default_rng(len(schedule))
    sides = [
        [rng.integers(VOCABULARY_SIZE, size=rng.integers(1, 5)) for _ in range(12)] for _ in "ef"
    ]
    classes = [rng.integers(3, size=VOCABULARY_SIZE).astype(np.uint8) for _ in sides]
    return IbmModelChain(*map(Ragged.from_rows, sides), classes, executor).train(schedule)


def enumerate_neighbours(links, state_count):
    for j, link in itertools.product(range(len(links)), range(state_count + 1)):
        yield (*links[:j], link, *links[j + 1 :])
    for j, k in itertools.combinations(range(len(links)), 2):
        yield (*links[:j], links[k], *links[j + 1 : k], links[j], *links[k + 1 :])


@pytest.mark.parametrize("model", [1, 2, 3, 4])
def test_expectations_match_enumeration(executor, model):
    """Models 1 and 2 sum over all alignments; Models 3 and 4 over a local optimum's neighbours."""
    chain = train_small_chain(executor, [1, 1, 2, 3, 4][: model + 1])
    t = dict(zip((divmod(key, 2**32) for key in chain.keys), chain.translation, strict=True))
    t |= {(None, word): probability for word, probability in enumerate(chain.null_probabilities)}
    tables = (
        t,
        chain.fertilities,
        chain.distortion_tables[model],
        chain.insertion_probability,
        chain.classes,
    )
    expectations = chain.run_e_step(model, model, threshold=np.inf)
    pairs, fertilities = dict.fromkeys(t, 0.0), np.zeros_like(expectations.fertility_counts)
    distortions = np.zeros_like(expectations.distortion_counts)
    for row in range(chain.source.row_count):
        e, f = chain.source.get_row(row).tolist(), chain.target.get_row(row).tolist()
        best_links = tuple(chain.links.get_row(row) + 1)
        all_alignments = itertools.product(range(len(e) + 1), repeat=len(f))
        scores = {
            a: compute_joint_probability(model, e, f, a, *tables)
            for a in (all_alignments if model < 3 else enumerate_neighbours(best_links, len(e)))
        }
        total, maximum = sum(p for p, _ in scores.values()), max(p for p, _ in scores.values())
        assert scores[best_links][0] == pytest.approx(maximum, rel=1e-3)
        assert expectations.log_likelihoods[row] == pytest.approx(
            np.log([total, maximum]), abs=1e-3
        )
        for a, (p, events) in scores.items():
            for j, i in enumerate(a):
                pairs[[None, *e][i], f[j]] += p / total
            for i, word in enumerate(e, 1):
                fertilities[word, a.count(i)] += p / total * (model >= 3)
            np.add.at(distortions, events, p / total)
    assert [*expectations.pair_counts, *expectations.null_counts] == pytest.approx(
        list(pairs.values()), abs=1e-3
    )
    assert np.allclose(expectations.fertility_counts, fertilities, atol=1e-3)
    assert np.allclose(expectations.distortion_counts, distortions, atol=1e-3)


def test_hmm_likelihood_matches_enumeration(executor):
    chain = train_small_chain(executor, [1, HMM])
    t = dict(zip((divmod(key, 2**32) for key in chain.keys), chain.translation, strict=True))
    weights = compute_jump_weights(chain.jump_counts)[0, -1, 0]
    for row, log_likelihood in enumerate(chain.run_e_step(HMM, HMM).log_likelihoods[:, 0]):
        e, f, total = chain.source.get_row(row), chain.target.get_row(row), 0.0
        for links in itertools.product(range(len(e) + 1), repeat=len(f)):
            p, position = 1.0, 0
            for word, link in zip(f, links, strict=True):
                state_weights = weights[len(weights) // 2 + 1 - position :][: len(e)]
                jump = (1 - NULL_PROBABILITY) * state_weights[link - 1] / state_weights.sum()
                p *= (
                    jump * t[e[link - 1], word]
                    if link
                    else NULL_PROBABILITY * chain.null_probabilities[word]
                )
                position = link or position
            total += p
        assert log_likelihood == pytest.approx(math.log(total), abs=1e-3)


def test_tables_are_normalized(executor):
    chain = train_small_chain(executor, [1, 2, 3, 4])
    tables = [
        chain.distortion_tables[model].reshape(get_distortion_table_shape(model))
        for model in (2, 3, 4)
    ]
    for table in (*tables, chain.fertilities, chain.null_probabilities[None]):
        assert np.allclose(table.sum(axis=1), 1, atol=1e-4)


def test_model4_learns_fertility_and_distortion(caplog):
    """Each source word generates two target words, and the order is reversed."""
    rng = np.random.default_rng(0)
    rows = [rng.permutation(30)[: rng.integers(2, 7)] for _ in range(200)]
    rows.append(np.arange(120) % 30)
    pairs = [
        (" ".join(f"s{n}" for n in row), " ".join(f"a{n} b{n}" for n in row[::-1])) for row in rows
    ]
    caplog.set_level("INFO", "tarjuma")
    options = {"tokenized": True, "chain": 4, "symmetrize": "forward"}
    alignments = tarjuma.align_words(pairs, "en", "fr", **options)
    for row, links in zip(rows[:-1], alignments, strict=False):
        assert set(links) == {(len(row) - 1 - j // 2, j) for j in range(2 * len(row))}
    assert len(caplog.messages) == 8
    for message in caplog.messages:
        first, *_, last = map(float, message.split(":")[1].split())
        assert last <= first


def test_chain_is_parsed_and_validated():
    assert parse_chain_schedule("3") == [1] * 5 + [HMM] * 5 + [3] * 3
    assert parse_chain_schedule("1:1, 2:2, 4:1") == [1, 2, 2, 4]
    for invalid_chain in ("", "5", "2,3", "1,4,3", "1:0", "1:100"):
        with pytest.raises(tarjuma.TarjumaError, match="`chain` must"):
            parse_chain_schedule(invalid_chain)
