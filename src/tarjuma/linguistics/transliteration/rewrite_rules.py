"""Longest-match string rewriting. docs/language-data.md specifies the rule notation."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from tarjuma.text.language import Language, load_data_table

_RULE_SYNTAX = re.compile(r"(?:(.*)<)?([^<>]+)(?:>(.*))?")
_SET_OR_CLASS = re.compile(r"\[[^]]*]|[A-Z]")
_CLASS_NAME = re.compile(r"[A-Z]")


def load_rule_tables(language: Language) -> Mapping[str, Any]:
    """Return the parsed `transliteration.toml` of `language`, which is empty if it has none."""
    return load_data_table(language, "transliteration.toml")


class _RewriteRule(NamedTuple):
    left_context: str
    text: str
    right_context: str
    output: str

    def get_precedence(self) -> tuple[int, bool]:
        """Return a sort key: longer text first, then rules that have a context."""
        return -len(self.text), not (self.left_context or self.right_context)


def _parse_rule(key: str, output: str) -> _RewriteRule:
    if not (match := _RULE_SYNTAX.fullmatch(key)):
        raise ValueError(f"Invalid rewrite rule {key!r}: expected text, or before<text>after.")
    return _RewriteRule(match[1] or "", match[2], match[3] or "", output)


def _expand_classes(context: str, classes: Mapping[str, str]) -> str:
    """Replace each class name in the pattern `context` by the set of its members."""

    def build_set(match: re.Match[str]) -> str:
        return "[" + "".join(classes.get(name, name) for name in match[0].strip("[]")) + "]"

    return _SET_OR_CLASS.sub(build_set, context)


def _build_pattern(rule: _RewriteRule, rule_index: int, classes: Mapping[str, str]) -> str:
    """Return a pattern for `rule`, whose last group is named `r{rule_index}`.

    The text is matched before the contexts, so that most rules fail on one comparison.
    """
    pattern = ""
    for index, symbol in enumerate(rule.text):
        if symbol not in classes:
            pattern += re.escape(symbol)
        elif (first_index := rule.text.index(symbol)) == index:
            pattern += f"[{classes[symbol]}]" + f"(?<=(?P<c{rule_index}_{index}>.))" * (
                rule.text.count(symbol) > 1
            )
        else:
            pattern += f"(?P=c{rule_index}_{first_index})"
    if rule.left_context:
        branches = _expand_classes(rule.left_context.removeprefix("!"), classes).split("|")
        lookbehind = "|".join(f"(?<={branch}{'.' * len(rule.text)})" for branch in branches)
        pattern += f"(?!{lookbehind})" if rule.left_context[0] == "!" else f"(?:{lookbehind})"
    if rule.right_context:
        operator = "!" if rule.right_context[0] == "!" else "="
        pattern += f"(?{operator}{_expand_classes(rule.right_context.removeprefix('!'), classes)})"
    return f"{pattern}(?P<r{rule_index}>)"


class RewriteStep:
    """One left-to-right pass of the rules in `table`, followed by its `letters` character map.

    `classes` maps each class name to its member characters.
    """

    def __init__(self, table: Mapping[str, str], classes: Mapping[str, str]) -> None:
        pairs = (pair.partition(":") for pair in table.get("letters", "").split())
        self.letter_map = {letter: output if colon else letter for letter, colon, output in pairs}
        self._translation_table = str.maketrans(self.letter_map)
        self._classes = classes
        parsed_rules = (_parse_rule(*rule) for rule in table.items() if rule[0] != "letters")
        rules = sorted(parsed_rules, key=_RewriteRule.get_precedence)
        patterns = (_build_pattern(rule, index, classes) for index, rule in enumerate(rules))
        self._pattern = re.compile("|".join(patterns), re.DOTALL) if rules else None
        self._rule_by_group: dict[str | None, _RewriteRule] = {
            f"r{index}": rule for index, rule in enumerate(rules)
        }
        self._constant_outputs = {
            group: rule.output
            for group, rule in self._rule_by_group.items()
            if not _CLASS_NAME.search(rule.output)
        }

    def apply(self, word: str) -> str:
        """Return `word` rewritten."""
        if self._pattern:
            word = self._pattern.sub(self._build_output, word)
        return word.translate(self._translation_table) if self.letter_map else word

    def _build_output(self, match: re.Match[str]) -> str:
        if (output := self._constant_outputs.get(match.lastgroup)) is not None:
            return output
        rule = self._rule_by_group[match.lastgroup]
        return "".join(
            [self._resolve_symbol(symbol, rule.text, match[0]) for symbol in rule.output]
        )

    def _resolve_symbol(self, symbol: str, rule_text: str, matched_text: str) -> str:
        """Return the character for `symbol` of a rule's output.

        A class that occurs in `rule_text` gives the character that it matched. Any other class
        gives its member at the index of the member that the first class of `rule_text` matched.
        """
        if symbol not in self._classes:
            return symbol
        if symbol in rule_text:
            return matched_text[rule_text.index(symbol)]
        index = next(index for index, name in enumerate(rule_text) if name in self._classes)
        return self._classes[symbol][self._classes[rule_text[index]].index(matched_text[index])]
