"""The corpus loader that commands use: it also sentence-aligns document-level corpora."""

from collections.abc import Sequence

from tarjuma.data.corpus import loader
from tarjuma.data.corpus.loader import CorpusSource, ParallelCorpus
from tarjuma.data.corpus.readers.emille import DocumentPair
from tarjuma.runtime.parallel.executor import open_executor
from tarjuma.runtime.parallel.progress import Progress
from tarjuma.text.language import Language
lazy from tarjuma.alignment.sentences.aligner import align_documents


def read_aligned_corpora(
    corpus_source: CorpusSource,
    source: Language,
    target: Language,
    threads: int | None = None,
    progress: Progress | None = None,
) -> list[ParallelCorpus]:
    """Return the corpora in `corpus_source`, with any document pairs aligned into sentence pairs.

    `threads` and `progress` apply to that alignment; `progress` also reports reading.
    """

    def align_document_pairs(documents: Sequence[DocumentPair]) -> list[list[tuple[str, str]]]:
        with open_executor(threads, progress) as executor:
            line_pairs = [document[1:] for document in documents]
            document_beads = align_documents(line_pairs, source, target, executor)
        return [[(bead.source, bead.target) for bead in beads] for beads in document_beads]

    return loader.read_corpora(corpus_source, source, target, progress, align_document_pairs)
