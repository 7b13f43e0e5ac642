"""The record types of an n-gram automaton."""

import numpy as np

# `key` is the pair key of a state and a word; 0 marks an empty slot.
TRANSITION = np.dtype([("key", "<i8"), ("log_probability", "<f4"), ("next_state", "<i4")])
# `followers` has bit (word mod 64) set for each word with a transition, which avoids most
# unsuccessful hash lookups.
STATE = np.dtype([("followers", "<i8"), ("backoff", "<f4"), ("suffix", "<i4")])
