"""The ranking and confidence weights of `lexicon`, fitted to half of the dictionaries' words."""

from pathlib import Path

import numpy as np

from benchmarks.lexicon import TARGET_CODES, is_dev_word, normalize_text, read_dictionary
from tarjuma.alignment.lexicon_induction.candidates import (
    compute_admissible_mask,
    compute_candidate_features,
)
from tarjuma.alignment.lexicon_induction.terms import truecase_terms
from tarjuma.api.lexicon import extract_candidates
from tarjuma.data.corpus.cleaning import clean_corpora
from tarjuma.data.corpus.loader import read_corpora
from tarjuma.runtime.arrays import Array, pack_pair_keys
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.text.language import get_language

_CONFIDENCE_FEATURES = [
    "constant",
    "count",
    "forward",
    "reverse",
    "best for the target",
    "both families",
    "same tag",
    "cognate",
]
_DICTIONARY_RECALL = 0.7  # the assumed fraction of correct pairs that the dictionaries contain
_NEWTON_ITERATIONS = 30


def _collect_examples(data_directory: Path, code: str, executor: Executor) -> dict[str, Array]:
    """Return columns with a row per English-`code` candidate whose source is a dev word.

    The columns are the features, `source`, `is_correct` (the pair is in the dictionary) and
    `is_related` (the pair or an inflected form of it is).
    """
    languages, dictionary = (
        (get_language("en"), get_language(code)),
        read_dictionary(data_directory, code),
    )
    corpora = read_corpora(data_directory / f"parallel/mann-ki-baat/en-{code}/train", *languages)
    candidates = extract_candidates(clean_corpora(corpora, *languages, executor), [], executor)
    sources, targets = (
        list(map(normalize_text, truecase_terms(side, terms.word_ids.take(term_ids))))
        for side, terms, term_ids in zip(
            candidates.sides, candidates.terms, candidates.pairs, strict=True
        )
    )
    mask = compute_admissible_mask(candidates) & [
        word in dictionary and is_dev_word(word) for word in sources
    ]
    is_correct = mask & [t in dictionary.get(s, ()) for s, t in zip(sources, targets, strict=True)]
    families = pack_pair_keys(
        *(candidates.terms[side].family_ids[candidates.pairs[side]] for side in range(2))
    )
    columns = {"source": code + np.array(sources), "is_correct": is_correct}
    columns["is_related"] = np.isin(families, families[is_correct])
    return {
        name: column[mask]
        for name, column in (columns | compute_candidate_features(candidates)).items()
    }


def _fit_ranking_weights(features: Array, is_correct: Array, sources: Array) -> Array:
    """Fit a softmax over each source's candidates: Newton's method, with a unit Gaussian prior."""
    groups, weights = np.unique(sources, return_inverse=True)[1], np.zeros(features.shape[1])
    has_correct_candidate = np.bincount(groups, is_correct)[groups] > 0
    for _ in range(_NEWTON_ITERATIONS):
        odds = np.exp(features @ weights)
        predicted = odds / np.bincount(groups, odds)[groups] * has_correct_candidate
        targets = odds * is_correct / (np.bincount(groups, odds * is_correct)[groups] + 1e-30)
        means = np.stack([np.bincount(groups, predicted * column) for column in features.T])
        hessian = (features.T * predicted) @ features - means @ means.T + np.eye(len(weights))
        weights += np.linalg.solve(hessian, features.T @ (targets - predicted) - weights)
    return weights


def _fit_confidence_weights(features: Array, is_positive: Array) -> Array:
    """Fit a logistic regression to positive and unlabeled examples (Elkan and Noto 2008)."""
    weights, recall = np.zeros(features.shape[1]), _DICTIONARY_RECALL
    for _ in range(_NEWTON_ITERATIONS):
        predicted = 1 / (1 + np.exp(-features @ weights))
        targets = np.where(is_positive, 1, predicted * (1 - recall) / (1 - predicted * recall))
        hessian = (features.T * predicted * (1 - predicted)) @ features + np.eye(len(weights))
        weights += np.linalg.solve(hessian, features.T @ (targets - predicted) - weights)
    return weights


def build_lexicon_weights_toml(data_directory: Path, executor: Executor) -> str:
    """Fit both models, and return the content of the lexicon's weights.toml."""
    tables = [_collect_examples(data_directory, code, executor) for code in TARGET_CODES]
    columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    sources, is_correct, is_related = map(columns.pop, ("source", "is_correct", "is_related"))
    lines = ["# Written by `python -m weights lexicon`. docs/language-data.md credits the data."]
    for title, names, fit in (
        ("rank", list(columns)[1:], lambda x: _fit_ranking_weights(x, is_correct, sources)),
        ("confidence", _CONFIDENCE_FEATURES, lambda x: _fit_confidence_weights(x, is_related)),
    ):
        weights = fit(np.array([columns[name] for name in names], float).T)
        lines += ["", f"[{title}]", *map('"{}" = {:.2f}'.format, names, weights, strict=True)]
    return "\n".join(lines) + "\n"
