"""The translation pipeline: segment, match the memory, call the engine, project tags, and join."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain, repeat
from statistics import fmean
from typing import NamedTuple, Protocol, override

from tarjuma.engines.base import Detail, Hypothesis, Segment, TokenizedDecoder, TranslationEngine
from tarjuma.engines.results import (
    Candidate,
    CandidateWithFeatures,
    Explanation,
    SentenceConfidence,
)
from tarjuma.linguistics.terminology import Glossary
from tarjuma.runtime.errors import TarjumaError, check_range
from tarjuma.runtime.parallel.executor import Executor
from tarjuma.runtime.parallel.shared_map import map_with_calling_thread
from tarjuma.text.findings import Finding
from tarjuma.text.tokenizer import CharacterRange
from tarjuma.translation.nbest import MAX_NBEST, find_best_combinations
from tarjuma.translation.postprocessing import apply_correction, copy_segment, project_tags
from tarjuma.translation.segmenter import Segmenter, group_into_batches
lazy from tarjuma.translation.checks.output import OutputChecker

_FINDING_CONFIDENCE_FACTOR = 0.5  # multiplies the confidence of a sentence that has findings


class CheckedTranslation(NamedTuple):
    """The best translation of a text, and the indices of the text's lines that have findings."""

    text: str
    flagged_lines: Sequence[int] = ()


class Pipeline(Protocol):
    """Translates one input, which may arrive in several calls, with one set of options."""

    def translate(self, texts: Sequence[str]) -> list[str]:
        """Return the best translation of each of `texts`."""

    def translate_and_check(self, texts: Sequence[str]) -> list[CheckedTranslation]:
        """As `translate`, and also run the checks whose findings `explain` returns."""

    def translate_nbest(
        self, texts: Sequence[str], nbest_size: int, with_features: bool = False
    ) -> list[list[Candidate]]:
        """Return up to `nbest_size` distinct translations of each of `texts`, best first."""

    def explain(self, texts: Sequence[str]) -> list[Explanation]:
        """Return the best translation of each of `texts`, with its spans and confidence."""

    def check_text(self, text: str) -> None:
        """Emit the warnings for `text`, which a pipeline in another process translates."""


class _TranslatedSegment(NamedTuple):
    """Omits the segment's tokens, which would hold much memory over a long input."""

    text_index: int
    extent: CharacterRange
    hypotheses: Sequence[Hypothesis]  # best first, with inline tags
    oov_words: Sequence[str]
    findings: Sequence[Finding]  # of the best hypothesis


class _TranslatedText(NamedTuple):
    separators: list[str]  # the source text before each segment, and after the last
    segments: list[_TranslatedSegment]

    @classmethod
    def from_segments(cls, text: str, segments: list[_TranslatedSegment]) -> _TranslatedText:
        ends = [0, *(segment.extent[1] for segment in segments)]
        starts = [*(segment.extent[0] for segment in segments), len(text)]
        separators = [text[end:start] for end, start in zip(ends, starts, strict=True)]
        separators[1:-1] = [separator or " " for separator in separators[1:-1]]
        return cls(separators, segments)

    def join(self, translations: Sequence[str]) -> str:
        *leading, last = self.separators
        return "".join([*map(str.__add__, leading, translations, strict=True), last])

    def join_best(self) -> str:
        return self.join([segment.hypotheses[0].text for segment in self.segments])

    def find_flagged_lines(self) -> list[int]:
        line_index, flagged_lines = 0, {}
        for separator, segment in zip(self.separators, self.segments, strict=False):
            line_index += separator.count("\n")
            if segment.findings:
                flagged_lines[line_index] = True
        return list(flagged_lines)

    def explain(self, source: str) -> Explanation:
        spans, sentences, end, score = [], [], 0, 0.0
        for separator, segment in zip(self.separators, self.segments, strict=False):
            (best,) = segment.hypotheses
            start = end + len(separator)
            end, score = start + len(best.text), score + best.score
            spans += [span.shift_target(start) for span in best.spans]
            confidence = best.confidence
            if findings := segment.findings:
                confidence = round(confidence * _FINDING_CONFIDENCE_FACTOR, 3)
            sentences.append(SentenceConfidence(segment.extent, (start, end), confidence, findings))
        lengths = [segment.extent[1] - segment.extent[0] for segment in self.segments]
        mean = fmean([sentence.confidence for sentence in sentences], lengths) if sentences else 1.0
        return Explanation(source, self.join_best(), score, spans, round(mean, 3), sentences)

    def sum_features(self, names: Sequence[str], translations: Sequence[str]) -> dict[str, float]:
        totals = Counter(dict.fromkeys(names, 0.0))
        for segment, text in zip(self.segments, translations, strict=True):
            best = next(hypothesis for hypothesis in segment.hypotheses if hypothesis.text == text)
            totals.update(best.features or {})
        return dict(totals)


