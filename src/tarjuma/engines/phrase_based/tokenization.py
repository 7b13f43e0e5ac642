"""Source tokenization: glossary terms, quantities, and the model's word segmenter."""

from itertools import groupby

from tarjuma.engines.phrase_based.fidelity.literals import merge_literals
from tarjuma.engines.phrase_based.model import PhraseBasedModel
from tarjuma.engines.phrase_based.oov.methods import SEGMENTATION
from tarjuma.linguistics.quantities.tokens import merge_quantities
from tarjuma.linguistics.terminology import Glossary
from tarjuma.text.tokenizer import Token, get_tokenizer


def tokenize_source(
    model: PhraseBasedModel, line: str, glossary: Glossary | None = None
) -> list[Token]:
    """Return the tokens of `line`, with each glossary term, then each quantity, as one token.

    The other words are re-segmented if `model` does that.
    """

    def merge_tokens(tokens: list[Token]) -> list[Token]:
        tokens = glossary.merge_terms(tokens, line) if glossary else tokens
        if not model.preserves_meaning:
            return tokens
        return merge_quantities(tokens, line, model.source, model.target)

    plain_tokens = get_tokenizer(model.source).tokenize(line)
    if model.preserves_meaning:
        plain_tokens = merge_literals(plain_tokens, line, model.source, glossary)
    tokens = merge_tokens(plain_tokens)
    if not (model.oov and SEGMENTATION in model.oov.methods and tokens):
        return tokens
    plain_ids, segmented = set(map(id, plain_tokens)), []
    for is_plain, group in groupby(tokens, lambda token: id(token) in plain_ids):
        run = list(group)
        new_run = model.oov.statistics.segmenter.segment(run, line) if is_plain else run
        segmented += run if new_run == run else merge_tokens(new_run)
    return segmented
