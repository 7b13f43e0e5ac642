"""Figures of the peers on the same data, used where a peer is not installed.

The times are single runs on two cores of an older AMD EPYC, so ratios to them are approximate.
"""

# Tuned Moses, trained on Mann Ki Baat: (chrF++, BLEU) on the in-domain test set, and on FLORES-200.
MOSES_QUALITY = {
    ("en", "pa"): ((35.0, 11.8), (21.6, 4.1)),
    ("en", "ur"): ((35.2, 13.0), (22.6, 5.3)),
    ("en", "hi"): ((36.2, 13.2), (21.6, 5.1)),
    ("en", "bn"): ((28.0, 6.1), (18.4, 2.0)),
    ("ur", "en"): ((40.3, 14.3), (28.8, 4.8)),
    ("ur", "pa"): ((59.2, 40.4), (29.2, 9.5)),
    ("hi", "ur"): ((66.6, 54.3), (29.8, 12.3)),
}

# English to Punjabi.
MOSES_TRAINING_SECONDS, MOSES_TUNING_SECONDS = 166.0, 141.0
# Moses2 by cube-pruning pop limit (None is its default search): seconds and chrF++.
MOSES_SEARCH = {None: (68.8, 35.0), 200: (5.1, 34.9), 100: (3.65, 34.8), 30: (1.8, 34.5)}

# Alignment error rate in percent, and seconds.
ALIGNERS = {
    "hi": {"eflomal": (44.8, 32.0), "fast_align": (59.3, 14.0)},
    "fr": {"eflomal": (7.0, 91.0), "fast_align": (12.4, 78.0)},
}
MGIZA = (52.7, 161.0)  # en-hi: Model 4 with mkcls, and grow-diag-final-and

# chrF++ on FLORES-200. Moses, with each OOV word replaced by Phonetisaurus' 1-best output.
MOSES_WITH_PHONETISAURUS = {
    ("en", "pa"): 26.1,
    ("en", "ur"): 27.5,
    ("ur", "pa"): 33.1,
    ("hi", "ur"): 37.4,
}
# From Helsinki-NLP's External-MT-leaderboard: far more training data, and possibly other scoring.
NLLB_600M = {
    ("en", "pa"): 45.1,
    ("en", "ur"): 45.0,
    ("en", "hi"): 52.8,
    ("en", "bn"): 44.1,
    ("ur", "pa"): 39.4,
    ("hi", "ur"): 42.9,
}

# Top-1 and top-5 in percent, and seconds to train. The Dakshina times were taken under other load.
PHONETISAURUS = {
    ("wikipedia-names", "en", "ur"): (29.8, 64.0, 8.0),
    ("wikipedia-names", "en", "pa"): (22.5, 55.4, 8.0),
    ("wikipedia-names", "ur", "pa"): (27.0, 49.8, 2.0),
    ("wiktionary", "ur", "hi"): (49.1, 76.2, 3.0),
    ("dakshina", "en", "ur"): (32.8, 67.8, 126.0),
    ("dakshina", "en", "pa"): (37.5, 73.8, 90.0),
}
