"""Verbose regex patterns for spans that are copied untranslated. Each matches in linear time."""

_NOT_AFTER_ALPHANUMERIC = r"(?<![\p{L}\p{M}\d])"

TAG = r"""
    </?[A-Za-z][\w:.-]*+ (?: \s (?: "[^"<]*+" | '[^'<]*+' | [^<>] )*+ )? /?>
  | </?\d+/?> | <!-- (?: [^<-]++ | -(?!->) )*+ --> | \x1B\[[0-9;]*m
"""

PLACEHOLDER = r"""
    \{\{ [^{}]*+ \}\}\}? | \{\{\{ [^{}]*+ \}\}\} | \{% [^{}]++ (?<=%) \}
  | [$%\#]? \{ [\w.\[\]-]*+ (?: [:,!|] (?: [^{}] | \{ (?: [^{}] | \{[^{}]*+\} )*+ \} )*+ )? \}
  | (?<!\d) % (?: \d++\$ | \(\w++\) )? [-+\#0]*+ (?:\d++|\*)? (?:\.(?:\d++|\*))?
    (?:hh?|ll?|[zjtL])? [diouxXeEfFgGcsSpr@]
  | %[A-Z_][A-Z0-9_]++% | (?<!\d) % (?: \d+ | [A-Za-z](?![A-Za-z]) ) | %%
  | \$[A-Za-z_][A-Za-z0-9_]* | &(?: [A-Za-z][A-Za-z0-9]+ | \#\d+ | \#[xX][0-9A-Fa-f]+ );
  | \\[nrt]
"""

# A URL includes balanced brackets and excludes trailing punctuation.
_URL_CHARACTER = r"""[^\s<>"“”‘’«»()\[\]।॥۔،؛؟\u200B\u200E\u200F]"""
_URL_TAIL = rf"""(?: {_URL_CHARACTER} | [(\[] {_URL_CHARACTER}*+ [)\]] )* (?<![.,;:!?'|])"""
_LATIN = r"\p{Latin}\u0300-\u036F0-9"
_LATIN_LABEL = rf"[{_LATIN}-]++"
_NAME = rf"[\p{{Latin}}0-9] [{_LATIN}_-]{{0,62}}+"

# A Latin domain is tried first, so that a postposition attached to it is excluded.
ADDRESS = rf"""
    (?: [A-Za-z][A-Za-z0-9+]{{1,15}}+:// | (?i:www\.|mailto:) ) {_URL_TAIL}
  | [\p{{L}}\d_] [\p{{L}}\p{{M}}\d_%+'.-]{{0,63}}+ @
    (?: {_LATIN_LABEL} (?: \.{_LATIN_LABEL} )++ | [\w-]++ (?: \.[\w-]++ )++ )
  | {_NOT_AFTER_ALPHANUMERIC} [\#@] [\p{{L}}_] [\p{{L}}\p{{M}}\d_]*+
"""

# A dot belongs to a path only if more of the path follows. Windows paths may contain spaces.
_PATH_COMPONENT = r"(?: \.{0,2}+ [\w$~+-]++ | \.{1,2}+ (?=[/\\]) )++"
PATH = rf"""
    (?: [A-Za-z]:\\ | \\\\ (?=\w{{1,63}}+\\) | \.{{1,2}}+\\ (?![nrt]) )
    (?: {_PATH_COMPONENT} (?: \x20 (?: (?=\p{{Lu}}) \w++ | \(\w++\) ) ){{0,3}}+ \\++ )*+
    (?: {_PATH_COMPONENT} )?
  | (?<![\w/]) (?: (?: ~ | \.{{1,2}}+ ) / | / [A-Za-z_.] [\w.-]{{0,62}}+ / )
    {_PATH_COMPONENT} (?: / {_PATH_COMPONENT} )*+ /?
"""

# Host and file names, such as example.org/help and forms/leave.pdf.
DOTTED_NAME = rf"""
    {_NAME} (?: /{_NAME} ){{0,8}}+ (?: \.{_NAME} ){{0,8}}
    \.[a-z]{{2}}[a-z0-9]{{0,4}}+ (?![{_LATIN}]) (?: :\d+ )? (?: / {_URL_TAIL} )?
"""

# Timestamps, UUIDs, and identifiers such as PB-10-AB-1234, user_name and H1N1. A hyphenated one
# needs three components, two of them with digits, so that COVID-19 is still translated.
CODE = r"""
  (?= [A-Za-z]*+ [-_0-9] ) (?:
    [0-9]{4}-\d\d-\d\dT\d\d (?::\d\d){1,2} (?:[.,]\d++)? (?: Z | [-+]\d\d (?::?\d\d)? )?
  | [0-9A-Fa-f]{8} (?: -[0-9A-Fa-f]{4} ){3} -[0-9A-Fa-f]{12} (?![A-Za-z0-9])
  | (?= [-0-9]{0,24}+ [A-Z] (?![a-z]) ) (?= (?: [-A-Z]{0,24}+ [0-9] [A-Z0-9]{0,12}+ ){2} )
    [A-Z0-9]{1,12}+ (?: -[A-Z0-9]{1,12}+ (?![A-Za-z0-9]) ){2,12}+
  | [A-Za-z]*+ _++ [A-Za-z0-9] [A-Za-z0-9_]*+
  | [A-Za-z]++ [0-9] [A-Za-z0-9_]*+ (?:\.[0-9]++)*+ )
"""