class TranslationPipeline(Pipeline):
    """The pipeline for raw text. The arguments after `executor` are those of `Segmenter`."""

    def __init__(
        self,
        engine: TranslationEngine,
        executor: Executor,
        glossary: Glossary | None = None,
        find_correction: Callable[[str], str | None] | None = None,
        document: str | None = None,
        emit_warnings: bool = True,
    ) -> None:
        self._engine, self._executor, self._glossary = engine, executor, glossary
        self._segmenter = Segmenter(engine, glossary, find_correction, document, emit_warnings)

    @cached_property
    def _checker(self) -> OutputChecker:
        return OutputChecker(self._engine.source, self._engine.target, self._glossary)

    def _translate_batch(
        self,
        nbest_size: int,
        detail: Detail,
        with_oov_words: bool,
        with_findings: bool,
        segments: list[Segment],
    ) -> list[_TranslatedSegment]:
        engine, results = self._engine, []
        inputs = [segment for segment in segments if segment.is_translatable]
        nbest_lists = iter(engine.translate_batch(inputs, nbest_size, detail) if inputs else ())
        for segment in segments:
            oov_words, findings = [], []
            if segment.is_translatable:
                hypotheses = next(nbest_lists)
                if with_findings and engine.preserves_meaning:
                    findings = self._checker.check_sentence(
                        segment.tokens, segment.line, hypotheses[0].text
                    )
                hypotheses = [project_tags(engine, segment, best) for best in hypotheses]
                oov_words = engine.find_oov_words(segment.tokens) if with_oov_words else []
            elif correction := segment.correction:
                hypotheses = [apply_correction(engine, segment, correction, Detail.SPANS in detail)]
            else:
                hypotheses = [copy_segment(segment, engine.digit_zero)]
            results.append(
                _TranslatedSegment(
                    segment.text_index, segment.extent, hypotheses, oov_words, findings
                )
            )
        return results

    def _translate_texts(
        self,
        texts: Sequence[str],
        nbest_size: int = 1,
        detail: Detail = Detail.NONE,
        with_oov_words: bool = False,
        with_findings: bool = False,
    ) -> Iterator[_TranslatedText]:
        size = self._engine.get_batch_size(nbest_size)
        # The first batch runs alone, so it is short.
        sizes = chain([size // 6] if self._executor.threads > 1 else [], repeat(size))
        batches = group_into_batches(self._segmenter.segment_texts(texts), sizes)
        translate_batch = partial(
            self._translate_batch, nbest_size, detail, with_oov_words, with_findings
        )
        segments_by_text: list[list[_TranslatedSegment]] = [[] for _ in texts]
        for results in map_with_calling_thread(translate_batch, batches, self._executor.threads):
            for result in results:
                segments_by_text[result.text_index].append(result)
            last = results[-1]
            done = last.text_index + last.extent[1] / len(texts[last.text_index])
            self._executor.progress.report("Translating", int(100 * done / len(texts)), 100)
        return map(_TranslatedText.from_segments, texts, segments_by_text, strict=True)

    @override
    def translate(self, texts: Sequence[str]) -> list[str]:
        return [result.join_best() for result in self._translate_texts(texts)]

    @override
    def translate_and_check(self, texts: Sequence[str]) -> list[CheckedTranslation]:
        return [
            CheckedTranslation(result.join_best(), result.find_flagged_lines())
            for result in self._translate_texts(texts, with_findings=True)
        ]

    def translate_with_oov_words(self, texts: Sequence[str]) -> tuple[list[str], list[list[str]]]:
        """Return the translations of `texts`, and the keys of the OOV words of each."""
        results = list(self._translate_texts(texts, with_oov_words=True))
        oov_words = [
            [word for segment in result.segments for word in segment.oov_words]
            for result in results
        ]
        return [result.join_best() for result in results], oov_words

    @override
    def translate_nbest(
        self, texts: Sequence[str], nbest_size: int, with_features: bool = False
    ) -> list[list[Candidate]]:
        check_range("nbest", nbest_size, 1, MAX_NBEST)
        nbest_lists, detail = [], Detail.FEATURES if with_features else Detail.NONE
        for result in self._translate_texts(texts, nbest_size, detail):
            choices = [
                [(hypothesis.score, hypothesis.text) for hypothesis in segment.hypotheses]
                for segment in result.segments
            ]
            by_text: dict[str, Candidate] = {}
            for score, translations in find_best_combinations(choices, nbest_size):
                candidate = Candidate(result.join(translations), score)
                if with_features:
                    features = result.sum_features(self._engine.feature_names, translations)
                    candidate = CandidateWithFeatures(candidate.text, score, features)
                by_text.setdefault(candidate.text, candidate)
            nbest_lists.append(list(by_text.values()))
        return nbest_lists

    @override
    def explain(self, texts: Sequence[str]) -> list[Explanation]:
        results = self._translate_texts(texts, detail=Detail.SPANS, with_findings=True)
        return list(map(_TranslatedText.explain, results, texts, strict=True))

    @override
    def check_text(self, text: str) -> None:
        self._segmenter.check_text(text)


class TokenizedPipeline(Pipeline):
    """The pipeline for pre-tokenized lines, which go to `decoder` as they are."""

    def __init__(self, decoder: TokenizedDecoder, executor: Executor) -> None:
        self._decoder, self._executor = decoder, executor

    @override
    def translate(self, texts: Sequence[str]) -> list[str]:
        line_lists = [text.split("\n") for text in texts]
        results = self._decoder.decode_lines(chain(*line_lists), 1, False, self._executor)
        return ["\n".join(next(results)[0].text for _ in lines) for lines in line_lists]

    @override
    def translate_and_check(self, texts: Sequence[str]) -> list[CheckedTranslation]:
        return list(map(CheckedTranslation, self.translate(texts)))

    @override
    def translate_nbest(
        self, texts: Sequence[str], nbest_size: int, with_features: bool = False
    ) -> list[list[Candidate]]:
        check_range("nbest", nbest_size, 1, MAX_NBEST)
        return list(self._decoder.decode_lines(texts, nbest_size, with_features, self._executor))

    @override
    def explain(self, texts: Sequence[str]) -> list[Explanation]:
        raise TarjumaError("`tokenized` gives no explanations. Use `nbest` with `features`.")

    @override
    def check_text(self, text: str) -> None:
        """Pre-tokenized text may be in any script."""
