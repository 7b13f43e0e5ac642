"""Apertium's APy protocol, which shares the path /translate with LibreTranslate's."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends
from pydantic import Field
from typing_extensions import TypedDict

from tarjuma.engines.results import Explanation
from tarjuma.runtime.errors import TarjumaError
from tarjuma.server.dependencies import RequestModel, ServiceDependency
from tarjuma.server.openapi import describe_parameters, publish_as

router = APIRouter(tags=["Apertium APy"])
public_router = APIRouter(tags=router.tags)


class ApyRequest(RequestModel):
    q: Annotated[str, Field(examples=["یہ کتاب بہت اچھی ہے۔"])]
    langpair: Annotated[str, Field(examples=["ur|hi"])]
    format: Literal["txt", "text", "html", "html-noent"] = "txt"
    mark_unknown: Annotated[str, Field(alias="markUnknown", examples=["no"])] = "no"


class ApyStatus(TypedDict):
    responseDetails: None
    responseStatus: int


class ApyText(TypedDict):
    translatedText: str


class ApyTranslation(ApyStatus):
    responseData: ApyText


def _mark_untranslated_words(explanation: Explanation) -> str:
    """Return the translation with an asterisk before each word that was copied from the source."""
    text, fragments, offset = explanation.translation, [], 0
    for span in explanation.spans:
        if span.is_untranslated and span.target[:1].isalpha():
            fragments.append(text[offset : span.target_range[0]])
            offset = span.target_range[0]
    return "*".join([*fragments, text[offset:]])


@router.get("/translate", name="translate_pair", openapi_extra=describe_parameters(ApyRequest))
async def translate_text(
    service: ServiceDependency, params: Annotated[ApyRequest, Depends(ApyRequest.parse)]
) -> ApyTranslation:
    """Translate `q`. A POST with `langpair` does the same."""
    source, separator, target = params.langpair.partition("|")
    if not separator:
        raise TarjumaError("langpair must be two languages separated by a bar, such as ur|hi.")
    translator = service.models.get_translator(source, target)
    is_html = params.format.startswith("html")
    if params.mark_unknown.lower() in ("yes", "true", "1") and not is_html:
        text = _mark_untranslated_words(await service.explain(translator, params.q))
    else:
        (text,) = await service.translate(translator, [params.q], is_html)
    return {
        "responseData": {"translatedText": text},
        "responseDetails": None,
        "responseStatus": 200,
    }


@publish_as("Pair")
class ApyLanguagePair(TypedDict):
    sourceLanguage: str
    targetLanguage: str


@publish_as("Pairs")
class ApyLanguagePairs(ApyStatus):
    responseData: list[ApyLanguagePair]


@public_router.get("/listPairs")
async def list_pairs(service: ServiceDependency) -> ApyLanguagePairs:
    """List the directions that are served."""
    pairs = [
        ApyLanguagePair(sourceLanguage=source, targetLanguage=target)
        for source, target in service.models.translators
    ]
    return {"responseData": pairs, "responseDetails": None, "responseStatus": 200}
