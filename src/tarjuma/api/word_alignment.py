"""The `align words` command."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tarjuma.alignment.sentences.corpus_loader import read_aligned_corpora
from tarjuma.alignment.words.aligner import BitextTags, WordAligner, tag_with_builtin_taggers
from tarjuma.alignment.words.baselines.clausewise import align_clausewise
from tarjuma.alignment.words.baselines.posalign import run_posalign
from tarjuma.alignment.words.dictionary_priors import AlignerDictionary, create_builtin_lookup
from tarjuma.alignment.words.model_file import SavedAligner, load_aligner
from tarjuma.alignment.words.multiword_links import compute_multiword_links
from tarjuma.alignment.words.result import WordAlignments
from tarjuma.alignment.words.tagged_corpus import (
    build_side_from_builtin_tags,
    build_side_from_user_tags,
    read_tagged_files,
)
from tarjuma.alignment.words.tagged_text import TaggedSide
from tarjuma.data.corpus.corpus_files import find_corpus_files
from tarjuma.data.corpus.drop_report import list_dropped_pairs, log_dropped_pairs
from tarjuma.data.corpus.loader import CorpusSource, ParallelCorpus
from tarjuma.data.formats.disk_backed_lines import LineSequence
from tarjuma.evaluation.metrics.aer import GoldAlignment
from tarjuma.linguistics.tagging.formats import SLASH, parse_tagged_text
from tarjuma.runtime.arguments import as_list
from tarjuma.runtime.arrays import Array, Ragged, compute_offsets
from tarjuma.runtime.atomic_writes import check_output_path
from tarjuma.runtime.errors import TarjumaError, check_choice
from tarjuma.runtime.parallel.executor import Executor, open_executor
from tarjuma.runtime.parallel.progress import Progress
from tarjuma.runtime.paths import FilePath
from tarjuma.runtime.permissions import FilePermissions
from tarjuma.smt.alignment_models.ibm_training import align_with_ibm_chain, parse_chain_schedule
from tarjuma.smt.alignment_models.joint_training import MAX_ALIGNMENT_LENGTH
from tarjuma.smt.alignment_models.symmetrization import (
    POSTERIOR_METHOD,
    SYMMETRIZATION_METHODS,
    symmetrize_alignment,
)
from tarjuma.text.encoded_text import EncodedText, encode_sides
from tarjuma.text.language import Language, get_language

DEFAULT, POSALIGN, CLAUSES = ALIGNMENT_METHODS = "default", "posalign", "clauses"


def _get_input_lines(corpora: Sequence[ParallelCorpus]) -> list[Sequence[str]]:
    """Return the source and the target of every input line; both are empty if it has no pair."""

    def fill_gaps(corpus: ParallelCorpus, side: Sequence[str]) -> Sequence[str]:
        if len(side) == corpus.line_count:
            return side
        lines = [""] * corpus.line_count
        for line_number, text in zip(corpus.line_numbers, side, strict=True):
            lines[line_number - 1] = text
        return lines

    return [
        LineSequence(fill_gaps(corpus, corpus.sources) for corpus in corpora),
        LineSequence(fill_gaps(corpus, corpus.targets) for corpus in corpora),
    ]


def _find_alignable_lines(
    corpora: Sequence[ParallelCorpus], source: EncodedText, target: EncodedText
) -> Array:
    """Return the indices of the lines that can be aligned, and warn of other lines with text."""
    is_too_long = (
        np.maximum(source.form_ids.lengths, target.form_ids.lengths) > MAX_ALIGNMENT_LENGTH
    )
    start = 0
    for corpus in corpora:
        line_numbers = (np.flatnonzero(is_too_long[start : start + corpus.line_count]) + 1).tolist()
        log_dropped_pairs(
            list_dropped_pairs(
                corpus, {f"over {MAX_ALIGNMENT_LENGTH} tokens; split them": line_numbers}
            )
        )
        start += corpus.line_count
    line_indices = np.flatnonzero(
        (source.form_ids.lengths > 0) & (target.form_ids.lengths > 0) & ~is_too_long
    )
    if not len(line_indices):
        raise TarjumaError(
            f"{corpora[0].name}: no pair has 1 to {MAX_ALIGNMENT_LENGTH} tokens on each side."
        )
    return line_indices


def encode_input_lines(
    corpora: Sequence[ParallelCorpus],
    languages: Sequence[Language],
    tokenized: bool,
    executor: Executor,
) -> tuple[EncodedText, EncodedText, Array]:
    """Return both sides of `corpora` with a row per input line, and the alignable rows' indices.

    If `tokenized`, lines are split at spaces only.
    """
    sides = list(zip(_get_input_lines(corpora), languages, strict=True))
    source, target = encode_sides(sides, executor, tokenized)
    return source, target, _find_alignable_lines(corpora, source, target)


def _resolve_languages(
    source: str | None, target: str | None, saved_aligner: SavedAligner | None
) -> tuple[Language, Language]:
    """Return the languages of `saved_aligner`, which must match any that are named, or those."""
    if not saved_aligner:
        if not source or not target:
            raise TarjumaError("Name the languages with `source` and `target`, or give `model`.")
        return get_language(source), get_language(target)
    for name, model_language in ((source, saved_aligner.source), (target, saved_aligner.target)):
        if name and get_language(name).code != model_language.code:
            raise TarjumaError(
                f"The model is for {saved_aligner.source.code} to {saved_aligner.target.code}. "
                "Omit `source` and `target`."
            )
    return saved_aligner.source, saved_aligner.target


def _list_input_files(
    corpus_items: Sequence[object], languages: Sequence[Language], *paths: FilePath | None
) -> list[FilePath]:
    return [*find_corpus_files(corpus_items, *languages), *filter(None, paths)]


def find_alignment_inputs(corpus: CorpusSource, **options: Any) -> list[FilePath]:
    """Return the files that `align_words` reads for `corpus` and the command's `options`."""
    saved_aligner = load_aligner(options["model"]) if options["model"] else None
    languages = _resolve_languages(options["source"], options["target"], saved_aligner)
    paths = options["model"], options["gold"], options["seeds"]
    return _list_input_files([*as_list(corpus), *options["dictionary"]], languages, *paths)


