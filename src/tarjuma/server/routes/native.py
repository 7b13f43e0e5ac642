"""tarjuma's own routes: explanations, checks, transliteration, look-up and corrections."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from pydantic import Field
from typing_extensions import TypedDict

from tarjuma.api.checks import check
from tarjuma.api.transliteration import transliterate
from tarjuma.data.documents.segments import is_right_to_left
from tarjuma.engines.results import Candidate, Explanation
from tarjuma.runtime.errors import TarjumaError
from tarjuma.runtime.files import split_lines
from tarjuma.server.dependencies import LanguagePairRequest, NonEmptyText, ServiceDependency
from tarjuma.server.limits import MAX_ALTERNATIVES, check_request_size
from tarjuma.server.lookup import LookupResponse, look_up_text
from tarjuma.server.openapi import describe_body, describe_parameters, publish_as
from tarjuma.server.responses import SuccessResponse, create_json_response
from tarjuma.text.findings import LineFinding
from tarjuma.text.language import get_language, list_language_codes
from tarjuma.translation.checks.checker import NEUTRAL_LANGUAGE

router = APIRouter(tags=["tarjuma"])
public_router = APIRouter(tags=router.tags)


@publish_as("Passage")
class TextRequest(LanguagePairRequest):
    q: NonEmptyText


TextParameters = Annotated[TextRequest, Depends(TextRequest.parse)]


@publish_as("Described")
class LanguageDescription(TypedDict):
    code: str
    name: str
    script: str
    rtl: bool
    targets: list[str]


@public_router.get("/api/languages", name="all_languages")
async def list_all_languages(service: ServiceDependency) -> list[LanguageDescription]:
    """List all languages. One that is only transliterated and looked up has no `targets`."""
    return [
        {
            "code": code,
            "name": language.name,
            "script": language.script,
            "rtl": is_right_to_left(language, []),
            "targets": service.models.list_targets(code),
        }
        for code, language in service.models.languages.items()
    ]


@router.post(
    "/api/explain",
    name="explain",
    response_model=Explanation,
    openapi_extra=describe_body(TextRequest),
)
async def explain_text(service: ServiceDependency, params: TextParameters) -> Response:
    """Translate `q`, with its spans. Ranges count Unicode code points."""
    translator = service.models.get_translator(params.source, params.target)
    return create_json_response(await service.explain(translator, params.q))


class CheckRequest(LanguagePairRequest):
    q: Annotated[str | list[str], Field(examples=["یہ کتاب اچھی نہیں ہے۔"])]
    translation: Annotated[str | list[str], Field(examples=["यह किताब अच्छी है।"])]
    glossary: dict[str, str | None] | None = None


class CheckResponse(TypedDict):
    findings: list[LineFinding]


def _resolve_checked_language(name: str) -> str:
    """Return one code for all languages without data, so that requests cannot grow the caches."""
    codes = (code for code in list_language_codes() if get_language(code).matches_name(name))
    return next(codes, NEUTRAL_LANGUAGE)


@router.post("/api/check", name="check", openapi_extra=describe_body(CheckRequest))
async def check_translation(
    service: ServiceDependency, params: Annotated[CheckRequest, Depends(CheckRequest.parse)]
) -> CheckResponse:
    """Find errors in `translation`, which matches `q` line for line or item for item."""
    sources, targets = (
        split_lines(text) or [""] if isinstance(text, str) else text
        for text in (params.q, params.translation)
    )
    if len(sources) != len(targets):
        raise TarjumaError(
            f"q and translation must have equally many lines, not {len(sources):,} "
            f"and {len(targets):,}."
        )
    terms = [term + (text or "") for term, text in (params.glossary or {}).items()]
    check_request_size(sources)
    check_request_size(terms)
    size = check_request_size(["".join([*sources, *targets, *terms])])
    source, target = map(_resolve_checked_language, (params.source, params.target))
    translator = service.models.translators.get((source, target))
    glossary = params.glossary
    if glossary is None and translator:
        glossary = service.get_job_options(translator, 0)["glossary"]
    pairs = list(zip(sources, targets, strict=True))
    job = partial(check, pairs, source=source, target=target, glossary=glossary)
    return {"findings": await service.run_job(("check", source, target), size, job)}


@publish_as("Transliteration")
class TransliterateRequest(TextRequest):
    nbest: Annotated[int, Field(ge=1, le=MAX_ALTERNATIVES)] = 1


@publish_as("Spellings")
class TransliterateResponse(TypedDict):
    candidates: list[Candidate]


@router.post(
    "/api/transliterate", name="transliterate", openapi_extra=describe_body(TransliterateRequest)
)
async def transliterate_query(
    service: ServiceDependency,
    params: Annotated[TransliterateRequest, Depends(TransliterateRequest.parse)],
) -> TransliterateResponse:
    """Transliterate `q` into the script of `target`. The best candidate is first."""
    direction = service.models.resolve_direction(params.source, params.target)
    job = partial(transliterate, params.q, *direction, nbest=params.nbest, threads=1)
    size = check_request_size([params.q], params.nbest)
    return {"candidates": await service.run_job(("transliterate", direction), size, job)}


@router.post("/api/lookup", name="lookup", openapi_extra=describe_body(TextRequest))
async def look_up_query(service: ServiceDependency, params: TextParameters) -> LookupResponse:
    """Look up a word or phrase in the model's phrase table and in the built-in lexicon."""
    source, target = map(service.models.resolve_language, (params.source, params.target))
    translator = service.models.translators.get((source.code, target.code))
    job = partial(look_up_text, params.q, source, target, translator.engine if translator else None)
    return await service.run_job(("lookup", source, target), check_request_size([params.q]), job)


@publish_as("Corrected")
class CorrectionItem(TypedDict):
    source: str
    target: str


@router.get(
    "/api/corrections", name="corrections", openapi_extra=describe_parameters(LanguagePairRequest)
)
async def list_corrections(
    service: ServiceDependency,
    params: Annotated[LanguagePairRequest, Depends(LanguagePairRequest.parse)],
) -> list[CorrectionItem]:
    """List the corrections of a model, oldest first. `/suggest` adds one."""
    translator = service.models.get_translator(params.source, params.target)
    corrections = await service.scheduler.disk.run(translator.corrections)
    return [{"source": pair.source, "target": pair.target} for pair in corrections]


@router.post("/api/corrections/remove", openapi_extra=describe_body(TextRequest))
async def remove_correction(service: ServiceDependency, params: TextParameters) -> SuccessResponse:
    """Remove the correction of `q`. `success` is false if it has none."""
    translator = service.models.get_translator(params.source, params.target)
    return {"success": bool(await service.run_write_job(partial(translator.forget, params.q)))}
