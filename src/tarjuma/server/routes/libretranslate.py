"""LibreTranslate's protocol."""

from collections import defaultdict
from functools import partial
from typing import Annotated, Literal, NotRequired

from fastapi import APIRouter, Depends, Request, Response
from pydantic import Field, WithJsonSchema
from typing_extensions import TypedDict

from tarjuma.api.documents import detect_document_language, translate_document
from tarjuma.data.documents.registry import FORMAT_BY_EXTENSION, detect_format
from tarjuma.linguistics import language_id
from tarjuma.server.dependencies import (
    LanguagePairRequest,
    NonEmptyText,
    RawParameters,
    RequestModel,
    ServiceDependency,
)
from tarjuma.server.downloads import InMemoryFile, stage_upload, validate_upload
from tarjuma.server.limits import MAX_ALTERNATIVES, MAX_CHARACTERS, check_request_size
from tarjuma.server.model_registry import AUTO
from tarjuma.server.openapi import (
    MULTIPART,
    OCTET_STREAM,
    describe_body,
    describe_content,
    describe_parameters,
    publish_as,
)
from tarjuma.server.responses import SuccessResponse, create_file_response, create_json_response
from tarjuma.server.routes import apertium
from tarjuma.server.scheduler import MAX_MEDIUM_JOB_SIZE, MAX_SMALL_JOB_SIZE
from tarjuma.server.service import TranslationService
from tarjuma.translation.translator import Translator

router = APIRouter(tags=["LibreTranslate"])
public_router = APIRouter(tags=router.tags)

_DEBOUNCE_MILLISECONDS = 150  # from a front end's last keystroke to its request


@publish_as("Translation")
class TranslateRequest(LanguagePairRequest):
    q: NonEmptyText | Annotated[list[str], Field(min_length=1)]
    format: Literal["text", "html", "", None] = "text"
    alternatives: Annotated[int, Field(ge=0, le=MAX_ALTERNATIVES)] = 0


@publish_as("Detected")
class DetectedLanguage(TypedDict):
    confidence: float  # from 0 to 100
    language: str


# Each value is a list with one item per text if `q` is a list.
@publish_as("Translated")
class TranslateResponse(TypedDict):
    translatedText: str | list[str]
    detectedLanguage: NotRequired[DetectedLanguage | list[DetectedLanguage]]
    alternatives: NotRequired[list[str] | list[list[str]]]


def _format_detection(detection: language_id.LanguageDetection) -> DetectedLanguage:
    return {"confidence": round(100 * detection.confidence, 1), "language": detection.language}


async def _translate_with_alternatives(
    service: TranslationService,
    translator: Translator | None,
    texts: list[str],
    params: TranslateRequest,
) -> list[list[str]]:
    """Return an n-best list for each of `texts`. Without a `translator`, it is the text itself."""
    if translator and params.alternatives and params.format != "html":
        nbest_lists = await service.translate_nbest(translator, texts, params.alternatives + 1)
        return [[candidate.text for candidate in candidates] for candidates in nbest_lists]
    if translator:
        texts = await service.translate(translator, texts, params.format == "html")
    return [[text] for text in texts]


async def _translate_request(
    service: TranslationService, params: TranslateRequest
) -> TranslateResponse:
    """Translate `params.q`, with one call for the texts of each source language."""
    texts = [params.q] if isinstance(params.q, str) else params.q
    size, detections = check_request_size(texts, params.alternatives + 1), []
    if params.source.lower() == AUTO:
        job = partial(service.models.detect_sources, texts, params.target)
        detections = await service.run_job(AUTO, size, job)
    indices_by_source = defaultdict(list)
    for index in range(len(texts)):
        indices_by_source[detections[index].language if detections else params.source].append(index)
    nbest_lists: list[list[str]] = [[] for _ in texts]
    for source, indices in indices_by_source.items():
        translator = service.models.get_translator_if_needed(source, params.target)
        source_texts = [texts[index] for index in indices]
        results = await _translate_with_alternatives(service, translator, source_texts, params)
        for index, candidates in zip(indices, results, strict=True):
            nbest_lists[index] = candidates

    def unwrap_single[Item](items: list[Item]) -> Item | list[Item]:
        return items[0] if isinstance(params.q, str) else items

    response = TranslateResponse(translatedText=unwrap_single([nbest[0] for nbest in nbest_lists]))
    if detections:
        response["detectedLanguage"] = unwrap_single(list(map(_format_detection, detections)))
    if params.alternatives:
        alternatives = [nbest[1:] for nbest in nbest_lists]
        response["alternatives"] = unwrap_single(alternatives)
    return response


@router.post(
    "/translate",
    name="translate",
    response_model=TranslateResponse,
    openapi_extra=describe_body(TranslateRequest),
)
async def translate_texts(service: ServiceDependency, values: RawParameters) -> Response:
    """Translate a text or a list of texts. `source` may be `auto`."""
    if "langpair" in values:
        apy_params = await apertium.ApyRequest.parse(values)
        return create_json_response(await apertium.translate_text(service, apy_params))
    params = await TranslateRequest.parse(values)
    return create_json_response(await _translate_request(service, params))


@publish_as("Named")
class LanguageName(TypedDict):
    code: str
    name: str


@publish_as("Offered")
class ServedLanguage(LanguageName):
    targets: list[str]