def _read_tagged_lines(
    corpus_source: CorpusSource,
    languages: Sequence[Language],
    tagset_names: list[str | None],
    executor: Executor,
) -> tuple[list[TaggedSide], Array]:
    """As `encode_input_lines`, for a corpus that is already tagged."""
    if texts := read_tagged_files(corpus_source, languages):
        line_count = len(texts[0].sentences)
        corpora = [ParallelCorpus(f"{texts[0].name} and {texts[1].name}", (), (), (), line_count)]
    else:
        corpora = read_aligned_corpora(corpus_source, languages[0], languages[1], executor.threads)
        corpora = [corpus.with_line_per_pair() for corpus in corpora]
        name = " and ".join(corpus.name for corpus in corpora)
        texts = [parse_tagged_text(side, name, SLASH) for side in _get_input_lines(corpora)]
    # A single tagset name applies to both sides.
    sides = list(
        map(build_side_from_user_tags, texts, languages, (tagset_names or [None]) * 2, strict=False)
    )
    return sides, _find_alignable_lines(corpora, sides[0].text, sides[1].text)


def _check_option_compatibility(method: str, **options: object) -> None:
    """Reject the `options` that `method`, or another of the options, would cause to be ignored."""
    set_names = {name for name, value in options.items() if value}
    check_choice("method", method, ALIGNMENT_METHODS)
    if method != DEFAULT and (ignored_names := set_names - {"seeds", "tagset", "tagged"}):
        raise TarjumaError(f'`method="{method}"` cannot be combined with `{min(ignored_names)}`.')
    if "seeds" in set_names and method != POSALIGN:
        raise TarjumaError(f'`seeds` requires `method="{POSALIGN}"`.')
    if "tagset" in set_names and ("tagged" not in set_names or len(as_list(options["tagset"])) > 2):
        raise TarjumaError(
            "`tagset` requires `tagged=True`, and takes one name for both sides or one for each."
        )
    if "chain" in set_names and (
        set_names & {"dictionary", "model", "save"} or options["symmetrize"] == POSTERIOR_METHOD
    ):
        raise TarjumaError(
            "`chain` cannot be combined with `dictionary`, `save`, `model` or "
            f'`symmetrize="{POSTERIOR_METHOD}"`.'
        )


def _collect_seed_links(seeds: list[GoldAlignment], line_indices: Array) -> Ragged:
    """Return int32[links, 2] rows: the sure links of those `line_indices` that `seeds` covers."""
    seeded_indices = line_indices[line_indices < len(seeds)].tolist()
    rows = [sorted(seeds[line_index].sure) for line_index in seeded_indices]
    links = np.array([link for row in rows for link in row], np.int32).reshape(-1, 2)
    return Ragged(links, compute_offsets(list(map(len, rows))))


def _align_by_default_method(
    texts: tuple[EncodedText, EncodedText], tags: BitextTags, saved_aligner: SavedAligner | None,
    dictionary: AlignerDictionary, builtin: bool, symmetrize: str, executor: Executor,
) -> tuple[Ragged, SavedAligner]:  # fmt: skip
    """Return the links of `texts` and their aligner: `saved_aligner`, or a newly trained one."""
    languages = texts[0].language, texts[1].language
    if saved_aligner:
        columns = map(list.__add__, saved_aligner.dictionary, dictionary, strict=True)
        dictionary = AlignerDictionary(*columns)
        builtin &= saved_aligner.builtin
    priors = [
        dictionary.find_translations,
        *([create_builtin_lookup(*languages)] if builtin else []),
    ]
    if saved_aligner:
        aligner = saved_aligner.aligner
        alignment = aligner.align(texts, executor, priors, tags)
    else:
        vocabularies = texts[0].build_vocabulary(), texts[1].build_vocabulary()
        aligner, alignment = WordAligner.train(texts, vocabularies, executor, priors, tags=tags)
    if symmetrize == POSTERIOR_METHOD:
        links = compute_multiword_links(alignment, texts, tags, executor)
    else:
        links = symmetrize_alignment(alignment, symmetrize, executor)
    return links, SavedAligner(*languages, aligner, dictionary, builtin)


