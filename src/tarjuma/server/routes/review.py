"""Manual evaluation: each translated sentence is rated from 0 to 3, with totals by domain."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Response
from pydantic import Field, StringConstraints
from typing_extensions import TypedDict

from tarjuma.data.formats.spreadsheets import SheetRow, serialize_sheet
from tarjuma.server.dependencies import (
    LanguagePairRequest,
    NonEmptyText,
    RequestModel,
    ServiceDependency,
)
from tarjuma.server.limits import check_request_size
from tarjuma.server.model_registry import Direction
from tarjuma.server.openapi import (
    OCTET_STREAM,
    describe_body,
    describe_content,
    describe_parameters,
    publish_as,
)
from tarjuma.server.ratings import MAX_SENTENCES, RATINGS, RatingStore, RatingTotal, ReviewSentence
from tarjuma.server.responses import SuccessResponse, create_file_response
from tarjuma.server.service import TranslationService
from tarjuma.translation.segmenter import Segmenter
from tarjuma.translation.translator import Translator

router = APIRouter(tags=["Review"])


@publish_as("Domain")
class DomainRequest(LanguagePairRequest):
    domain: Annotated[
        str,
        StringConstraints(strip_whitespace=True, min_length=1, max_length=80),
        Field(examples=["Health"]),
    ]


@publish_as("Material")
class AddTextRequest(DomainRequest):
    q: NonEmptyText


@publish_as("Added")
class AddTextResponse(TypedDict):
    added: int  # the count of new sentences


def _translate_sentences(
    service: TranslationService, translator: Translator, text: str, size: int
) -> list[tuple[str, str]]:
    """Return (source, translation) for each translatable sentence of `text`."""
    segments = Segmenter(translator.engine).segment_texts([text])
    sources = [text[slice(*segment.extent)] for segment in segments if segment.is_translatable]
    translations = translator.translate(sources, **service.get_job_options(translator, size))
    return list(zip(sources, translations, strict=True))


@router.post("/api/review/add", openapi_extra=describe_body(AddTextRequest))
async def add_to_review(
    service: ServiceDependency, params: Annotated[AddTextRequest, Depends(AddTextRequest.parse)]
) -> AddTextResponse:
    """Split `q` into sentences, translate them, and store them to be rated."""
    translator = service.models.get_translator(params.source, params.target)
    size = check_request_size([params.q])
    translate_job = partial(_translate_sentences, service, translator, params.q, size)
    pairs = await service.run_job(translator, size, translate_job)
    direction = service.models.resolve_direction(params.source, params.target)
    write_job = partial(service.ratings.add_sentences, direction, params.domain, pairs)
    return {"added": await service.run_write_job(write_job)}


class ReviewRequest(LanguagePairRequest):
    domain: str = ""
    offset: Annotated[int, Field(ge=0, le=MAX_SENTENCES)] = 0
    limit: Annotated[int, Field(ge=0, le=1000)] = 50


@publish_as("Review")
class ReviewResponse(TypedDict):
    sentences: list[ReviewSentence]
    totals: list[RatingTotal]


@router.get("/api/review", name="review", openapi_extra=describe_parameters(ReviewRequest))
async def get_review(
    service: ServiceDependency, params: Annotated[ReviewRequest, Depends(ReviewRequest.parse)]
) -> ReviewResponse:
    """Get a page of sentences, and the total of each domain followed by the overall total."""
    ratings = service.ratings
    direction = service.models.resolve_direction(params.source, params.target)
    return await service.scheduler.disk.run(
        lambda: ReviewResponse(
            sentences=ratings.list_sentences(direction, params.domain, params.offset, params.limit),
            totals=ratings.compute_totals(direction),
        )
    )


@publish_as("Rating")
class RateRequest(RequestModel):
    id: Annotated[int, Field(ge=1, lt=1 << 53)]
    rating: Annotated[int, Field(ge=RATINGS[0], le=RATINGS[-1])]


@router.post("/api/review/rate", name="rate", openapi_extra=describe_body(RateRequest))
async def set_rating(
    service: ServiceDependency, params: Annotated[RateRequest, Depends(RateRequest.parse)]
) -> SuccessResponse:
    """Rate a sentence: 0 is very poor, 1 partly right, 2 good with few errors, 3 excellent."""
    await service.run_write_job(partial(service.ratings.set_rating, params.id, params.rating))
    return {"success": True}


@router.post("/api/review/remove", openapi_extra=describe_body(DomainRequest))
async def remove_domain(
    service: ServiceDependency, params: Annotated[DomainRequest, Depends(DomainRequest.parse)]
) -> SuccessResponse:
    """Remove a domain's sentences and ratings. `success` is false if it has none."""
    direction = service.models.resolve_direction(params.source, params.target)
    job = partial(service.ratings.remove_domain, direction, params.domain)
    return {"success": bool(await service.run_write_job(job))}


class ExportRequest(LanguagePairRequest):
    table: Literal["ratings", "totals"] = "ratings"
    format: Literal["csv", "tsv", "xlsx", "jsonl"] = "csv"


def _format_cell(value: float | None) -> str | float:
    return "" if value is None else value


def _serialize_table(ratings: RatingStore, direction: Direction, params: ExportRequest) -> bytes:
    rows: list[SheetRow]
    if params.table == "ratings":
        header = ["domain", "source", "translation", "rating"]
        rows = [
            [row["domain"], row["source"], row["translation"], _format_cell(row["rating"])]
            for row in ratings.list_sentences(direction)
        ]
    else:
        count_headers = [f"rated {rating}" for rating in RATINGS]
        header = ["domain", "sentences", *count_headers, "mean", "share 2 or 3"]
        rows = [
            [
                total["domain"] or "All",
                total["sentences"],
                *total["counts"],
                _format_cell(total["mean"]),
                _format_cell(total["good"]),
            ]
            for total in ratings.compute_totals(direction)
        ]
    return serialize_sheet(header, rows, params.format)


@router.get(
    "/api/review/export",
    name="export",
    responses=describe_content(OCTET_STREAM),
    openapi_extra=describe_parameters(ExportRequest),
)
async def export_table(
    service: ServiceDependency, params: Annotated[ExportRequest, Depends(ExportRequest.parse)]
) -> Response:
    """Export the ratings or their totals as a spreadsheet."""
    direction = service.models.resolve_direction(params.source, params.target)
    job = partial(_serialize_table, service.ratings, direction, params)
    content = await service.scheduler.medium.run(job)
    return create_file_response(f"{params.table}.{'-'.join(direction)}.{params.format}", content)
