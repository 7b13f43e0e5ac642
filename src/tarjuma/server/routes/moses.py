"""The XML-RPC protocol of mosesserver."""

import re
import xmlrpc.client
from bisect import bisect_right
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from lxml import etree

from tarjuma.data.formats.xml import parse_xml, sanitize_xml_text
from tarjuma.engines.results import Explanation
from tarjuma.runtime.errors import TarjumaError, check_range
from tarjuma.server.dependencies import RequestModel, ServiceDependency
from tarjuma.server.limits import MAX_ALTERNATIVES, HttpError
from tarjuma.server.openapi import describe_content, describe_parameters
from tarjuma.server.service import TranslationService
from tarjuma.translation.translator import Translator

router = APIRouter(tags=["Moses XML-RPC"])

type Struct = Mapping[str, Any]  # an XML-RPC struct

_XML = "text/xml"
_METHODS = ["translate", "updater", "close_session", "system.listMethods"]
_ESCAPES = {
    "&": "&amp;", "|": "&#124;", "<": "&lt;", ">": "&gt;",
    "'": "&apos;", '"': "&quot;", "[": "&#91;", "]": "&#93;",
}  # fmt: skip
_UNESCAPES = {escape: character for character, escape in _ESCAPES.items()}
_ESCAPE_PATTERN = re.compile("|".join(_UNESCAPES))
_EXAMPLE_CALL = xmlrpc.client.dumps(({"text": "یہ کتاب ہے", "langpair": "ur|hi"},), "translate")
_REQUEST_BODY = {"content": {_XML: {"schema": {"type": "string"}, "example": _EXAMPLE_CALL}}}


class RpcRequest(RequestModel):
    langpair: str = ""


def _parse_call(body: bytes) -> tuple[str, Struct]:
    """Return the method name in `body`, and its first argument if that is a struct, else {}."""
    safe_xml = etree.tostring(parse_xml(body, "The request"), encoding="utf-8")  # has no DOCTYPE
    try:
        arguments, method = xmlrpc.client.loads(safe_xml)
    except Exception:  # a malformed call raises many exception types
        raise TarjumaError("The request is not an XML-RPC call.") from None
    return method or "", arguments[0] if arguments and isinstance(arguments[0], dict) else {}


def _get_unescaped_string(struct: Struct, name: str) -> str:
    if not isinstance(text := struct.get(name), str):
        raise TarjumaError(f"The argument must be a struct with the string `{name}`.")
    return _ESCAPE_PATTERN.sub(lambda match: _UNESCAPES[match[0]], text)


def _is_enabled(struct: Struct, name: str) -> bool:
    return str(struct.get(name)) in ("true", "True", "TRUE", "1")


def _select_translator(service: TranslationService, langpair: str) -> Translator:
    """Return the translator for `langpair`; if that is empty, the user's first model."""
    if not langpair and service.models.user_translators:
        return service.models.user_translators[0]
    if "|" not in langpair:
        raise TarjumaError("Name the languages in the URL, as in /RPC2?langpair=ur|hi.")
    return service.models.get_translator(*langpair.split("|", 1))


def _create_word_indexer(text: str) -> Callable[[int], int]:
    """Return a function from an offset in `text` to the index of its whitespace-separated word."""
    word_starts = [word.start() for word in re.finditer(r"\S+", text)]
    return lambda offset: max(bisect_right(word_starts, offset) - 1, 0)


def _format_alignments(explanation: Explanation) -> dict[str, list[dict[str, int]]]:
    """Return Moses' `align` and `word-align` fields. Both ends of a phrase are inclusive."""
    get_source_index = _create_word_indexer(explanation.source)
    get_target_index = _create_word_indexer(explanation.translation)
    phrase_alignment = [
        {
            "src-start": get_source_index(start),
            "src-end": get_source_index(end - 1),
            "tgt-start": get_target_index(span.target_range[0]),
            "tgt-end": get_target_index(span.target_range[1] - 1),
        }
        for span in explanation.spans
        for start, end in span.source_ranges
    ]
    links = {
        (get_source_index(link.source_range[0]), get_target_index(link.target_range[0]))
        for span in explanation.spans
        for link in span.links
    }
    word_alignment = [
        {"source-word": source_index, "target-word": target_index}
        for source_index, target_index in sorted(links)
    ]
    return {"align": phrase_alignment, "word-align": word_alignment}


async def _translate_struct(
    service: TranslationService, translator: Translator, struct: Struct
) -> Struct:
    """Return the result of the `translate` method. It is escaped only if `struct["text"]` was."""
    text, nbest_size = _get_unescaped_string(struct, "text"), struct.get("nbest", 0)
    if isinstance(nbest_size, str) and re.fullmatch("[0-9]{1,9}", nbest_size):
        nbest_size = int(nbest_size)
    check_range("nbest", nbest_size, 0, MAX_ALTERNATIVES)
    escapes = str.maketrans(_ESCAPES) if text != struct["text"] else {}
    optional_fields: dict[str, Any] = {}
    if alignment_names := [name for name in ("align", "word-align") if _is_enabled(struct, name)]:
        explanation = await service.explain(translator, text)
        translation, alignments = explanation.translation, _format_alignments(explanation)
        optional_fields = {name: alignments[name] for name in alignment_names}
    else:
        (translation,) = await service.translate(translator, [text])
    if nbest_size:
        (candidates,) = await service.translate_nbest(translator, [text], nbest_size)
        optional_fields["nbest"] = [
            {
                "hyp": sanitize_xml_text(candidate.text).translate(escapes),
                "totalScore": candidate.score,
            }
            for candidate in candidates
        ]
    return {"text": sanitize_xml_text(translation).translate(escapes), **optional_fields}


async def _dispatch_call(
    service: TranslationService, method: str, struct: Struct, default_langpair: str
) -> Any:
    if method not in _METHODS:
        raise TarjumaError(f"There is no such method. Use one of {', '.join(_METHODS)}.")
    if method == "system.listMethods":
        return _METHODS
    if method == "close_session":
        return "Session closed"
    translator = _select_translator(service, str(struct.get("langpair", default_langpair)))
    if method == "translate":
        return await _translate_struct(service, translator, struct)
    source, target = (_get_unescaped_string(struct, name) for name in ("source", "target"))
    await service.add_correction(translator, source, target)
    return "Phrase table updated"


@router.post(
    "/RPC2",
    name="remote_call",
    responses=describe_content(_XML),
    openapi_extra={"requestBody": _REQUEST_BODY, **describe_parameters(RpcRequest)},
)
async def call_method(
    service: ServiceDependency,
    params: Annotated[RpcRequest, Depends(RpcRequest.parse)],
    request: Request,
) -> Response:
    """Call `translate`, `updater`, `close_session` or `system.listMethods`. Errors are faults."""
    body = await request.body()
    result: tuple[Any] | xmlrpc.client.Fault
    try:
        queue = service.scheduler.select_queue(len(body) // 4)
        method, struct = await queue.run(partial(_parse_call, body))
        result = (await _dispatch_call(service, method, struct, params.langpair),)
    except HttpError:
        raise
    except TarjumaError as error:
        result = xmlrpc.client.Fault(400, sanitize_xml_text(str(error)))
    return Response(xmlrpc.client.dumps(result, methodresponse=True), media_type=_XML)