def align_words(
    corpus: CorpusSource,
    source: str | None = None,
    target: str | None = None,
    *,
    method: str = DEFAULT,
    tokenized: bool = False,
    tagged: bool = False,
    tagset: str | Sequence[str] | None = None,
    seeds: FilePath | None = None,
    chain: str | int | None = None,
    symmetrize: str | None = None,
    dictionary: CorpusSource | None = None,
    builtin: bool = True,
    model: FilePath | None = None,
    save: FilePath | None = None,
    gold: FilePath | None = None,
    threads: int | None = None,
    memory: str | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> WordAlignments:
    """Word-align a `corpus` in the languages `source` and `target`.

    Args:
        method: "default", or one of the baselines "posalign" and "clauses".
        tokenized: Whether to split lines at spaces only.
        tagged: Whether the corpus has part-of-speech tags.
        tagset: The tagset of both sides, or of each; by default it is detected.
        seeds: A file with links of the first lines, from which "posalign" starts.
        chain: The IBM models to train in place of the default aligner, as in "1:5,2:5,3:3".
        symmetrize: The heuristic that combines the two directions.
        dictionary: Word pairs that the aligner takes as priors.
        builtin: Whether the built-in lexicon is a prior too.
        model: A saved aligner or a translation model to apply, without training.
        save: A file to write the aligner to.
        gold: A file with reference links of the first lines, for the result's `scores`.

    Returns:
        The (source, target) token positions of each input line's links. A line that cannot be
        aligned has none.
    """
    _check_option_compatibility(
        method, tagged=tagged, tagset=tagset, seeds=seeds, chain=chain, symmetrize=symmetrize,
        dictionary=dictionary, model=model, save=save,
    )  # fmt: skip
    symmetrize = symmetrize or (SYMMETRIZATION_METHODS[0] if chain else POSTERIOR_METHOD)
    check_choice("symmetrize", symmetrize, SYMMETRIZATION_METHODS)
    schedule = parse_chain_schedule(chain) if chain else []
    saved_aligner = load_aligner(model) if model else None
    languages = _resolve_languages(source, target, saved_aligner)
    corpus, dictionary = as_list(corpus), as_list(dictionary)
    inputs = _list_input_files([*corpus, *dictionary], languages, model, gold, seeds)
    check_output_path(save, inputs, is_model=True)
    entries = AlignerDictionary.from_corpora(
        read_aligned_corpora(dictionary, *languages) if dictionary else [], *languages
    )
    with open_executor(threads, progress, memory, scheduler) as executor:
        if tagged:
            sides, line_indices = _read_tagged_lines(corpus, languages, as_list(tagset), executor)
            full_texts = [side.text for side in sides]
            sides = [side.take(line_indices) for side in sides]
        else:
            corpora = read_aligned_corpora(corpus, *languages, threads, progress)
            corpora = [input_corpus.with_line_per_pair() for input_corpus in corpora]
            *full_texts, line_indices = encode_input_lines(corpora, languages, tokenized, executor)
        alignments = WordAlignments(*full_texts)
        alignments.gold = alignments.read_reference_links(gold)
        seed_links = _collect_seed_links(alignments.read_reference_links(seeds), line_indices)
        texts = full_texts[0].take(line_indices), full_texts[1].take(line_indices)
        if chain:
            links = align_with_ibm_chain(texts, schedule, symmetrize, executor)
        elif method == DEFAULT:
            tags = (
                [side.upos_by_sentence for side in sides]
                if tagged
                else tag_with_builtin_taggers(texts, executor)
            )
            links, aligner = _align_by_default_method(
                texts, tags, saved_aligner, entries, builtin, symmetrize, executor
            )
            if save:
                aligner.save(save, FilePermissions.from_paths(inputs))
        else:
            if not tagged:
                tags = tag_with_builtin_taggers(texts, executor)
                sides = list(map(build_side_from_builtin_tags, texts, tags, strict=True))
            side_pair = sides[0], sides[1]
            links = (
                run_posalign(side_pair, executor, seed_links)
                if method == POSALIGN
                else align_clausewise(side_pair, executor, builtin)
            )
    alignments.set_links(line_indices, links)
    return alignments
