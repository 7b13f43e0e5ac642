"""The configuration of markdown-it, and the recovery of a token's source text."""

import functools
import re
from collections.abc import Callable

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.footnote.index import footnote_ref
from mdit_py_plugins.front_matter import front_matter_plugin

type InlineRule = Callable[[StateInline, bool], bool]

MAX_LIST_DEPTH = 20  # the parser silently ignores deeper content
_FOOTNOTE_REFERENCE = re.compile(r"\[\^[^\]]{1,100}+\]")


def _record_source(rule: InlineRule) -> InlineRule:
    """Wrap `rule` to store the source text in `meta`, since tokens do not retain it."""

    def apply_rule(state: StateInline, silent: bool) -> bool:
        start = state.pos
        if not (is_match := rule(state, silent)) or silent or not state.tokens:
            return is_match
        if rule is rules_inline.link:
            end = state.md.helpers.parseLinkLabel(state, start, True)
            suffix = state.src[end : state.pos]
            label = state.src[start + 1 : end]
            state.tokens[-1].meta["source"] = f"][{label}]" if suffix in ("]", "][]") else suffix
        else:
            state.tokens[-1].meta.setdefault("source", state.src[start : state.pos])
        return True

    return apply_rule


def _parse_footnote_reference(state: StateInline, silent: bool) -> bool:
    """Unguarded, the plugin's rule would scan to the end of the text for each unclosed label."""
    return bool(_FOOTNOTE_REFERENCE.match(state.src, state.pos)) and footnote_ref(
        state, silent, always_match=True
    )


@functools.cache
def get_markdown_parser() -> MarkdownIt:
    """Return the shared parser. Its `parse` yields block tokens; inline parsing is separate."""
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * MAX_LIST_DEPTH + 1})  # 2 levels per list
    parser.enable(["table", "strikethrough"]).disable("text_join")
    parser.use(front_matter_plugin).use(dollarmath_plugin, allow_space=False, allow_digits=False)
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    parser.inline.ruler.at("footnote_ref", _parse_footnote_reference)
    for name in ("link", "image", "autolink"):
        parser.inline.ruler.at(name, _record_source(getattr(rules_inline, name)))
    parser.core.ruler.disable("inline")
    return parser


def get_token_source(token: Token) -> str:
    """Return Markdown that parses to the inline `token`."""
    if token.type == "code_inline":
        code = token.content
        is_padded = "`" in (code[:1], code[-1:]) or (code[:1] == " " == code[-1:] and code.strip())
        return f"{token.markup}{f' {code} ' if is_padded else code}{token.markup}"
    if token.type == "math_inline":
        return f"{token.markup}{token.content}{token.markup}"
    if token.type == "footnote_ref":
        return f"[^{token.meta['label']}]"
    if token.type == "link_open":
        return "["
    return str(token.meta.get("source") or token.markup or token.content or " ")
