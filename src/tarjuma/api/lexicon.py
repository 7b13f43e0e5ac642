"""The `lexicon` command."""

from collections.abc import Sequence

from tarjuma.alignment.lexicon_induction.annotated_corpus import annotate_corpus_side
from tarjuma.alignment.lexicon_induction.candidates import TermPairCandidates, find_candidates
from tarjuma.alignment.lexicon_induction.entries import InducedLexicon
from tarjuma.alignment.lexicon_induction.selection import LexiconFilters, select_entries
from tarjuma.alignment.lexicon_induction.writers import LEXICON_FORMATS
from tarjuma.alignment.sentences.corpus_loader import read_aligned_corpora
from tarjuma.alignment.words.aligner import DictionaryLookup, WordAligner, tag_with_builtin_taggers
from tarjuma.alignment.words.dictionary_priors import AlignerDictionary, create_builtin_lookup
from tarjuma.data.corpus.cleaning import CleanPairs, clean_corpora
from tarjuma.data.corpus.corpus_files import find_corpus_files
from tarjuma.data.corpus.loader import CorpusSource
from tarjuma.data.formats.spreadsheets import choose_output_format
from tarjuma.runtime.arguments import as_list
from tarjuma.runtime.atomic_writes import check_output_path, write_bytes
from tarjuma.runtime.errors import logger
from tarjuma.runtime.parallel.executor import Executor, open_executor
from tarjuma.runtime.parallel.progress import Progress
from tarjuma.runtime.paths import FilePath
from tarjuma.runtime.permissions import FilePermissions
from tarjuma.text.language import get_language


def extract_candidates(
    pairs: CleanPairs, dictionary_priors: Sequence[DictionaryLookup], executor: Executor
) -> TermPairCandidates:
    """Word-align `pairs` with `dictionary_priors`, and return the candidate lexicon entries."""
    texts = pairs.source.take(pairs.kept_indices), pairs.target.take(pairs.kept_indices)
    vocabularies = texts[0].build_vocabulary(), texts[1].build_vocabulary()
    tags = tag_with_builtin_taggers(texts, executor)
    alignment = WordAligner.train(texts, vocabularies, executor, dictionary_priors, tags=tags)[1]
    executor.progress.report("Finding words and phrases")
    sides = list(map(annotate_corpus_side, texts, vocabularies, tags, strict=True))
    return find_candidates(sides, alignment, executor)


def lexicon(
    corpus: CorpusSource,
    source: str,
    target: str,
    *,
    output: FilePath | None = None,
    format: str | None = None,
    only: str | None = None,
    top: int = LexiconFilters.top,
    min_count: int = LexiconFilters.min_count,
    min_confidence: float = LexiconFilters.min_confidence,
    dictionary: CorpusSource | None = None,
    builtin: bool = True,
    threads: int | None = None,
    progress: Progress | None = None,
) -> InducedLexicon:
    """Extract a bilingual lexicon from a `corpus` in the languages `source` and `target`.

    Args:
        output: A file to write the lexicon to, in `format` or as its extension implies.
        only: Restricts the entries to "words", "phrases", "names" or "cognates".
        top: The maximum number of translations of a term.
        min_count: Entries that occur less often are excluded.
        min_confidence: Entries with a lower confidence, from 0 to 1, are excluded.
        dictionary: Word pairs that the aligner takes as priors.
        builtin: Whether the built-in lexicon is a prior too.

    Returns:
        The entries in source order, with the best translation of each term first.
    """
    selection = LexiconFilters(top, min_count, min_confidence, only)
    format = choose_output_format(output, format, LEXICON_FORMATS)
    languages = get_language(source), get_language(target)
    corpus, dictionary = as_list(corpus), as_list(dictionary)
    inputs = find_corpus_files([*corpus, *dictionary], *languages)
    check_output_path(output, inputs)
    dictionary_corpora = read_aligned_corpora(dictionary, *languages) if dictionary else []
    dictionary_priors = [
        AlignerDictionary.from_corpora(dictionary_corpora, *languages).find_translations,
        *[create_builtin_lookup(*languages)] * builtin,
    ]
    corpora = read_aligned_corpora(corpus, *languages, threads, progress)
    with open_executor(threads, progress) as executor:
        pairs = clean_corpora(corpora, *languages, executor)
        candidates = extract_candidates(pairs, dictionary_priors, executor)

    def get_example(sentence_index: int) -> tuple[str, str]:
        row = pairs.kept_indices[sentence_index]
        return " ".join(pairs.sources[row].split()), " ".join(pairs.targets[row].split())

    entries = InducedLexicon(select_entries(candidates, get_example, selection), *languages)
    if not entries:
        logger.warning(
            "No entry was found. Give more text, or lower `min_count` or `min_confidence`."
        )
    if output is not None:
        write_bytes(entries.to_bytes(format), output, FilePermissions.from_paths(inputs))
    return entries
