"""The mapping between normalized forms and word ids."""

from collections import Counter
from collections.abc import Mapping, Sequence

from tarjuma.runtime.storage.model_file import check_invariant
from tarjuma.text.normalizer import Normalizer
from tarjuma.text.tokenizer import NORMALIZED_LITERAL, NORMALIZED_NUMBER

# The first ids of every vocabulary. They are part of the model format.
UNKNOWN_ID, START_ID, END_ID, NUMBER_ID, LITERAL_ID = range(5)
RESERVED_FORMS = ("an unknown word", "the start", "the end", NORMALIZED_NUMBER, NORMALIZED_LITERAL)


class Vocabulary:
    """`normalized_forms` indexed by word id: the reserved forms, then by descending frequency.

    A duplicated form maps to its first id.
    """

    def __init__(self, normalized_forms: Sequence[str], normalizer: Normalizer) -> None:
        check_invariant(
            tuple(normalized_forms[: len(RESERVED_FORMS)]) == RESERVED_FORMS
            and all(normalized_forms),
            "the vocabulary",
        )
        self.normalized_forms = normalized_forms
        self._normalizer = normalizer
        self._ids = dict(
            zip(normalized_forms[::-1], range(len(normalized_forms))[::-1], strict=True)
        )

    @classmethod
    def from_counts(cls, counts: Mapping[str, int], normalizer: Normalizer) -> Vocabulary:
        """Build from `counts` by normalized form. Ambiguous forms merge into their top variant."""
        merged_counts: Counter[str] = Counter()
        for form, count in counts.items():
            if count and form not in RESERVED_FORMS:
                resolved_form = normalizer.resolve(form, lambda variant: counts.get(variant, 0))
                merged_counts[resolved_form] += count
        return cls(
            [*RESERVED_FORMS, *(form for form, _ in merged_counts.most_common())], normalizer
        )

    def __len__(self) -> int:
        return len(self.normalized_forms)

    def get_id(self, normalized_form: str) -> int:
        """Return the id of `normalized_form` or of its most frequent variant, else UNKNOWN_ID."""
        if (word_id := self._ids.get(normalized_form)) is not None:
            return word_id
        if not self._normalizer.is_ambiguous(normalized_form):
            return UNKNOWN_ID
        variant = self._normalizer.resolve(
            normalized_form, lambda variant: -self._ids.get(variant, len(self))
        )
        return self._ids.get(variant, UNKNOWN_ID)
