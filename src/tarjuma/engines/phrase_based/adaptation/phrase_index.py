"""An index of the corrections' phrase pairs, sorted by hash so that additions merge quickly."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xxhash

from tarjuma.runtime.arrays import Array, compute_offsets
from tarjuma.smt.phrases.extraction import AlignedCorpus, extract_phrase_pairs

MAX_INDEXED_PHRASE_LENGTH = 7  # tokens
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

# One occurrence of a phrase pair. The starts are token indices into the concatenation of all
# corrections; the last three fields are as in phrase extraction's OCCURRENCE.
INDEXED_OCCURRENCE = np.dtype(
    [
        ("target", "u8"),  # the hash of the target phrase
        ("correction_id", "i4"),
        ("source_start", "i4"),
        ("target_start", "i4"),
        ("lexical", "f4", 2),  # log lexical weights: inverse, direct
        ("target_length", "u1"),
        ("backward", "u1"),
        ("forward", "u1"),
    ],
    align=True,
)
# One target token: its first linked source token, and the mask of its links from there.
INDEXED_TARGET_TOKEN = np.dtype(
    [("first_link", "i4"), ("links", "u2"), ("correction_id", "i4")], align=True
)


def hash_forms(forms: Sequence[str]) -> Array:
    """Return uint64[forms]: the hash of each normalized form."""
    encoded_forms = (form.encode(errors="surrogatepass") for form in forms)
    return np.fromiter(map(xxhash.xxh3_64_intdigest, encoded_forms), np.uint64, len(forms))


def hash_phrases(token_hashes: Array) -> Array:
    """Return uint64[MAX_INDEXED_PHRASE_LENGTH, tokens]: phrase hashes by length - 1 and start."""
    hashes = np.empty((MAX_INDEXED_PHRASE_LENGTH, len(token_hashes)), np.uint64)
    hashes[0] = token_hashes
    for offset in range(1, MAX_INDEXED_PHRASE_LENGTH):
        hashes[offset] = hashes[offset - 1] * _HASH_MULTIPLIER + np.roll(token_hashes, -offset)
    return hashes


def _merge_sorted(
    keys: Array, values: Array, new_keys: Array, new_values: Array
) -> tuple[Array, Array]:
    """Return the sorted `keys` and their `values` with the new ones inserted after equal keys."""
    order = np.argsort(new_keys, kind="stable")
    if not len(keys):
        return new_keys[order], new_values.take(order)
    indices = keys.searchsorted(new_keys[order], "right")
    raw_dtype = f"V{values.itemsize}"  # copying bytes is several times faster than copying fields
    merged_values = np.insert(values.view(raw_dtype), indices, new_values.view(raw_dtype)[order])
    return np.insert(keys, indices, new_keys[order]), merged_values.view(values.dtype)


class PhraseIndex(NamedTuple):
    """Phrase pair occurrences. Immutable, so threads may read it while its successor is built."""

    source_hashes: Array  # uint64, sorted: the hash of each occurrence's source phrase
    occurrences: Array  # INDEXED_OCCURRENCE, parallel to `source_hashes`
    target_hashes: Array  # uint64, sorted: the hash of each occurrence's target phrase
    target_correction_ids: Array  # int32, parallel to `target_hashes`
    target_tokens: Array  # INDEXED_TARGET_TOKEN[target tokens]
    target_texts: list[str]  # parallel to `target_tokens`
    source_token_count: int

    @classmethod
    def create_empty(cls) -> PhraseIndex:
        """Return an index without occurrences."""
        hashes, correction_ids = np.zeros(0, np.uint64), np.zeros(0, np.int32)
        return cls(
            hashes,
            np.zeros(0, INDEXED_OCCURRENCE),
            hashes,
            correction_ids,
            np.zeros(0, INDEXED_TARGET_TOKEN),
            [],
            0,
        )

    def remove_corrections(self, correction_ids: Sequence[int]) -> PhraseIndex:
        """Return a copy without the occurrences of `correction_ids`. Token indices stay valid."""
        source_keep_mask, target_keep_mask = (
            ~np.isin(ids, correction_ids)
            for ids in (self.occurrences["correction_id"], self.target_correction_ids)
        )
        return PhraseIndex(
            self.source_hashes[source_keep_mask],
            self.occurrences.compress(source_keep_mask),
            self.target_hashes[target_keep_mask],
            self.target_correction_ids[target_keep_mask],
            self.target_tokens,
            self.target_texts,
            self.source_token_count,
        )

    def add_corrections(
        self,
        corpus: AlignedCorpus,
        correction_ids: Array,
        token_hashes: Sequence[Array],
        lexical_weights: Sequence[Array],
        target_texts: list[str],
    ) -> PhraseIndex:
        """Return a copy with the phrase pairs of `corpus` added.

        `correction_ids` has one element per sentence, and `target_texts` one per target token.
        `token_hashes` and `lexical_weights` each have a per-token array for source and target.
        """
        extracted = extract_phrase_pairs(corpus, MAX_INDEXED_PHRASE_LENGTH)
        occurrences, hashes = np.zeros(len(extracted), INDEXED_OCCURRENCE), []
        for side, name in enumerate(("source", "target")):
            starts, lengths = extracted[f"{name}_start"], extracted[f"{name}_length"]
            hashes.append(hash_phrases(token_hashes[side])[lengths - 1, starts])
            # Fixed-point prefix sums make a phrase's weight independent of the preceding sentences.
            sums = compute_offsets(np.rint(lexical_weights[side] * 1024).astype(np.int64))
            occurrences["lexical"][:, side] = (sums[starts + lengths] - sums[starts]) / 1024
        tokens = np.zeros(len(target_texts), INDEXED_TARGET_TOKEN)
        first_links, tokens["links"] = corpus.compute_link_masks()
        tokens["first_link"] = np.where(tokens["links"], first_links, 0) + self.source_token_count
        tokens["correction_id"] = correction_ids[corpus.target.words.compute_row_indices()]
        occurrences["target"] = hashes[1]
        occurrences["correction_id"] = tokens["correction_id"][extracted["target_start"]]
        occurrences["source_start"] = extracted["source_start"] + self.source_token_count
        occurrences["target_start"] = extracted["target_start"] + len(self.target_tokens)
        for name in ("target_length", "backward", "forward"):
            occurrences[name] = extracted[name]
        return PhraseIndex(
            *_merge_sorted(self.source_hashes, self.occurrences, hashes[0], occurrences),
            *_merge_sorted(
                self.target_hashes,
                self.target_correction_ids,
                hashes[1],
                occurrences["correction_id"].copy(),
            ),
            np.concatenate([self.target_tokens, tokens]),
            self.target_texts + target_texts,
            self.source_token_count + len(token_hashes[0]),
        )
