"""The `export giza` command."""

from pathlib import Path

import numpy as np

from tarjuma.alignment.sentences.corpus_loader import read_aligned_corpora
from tarjuma.alignment.words.giza_format import (
    assign_giza_ids,
    format_model_files,
    format_sentence_file,
    format_vocabulary_files,
)
from tarjuma.api.word_alignment import encode_input_lines
from tarjuma.data.corpus.corpus_files import find_corpus_files
from tarjuma.data.corpus.loader import CorpusSource
from tarjuma.data.formats.export_directory import write_export_files
from tarjuma.runtime.arguments import as_list
from tarjuma.runtime.directories import create_directory
from tarjuma.runtime.parallel.executor import open_executor
from tarjuma.runtime.parallel.progress import Progress
from tarjuma.runtime.paths import FilePath
from tarjuma.smt.alignment_models.ibm_training import (
    IbmModelChain,
    cluster_chain_words,
    parse_chain_schedule,
)
from tarjuma.text.language import get_language


def export_giza(
    corpus: CorpusSource,
    source: str,
    target: str,
    output: FilePath,
    *,
    tokenized: bool = False,
    chain: str | int = 4,
    threads: int | None = None,
    progress: Progress | None = None,
) -> list[Path]:
    """Train IBM models on `corpus`, write GIZA++'s files to directory `output`, and return them.

    One direction is trained, in which `source` words generate `target` words. `chain` is the last
    model or a training schedule. If `tokenized` is true, sentences are split at whitespace only.
    """
    schedule, languages = (
        parse_chain_schedule(chain, require_fertility=True),
        (get_language(source), get_language(target)),
    )
    codes = [side.code for side in languages] if languages[0] != languages[1] else ["src", "trg"]
    corpus = as_list(corpus)
    corpora = [
        bitext.with_line_per_pair()
        for bitext in read_aligned_corpora(corpus, *languages, threads, progress)
    ]
    create_directory(output)
    with open_executor(threads, progress) as executor:
        *texts, line_indices = encode_input_lines(corpora, languages, tokenized, executor)
        sides, words = zip(
            *(assign_giza_ids(text.take(line_indices), tokenized) for text in texts), strict=True
        )
        classes = cluster_chain_words(list(zip(sides, map(len, words), strict=True)), executor)
        models = IbmModelChain(sides[0], sides[1], classes, executor).train(schedule)
        models.log_perplexities(" to ".join(side.name for side in languages))
        vocabularies = [np.array(side_words, object) for side_words in words]
        files = {f"{'_'.join(codes)}.snt": format_sentence_file(sides)}
        for code, side, vocabulary, class_ids in zip(
            codes, sides, vocabularies, classes, strict=True
        ):
            for extension, content in format_vocabulary_files(side, vocabulary, class_ids).items():
                files[f"{code}.{extension}"] = content
        for extension, content in format_model_files(models, vocabularies, line_indices).items():
            files[f"{'-'.join(codes)}.{extension}"] = content
        return write_export_files(output, files, find_corpus_files(corpus, *languages), executor)
