"""Detection of structured files that have no filter. Translating them as text corrupts them."""

import re
from pathlib import Path

from tarjuma.data.formats.signatures import JSON_START, PO_START, SAMPLE_BYTES, decode_sample
from tarjuma.runtime.files import read_byte_blocks
from tarjuma.runtime.paths import FilePath

BINARY_EXTENSIONS = frozenset(
    ".doc .epub .inp .odp .ods .odt .pages .pdf .ppt .pptx .rtf .xls .xlsx".split()  # noqa: SIM905
)
_EXTENSIONS_BY_KIND = {
    "a table": ".csv .psv .tab .tsv",
    "structured data": """.arb .cfg .conf .env .geojson .hjson .ini .ipynb .json .json5 .jsonc
        .jsonl .ndjson .neon .plist .toml .xml .yaml .yml""",
    "a localization resource": """.desktop .ftl .lang .mqxliff .mxliff .properties .rc .resjson
        .resw .resx .sdlxliff .storyboard .strings .stringsdict .tbx .tmx .wxl .xaml .xcstrings .xib
        .xmb .xtb""",
    "markup": """.adoc .asciidoc .bib .dita .ditamap .latex .mdx .qmd .rmd .rss .rst .svg .tex
        .texi .typ""",
    "subtitles": ".ass .dfxp .lrc .sbv .smi .ssa .sub .ttml",
    "a template": """.aspx .astro .cshtml .ejs .erb .haml .hbs .j2 .jinja .jinja2 .jsp .liquid
        .mustache .njk .pug .razor .svelte .twig .vue""",
    "source code": """.bash .bat .c .cjs .cpp .css .dart .go .h .hpp .java .js .jsx .kt .less .mjs
        .php .ps1 .py .rb .rpy .rs .scss .sql .swift .tsx""",
}
KIND_BY_EXTENSION = {
    extension: kind
    for kind, extensions in _EXTENSIONS_BY_KIND.items()
    for extension in extensions.split()
}
# C#, Lua, Perl, shell, TypeScript and Qt Linguist, but also the language codes of corpus files:
# Czech, Luba-Lulua, Polish, Serbo-Croatian and Tsonga. The content decides.
_AMBIGUOUS_EXTENSIONS = (".cs", ".lua", ".pl", ".sh", ".ts")
_MIN_CODE_LINE_FRACTION = 0.2
_CODE_LINE = re.compile(
    r"""\#!/ | .*\{$ | [\]})]++[;,]?$ | .*[\])"'`];$
    | (?:(?:export|import|using|use|const|let|local|my)\s.*[=;"']) | (?:echo|print|return)\s*+["'($]
    | ["']?[\w.$-]++["']?\s*+(?:=|:\s*+["'`].*["'`],$)""",
    re.VERBOSE,
)
_KIND_BY_SIGNATURE = {
    re.compile(r"\s*+<(?:\?xml|!DOCTYPE|TS|resources)[\s>]", re.IGNORECASE): "markup",
    JSON_START: "structured data",
    PO_START: "a localization resource",
}


def _is_source_code(text: str) -> bool:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    code_line_count = sum(bool(_CODE_LINE.match(line)) for line in lines)
    return code_line_count > _MIN_CODE_LINE_FRACTION * len(lines)


def detect_unsupported_kind(path: FilePath, extension: str) -> str | None:
    """Return a description of `path`, such as "a table", or None if it is plain text.

    `extension` is its lowercase extension, which has no filter. If that is inconclusive and
    `path` is a regular file, the start of the content decides.
    """
    if extension in KIND_BY_EXTENSION:
        return KIND_BY_EXTENSION[extension]
    if not Path(path).is_file():
        return None
    sample = decode_sample(next(read_byte_blocks(path), b"")[:SAMPLE_BYTES])
    for signature, kind in _KIND_BY_SIGNATURE.items():
        if signature.match(sample):
            return kind
    return "source code" if extension in _AMBIGUOUS_EXTENSIONS and _is_source_code(sample) else None