EMOJI = r"""
    [0-9\#*] \uFE0F? \u20E3
  | \p{Regional_Indicator}{1,2}
  | \p{Extended_Pictographic}
    (?: [\uFE0E\uFE0F\p{Emoji_Modifier}\U000E0020-\U000E007F] | \u200D\p{Extended_Pictographic} )*+
"""

# Directly after a word, number, bracket or quotation, a dash or dot is punctuation.
_NOT_AFTER_TEXT = r"""(?<! [\p{L}\p{M}\p{N}%)\]}] ["'”’]? \p{Cf}{0,4} )"""
_SIGN = r"(?: [-+−±–] \p{Cf}{0,2}+ )"
_COMPARISON = r"(?: [<>]=? | [≤≥≠≈] )"

# Amounts, dates, times, ranges and telephone numbers, with their adjacent signs. Digit groups
# separated by one space form one token, since the decoder could otherwise reorder them.
NUMBER = rf"""
    (?: {_COMPARISON} (?<![-=]>) | ~ )?
    (?: (?= \D ) {_NOT_AFTER_TEXT} {_SIGN} )? (?: \p{{Sc}} \p{{Cf}}{{0,2}}+ {_SIGN}? )?
    (?: (?= \. ) {_NOT_AFTER_TEXT} \. )?
    \d++
    (?: [.,:/٫٬'\x20\u00A0\u2009\u202F] \d++ | [eE][-+]?\d++
      | \p{{Sc}}? (?: [-–] | {_COMPARISON} ) \p{{Sc}}? \d++ (?!/?>)
      | ، (?<!\d{{4}}،) (?: \d\d، ){{0,6}} \d{{3}} (?!\d) )*+
    [¼-¾⅐-⅞⁰¹²³⁴-⁹]*+
    (?: (?! \$[A-Za-z_{{] ) \p{{Sc}} (?!\d) )?
    (?: (?! <[^<>]*+> ) {_COMPARISON} (?! [-+−.\p{{Sc}}]{{0,3}}+ \d ) )?
  | \p{{Sc}}? \p{{No}}
"""

# The remaining patterns are not the tokenizer's: they apply to models that preserve meaning.

_MODIFIER_KEY = r"(?: (?i: ctrl | alt | cmd | shift | fn ) | Control | Command | Option | Win | ⌘ )"
_KEY = r"(?: [A-Z][A-Za-z0-9]{0,11}+ | [a-z0-9] | (?i: tab|del|esc|enter|space ) ) (?![\p{L}\d])"
KEY_COMBINATION = rf"""
    {_NOT_AFTER_ALPHANUMERIC}
    (?: (?: {_MODIFIER_KEY} \x20? \+ \x20? ){{1,4}} (?: {_KEY} | (?<=\+) [-+=/] )
      | (?: (?: Ctrl | Alt | Cmd ) - ){{1,3}} (?: Shift- )? {_KEY} )
"""

# Blood groups, grades and programming languages: AB-, A+, C++ and C#.
SIGNED_LETTER = rf"""
    {_NOT_AFTER_ALPHANUMERIC}
    (?: (?: AB | [A-Z] ) (?: \+\+? | \# ) | (?: AB | [ABO] ) - ) (?![\w+-])
"""

# (b), (iv) and (ख). The (s) of "file(s)" is excluded.
LIST_LABEL = rf"{_NOT_AFTER_ALPHANUMERIC} \( (?: \p{{L}} | [ivx]{{2,5}} | [IVX]{{2,5}} ) \)"

# A line to write on. Up to four dots after a word are an ellipsis.
BLANK = r"_{2,}+ | [-–—]{3,}+ | [.۔]{5,}+ | (?<!\S) [.۔]{4} | …{2,}+ [.…]*+"

# Words in angle brackets, as in <your full name>, unlike a tag with Boolean attributes.
_BOOLEAN_ATTRIBUTE = """(?: allowfullscreen | async | autofocus | autoplay | checked | controls
    | defer | disabled | download | hidden | loop | multiple | muted | noshade | novalidate | nowrap
    | open | readonly | required | reversed | selected | contenteditable | itemscope )"""
_PLAIN_WORD = r"\p{L} [\p{L}\p{M}'’]{0,30}+"
BRACKETED_TEXT = rf"""
    < {_PLAIN_WORD} (?! \x20 {_BOOLEAN_ATTRIBUTE} [\x20>] ) (?: \x20 {_PLAIN_WORD} ){{1,11}}+ >
"""

# A placeholder with a name or an index, unless it looks like one of a pair that encloses text.
MOVABLE_PLACEHOLDER = r"""
    (?! .{0,60}? (?i: start | begin | open | close | end (?![a-z]) | endif | else | link | bold ) )
    (?: [$%\#]? \{{1,3} \x20? \w | %\d++\$ | %\( | %\d++ $ | %[A-Z_]{2} | \$[A-Za-z_] ) .*
"""
