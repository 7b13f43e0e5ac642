"""Runs the enabled OOV methods on a batch and collects their translation options."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from tarjuma.engines.phrase_based.oov.izafat import find_compounds, translate_izafat
from tarjuma.engines.phrase_based.oov.lexicon_backoff import (
    LexiconMatches,
    extend_over_deletable_tokens,
)
from tarjuma.engines.phrase_based.oov.methods import (
    ACRONYM,
    COMPETE,
    INFLECTION,
    IZAFAT,
    SEGMENTATION,
    SPELLING,
    STEMMING,
    TRANSLITERATION,
    OovSettings,
)
from tarjuma.engines.phrase_based.oov.options import (
    CandidateGroup,
    OovFeatures,
    build_oov_options,
    get_name_evidence,
)
from tarjuma.engines.phrase_based.oov.queries import (
    STRONG_NAME_EVIDENCE,
    OovQuery,
    OovSourceText,
    build_oov_queries,
    is_acronym,
)
from tarjuma.engines.phrase_based.oov.resources import IN_CORPUS, UNATTESTED, ModelOovResources
from tarjuma.engines.phrase_based.oov.spelling_variants import translate_by_spelling
from tarjuma.engines.phrase_based.oov.stemming import translate_by_inflection, translate_by_stem
from tarjuma.linguistics.lexicon.results import ScoredTranslation
from tarjuma.linguistics.transliteration.acronyms import parse_acronym, spell_acronym
from tarjuma.linguistics.transliteration.consonants import (
    list_required_consonants,
    list_written_consonants,
)
from tarjuma.runtime.arrays import Array
from tarjuma.smt.decoder.copy_options import get_uncovered_mask
from tarjuma.smt.decoder.permutation import SourcePermutation
from tarjuma.smt.decoder.translation_options import TranslationOptionBatch
from tarjuma.text.language import are_related
from tarjuma.text.scripts import detect_script, has_script_letters
from tarjuma.text.tokenizer import Token
from tarjuma.text.vocabulary import LITERAL_ID

_MIN_CANDIDATE_SCORE = -5.0
_SKIP_INFLECTION_SCORE = -2.0  # a stemming candidate above this makes inflection unnecessary
_MAX_INITIALISM_LENGTH = 3  # upper-case words up to this length are always spelled out
_CACHE_SIZE = 50_000  # queries


class OovOptions(NamedTuple):
    """The options of a batch after OOV handling. Tokens are in decoding order."""

    option_sets: list[TranslationOptionBatch]  # including the phrase table's
    name_options: TranslationOptionBatch  # of certain names; they exclude all other options
    copy_mask: Array  # bool[tokens]: the token also needs a copy option
    oov_mask: Array  # bool[tokens]: neither the corpus nor the lexicon translates the token


class OovHandler:
    """Generates OOV options. Thread-safe; a word's candidates are independent of its batch."""

    def __init__(self, resources: ModelOovResources, settings: OovSettings) -> None:
        self.resources, self._settings = resources, settings
        self._compete = settings.strategy == COMPETE
        self._use_cognates = self._compete and are_related(resources.source, resources.target)
        self._cache: dict[OovQuery, list[CandidateGroup]] = {}

    def needs_translation(self, token: Token) -> bool:
        """Return whether copying `token` would leave the source script in a different script."""
        is_copyable = is_acronym(token) and self._compete
        in_source_script = has_script_letters(token.normalized_form, self.resources.source)
        script = self.resources.source.script.upper() or detect_script(token.normalized_form)
        return in_source_script and not is_copyable and script != self.resources.target_script

    def _translate_by_segmentation(self, word: str) -> list[ScoredTranslation]:
        """Return one candidate per segmentation of `word`, as a phrase or else word by word."""
        candidates = []
        for segments, log_odds in self.resources.statistics.segmenter.find_splits(word):
            phrase_translations = self.resources.get_translations(segments)
            nbest_lists = (
                [phrase_translations]
                if phrase_translations
                else [self.resources.get_translations([segment]) for segment in segments]
            )
            if all(nbest_lists):
                words = tuple(word for nbest in nbest_lists for word in nbest[0].words)
                score = sum(nbest[0].score for nbest in nbest_lists) - math.log1p(
                    math.exp(-log_odds)
                )
                candidates.append(ScoredTranslation(words, score))
        return candidates

    def _translate_acronym(self, query: OovQuery) -> list[ScoredTranslation]:
        """Spell out an upper-case word as letter names, or convert letter names to an acronym."""
        if query.surface_form.isupper():
            letter_names = spell_acronym(query.surface_form, self.resources.target)
            forms = dict.fromkeys(
                [("".join(letter_names),), tuple(letter_names)] if letter_names else []
            )
            length_penalty = 0 if "." in query.surface_form else max(len(letter_names) - 3, 0)
            return [
                ScoredTranslation(form, 1.0 - len(form) ** 0.5 - length_penalty) for form in forms
            ]
        acronym = self.resources.target.cased and parse_acronym(
            query.normalized_form, self.resources.source
        )
        return [ScoredTranslation((acronym,), min(len(acronym) - 4, 0))] if acronym else []

    def _translate_by_similar_words(
        self, word: str
    ) -> Iterator[tuple[str, list[ScoredTranslation]]]:
        """Yield (method, candidates) for stemming, inflection and spelling variants."""
        resources, settings = self.resources, self._settings
        stem_candidates = translate_by_stem(word, resources) if STEMMING in settings else []
        yield STEMMING, stem_candidates
        skip_inflection = (
            stem_candidates and stem_candidates[0].score > _SKIP_INFLECTION_SCORE
        ) or (self._use_cognates and resources.lexicon)
        if INFLECTION in settings and not skip_inflection:
            yield INFLECTION, translate_by_inflection(word, resources)
        if SPELLING in settings:
            yield SPELLING, translate_by_spelling(word, resources)

    def _remove_truncations(
        self, word: str, candidates: list[ScoredTranslation]
    ) -> list[ScoredTranslation]:
        """Return the `candidates` that are not a cognate of only a part of `word`."""
        if not (candidates and self._use_cognates and self.resources.preserves_meaning):
            return candidates
        (required,) = list_required_consonants([word])
        written = list_written_consonants(["".join(words) for words, _ in candidates])
        return [
            candidate
            for candidate, consonants in zip(candidates, written, strict=True)
            if consonants == required or consonants not in required
        ]

    def _generate_candidates(
        self, query: OovQuery, transliterations: list[ScoredTranslation]
    ) -> Iterator[tuple[str, list[ScoredTranslation]]]:
        """Yield (method, candidates) for each applicable method, in cascade order."""
        resources, word, settings = self.resources, query.normalized_form, self._settings
        is_cognate = (
            self._use_cognates
            and transliterations
            and resources.get_target_count(transliterations[0].words[0])
        )
        if query.is_oov and not (query.in_lexicon or query.name_evidence == STRONG_NAME_EVIDENCE):
            if SEGMENTATION in settings:
                yield SEGMENTATION, self._translate_by_segmentation(word)
            if not is_cognate:
                for method, candidates in self._translate_by_similar_words(word):
                    yield method, self._remove_truncations(word, candidates)
        if query.is_oov and ACRONYM in settings:
            yield ACRONYM, (acronym_candidates := self._translate_acronym(query))
            is_initialism = query.surface_form.isupper() and len(word) <= _MAX_INITIALISM_LENGTH
            if acronym_candidates and is_initialism and not query.in_lexicon:
                return
        if resources.target.cased:
            transliterations = [
                ScoredTranslation((words[0].capitalize(),), score)
                for words, score in transliterations
            ]
        yield TRANSLITERATION, transliterations

    def _build_group(
        self,
        method: str,
        candidates: Sequence[ScoredTranslation],
        known_transliterated: float = 0,
        name_feature: int = 0,
    ) -> CandidateGroup:
        """Prune `candidates` and compute their features. The last two are OovFeatures values."""
        group = CandidateGroup(method, [], [])
        for words, score in candidates if self._compete else candidates[:1]:
            is_fallback = method == TRANSLITERATION and not group.phrases
            joined_forms = "\n".join(words).lower()
            # Only the forms of protected text contain a space, and no candidate may introduce one.
            if (score >= _MIN_CANDIDATE_SCORE or is_fallback) and " " not in joined_forms:
                attestations = list(map(self.resources.get_attestation, joined_forms.split()))
                unseen_count, unattested_count = (
                    len(attestations) - attestations.count(IN_CORPUS),
                    attestations.count(UNATTESTED),
                )
                group.phrases.append(words)
                group.features.append(
                    OovFeatures(
                        score, unseen_count, unattested_count, known_transliterated, name_feature
                    )
                )
        return group

    def _build_groups(
        self, query: OovQuery, transliterations: list[ScoredTranslation]
    ) -> list[CandidateGroup]:
        count = max(self.resources.source_counts.get(query.normalized_form, 0), 1)
        groups = []
        for method, candidates in self._generate_candidates(query, transliterations):
            name_feature = query.name_evidence if method == TRANSLITERATION else 0
            count_feature = 0 if query.is_oov or name_feature else 1 + math.log(count)
            if (
                candidates
                and (
                    group := self._build_group(method, candidates, count_feature, name_feature)
                ).phrases
            ):
                groups.append(group)
                if not self._compete:
                    break
        return groups

    def _resolve_queries(
        self, queries: Sequence[OovQuery], prefetch_words: Sequence[str]
    ) -> dict[OovQuery, list[CandidateGroup]]:
        """Return the cache of candidate groups, after adding `queries` to it.

        `prefetch_words` are transliterated in the same batch, which is faster than one by one.
        """
        if len(cache := self._cache) > _CACHE_SIZE:
            cache = self._cache = {}
        uncached_queries = [query for query in dict.fromkeys(queries) if query not in cache]
        words = [query.surface_form for query in uncached_queries if query.should_transliterate]
        transliterations = iter(self.resources.transliterate_words([*words, *prefetch_words]))
        for query in uncached_queries:
            cache[query] = self._build_groups(
                query, next(transliterations) if query.should_transliterate else []
            )
        return cache

    def _build_options(
        self,
        source: OovSourceText,
        oov_mask: Array,
        lexicon_mask: Array,
        get_target_id: Callable[[str], int],
    ) -> TranslationOptionBatch:
        """Return the options for OOV words, rare words, names and izafat, in source order."""
        queries = build_oov_queries(self.resources, source, oov_mask, lexicon_mask, self._compete)
        sentences = source.sentences if IZAFAT in self._settings else ()
        compounds = [find_compounds(tokens, self.resources) for tokens in sentences]
        constituents = [
            word for compound in chain(*compounds) for word in (compound.first, compound.second)
        ]
        groups_by_query = self._resolve_queries(list(queries.values()), constituents)
        groups: list[CandidateGroup] = []
        group_indices: dict[OovQuery, range] = {}
        spans = []
        for token_index, query in queries.items():
            if query not in group_indices:
                group_indices[query] = range(len(groups), len(groups) + len(groups_by_query[query]))
                groups += groups_by_query[query]
            spans += [(token_index, token_index + 1, index) for index in group_indices[query]]
        sentence_start = 0
        for tokens, sentence_compounds in zip(sentences, compounds, strict=True):
            for start, end, candidates in translate_izafat(sentence_compounds, self.resources):
                if (group := self._build_group(IZAFAT, candidates)).phrases:
                    spans.append((sentence_start + start, sentence_start + end, len(groups)))
                    groups.append(group)
            sentence_start += len(tokens)
        return build_oov_options(np.array(spans, np.int64).reshape(-1, 3), groups, get_target_id)

    def collect_options(
        self,
        source: OovSourceText,
        table_options: TranslationOptionBatch,
        get_target_id: Callable[[str], int],
        permutation: SourcePermutation,
    ) -> OovOptions:
        """Return `table_options` together with the lexicon and OOV options for `source`.

        `table_options` and the result are in the order of `permutation`. `get_target_id` maps a
        target word to its ID in the batch's target vocabulary.
        """
        resources, (order, positions) = self.resources, permutation
        word_ids, matches = source.word_ids[order], None
        counts = resources.statistics.source_counts[word_ids]
        # A count of 0 marks a word whose phrase table entries are unreliable.
        oov_mask = get_uncovered_mask(table_options, len(word_ids)) | (
            (counts == 0) & (word_ids > LITERAL_ID)
        )
        if resources.lexicon:
            matches = LexiconMatches.from_text(
                resources.lexicon, resources, source.text, get_target_id, permutation
            )
        lexicon_mask = matches.in_lexicon if matches else np.zeros(len(word_ids), bool)
        oov_options = permutation.permute_options(
            self._build_options(source, oov_mask[positions], lexicon_mask[positions], get_target_id)
        )
        option_sets = [table_options, oov_options]
        if matches:
            lexicon_options = matches.select_backoff_options(table_options, counts, self._compete)
            option_sets = [
                matches.add_confirmed_feature(table_options),
                oov_options,
                lexicon_options,
            ]
            if self._compete and matches.is_deletable.any():
                option_sets += [
                    extend_over_deletable_tokens(options, matches.is_deletable)
                    for options in option_sets
                ]
        copy_mask = oov_mask.copy()
        for position in np.flatnonzero(
            oov_mask & (lexicon_mask | ~get_uncovered_mask(oov_options, len(word_ids)))
        ).tolist():
            copy_mask[position] = not self.needs_translation(source.tokens[order[position]])
        name_options = replace(
            oov_options,
            spans=oov_options.spans[get_name_evidence(oov_options) == STRONG_NAME_EVIDENCE],
        )
        return OovOptions(option_sets, name_options, copy_mask, oov_mask & ~lexicon_mask)