@public_router.get("/languages", name="languages")
async def list_served_languages(service: ServiceDependency) -> list[ServedLanguage]:
    """List the languages of the models, each with the languages that it is translated into."""
    models = service.models
    return [
        {"code": code, "name": models.languages[code].name, "targets": models.list_targets(code)}
        for code in dict.fromkeys(code for direction in models.translators for code in direction)
    ]


@publish_as("Sample")
class DetectRequest(RequestModel):
    q: NonEmptyText


@router.post("/detect", name="detect", openapi_extra=describe_body(DetectRequest))
async def detect_text_language(
    service: ServiceDependency, params: Annotated[DetectRequest, Depends(DetectRequest.parse)]
) -> list[DetectedLanguage]:
    """Detect the language. A text without words gets the first model's, at confidence 0."""
    job = partial(language_id.detect, params.q)
    detection = await service.run_job(AUTO, check_request_size([params.q]), job)
    default_code = next(iter(service.models.translators))[0]
    return [_format_detection(detection._replace(language=detection.language or default_code))]


@publish_as("Upload")
class UploadRequest(LanguagePairRequest):
    file: Annotated[tuple[str, bytes], WithJsonSchema({"type": "string", "format": "binary"})]


class TranslatedFile(TypedDict):
    translatedFileUrl: str
    name: str
    report: str


def _translate_upload(
    service: TranslationService, upload: InMemoryFile, params: UploadRequest, size: int
) -> tuple[InMemoryFile, str]:
    """Return the translation of `upload`, and the text of its report."""
    with stage_upload(upload) as path:
        source, target = params.source, service.models.resolve_language(params.target).code
        if source.lower() == AUTO:
            source = detect_document_language([(path, detect_format(path))], target)
        translator = service.models.get_translator(source, target)
        output_path = path.with_stem("translation")
        options = service.get_job_options(translator, size)
        report = translate_document(path, translator, output=output_path, **options)
        stem, _, extension = upload.name.rpartition(".")
        return InMemoryFile(f"{stem}.{target}.{extension}", output_path.read_bytes()), str(report)


@router.post("/translate_file", openapi_extra=describe_body(UploadRequest, [MULTIPART]))
async def translate_file(
    service: ServiceDependency,
    params: Annotated[UploadRequest, Depends(UploadRequest.parse)],
    request: Request,
) -> TranslatedFile:
    """Translate a document. The response has the URL of the translation, in the same format."""
    upload = validate_upload(*params.file)
    # A document is never a small job, and a DOCX file, which is compressed, is always a large one.
    size_floor = MAX_MEDIUM_JOB_SIZE if detect_format(upload.name) == "docx" else MAX_SMALL_JOB_SIZE
    size = max(len(upload.content), size_floor + 1)
    job = partial(_translate_upload, service, upload, params, size)
    translation, report = await service.scheduler.select_queue(size).run(job)
    url = f"{request.base_url}download_file/{service.downloads.add(translation)}"
    return {"translatedFileUrl": url, "name": translation.name, "report": report}


class DownloadRequest(RequestModel):
    name: str


@public_router.get(
    "/download_file/{name}",
    responses=describe_content(OCTET_STREAM),
    openapi_extra=describe_parameters(DownloadRequest, "path"),
)
async def download_file(
    service: ServiceDependency, params: Annotated[DownloadRequest, Depends(DownloadRequest.parse)]
) -> Response:
    """Download a translated document. `name` is a secret token, so no API key is needed."""
    return create_file_response(*service.downloads.get(params.name))


@publish_as("Suggestion")
class SuggestRequest(LanguagePairRequest):
    q: NonEmptyText
    s: Annotated[str, Field(min_length=1, examples=["यह किताब बहुत अच्छी है।"])]


@router.post("/suggest", name="suggest", openapi_extra=describe_body(SuggestRequest))
async def save_suggestion(
    service: ServiceDependency, params: Annotated[SuggestRequest, Depends(SuggestRequest.parse)]
) -> SuccessResponse:
    """Save `s` as the correct translation of `q`. It takes effect at once."""
    translator = service.models.get_translator(params.source, params.target)
    await service.add_correction(translator, params.q, params.s)
    return {"success": True}


@publish_as("Health")
class HealthResponse(TypedDict):
    status: Literal["ok"]


@public_router.get("/health", name="health")
async def get_health() -> HealthResponse:
    """Check that the server is running."""
    return {"status": "ok"}


class FrontendSettings(TypedDict):
    charLimit: int
    frontendTimeout: int
    apiKeys: bool
    keyRequired: bool
    suggestions: bool
    filesTranslation: bool
    supportedFilesFormat: list[str]
    language: dict[str, LanguageName]


@public_router.get("/frontend/settings", name="frontend_settings")
async def get_frontend_settings(service: ServiceDependency) -> FrontendSettings:
    """Get the limits, features and default languages for a front end."""
    engine = next(iter(service.models.translators.values())).engine
    return {
        "charLimit": MAX_CHARACTERS,
        "frontendTimeout": _DEBOUNCE_MILLISECONDS,
        "apiKeys": bool(service.settings.api_key),
        "keyRequired": bool(service.settings.api_key),
        "suggestions": not service.settings.read_only,
        "filesTranslation": True,
        "supportedFilesFormat": list(FORMAT_BY_EXTENSION),
        "language": {
            "source": {"code": engine.source.code, "name": engine.source.name},
            "target": {"code": engine.target.code, "name": engine.target.name},
        },
    }
