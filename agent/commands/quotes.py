"""Tells typographic quotes that delimit a value from those that are part of it.

Chat apps and input methods turn `"` into `“` and `”`. In `NOTE=“two words”` the pair encloses the whole
value, so it is syntax. In `MSG=欢迎“双11”大促` it does not, so it is text.
"""

import re

DOUBLE_QUOTES = '"“”„'
SINGLE_QUOTES = "'‘’"
TYPOGRAPHIC_QUOTES = "“”„‘’"
SPACES = " \t\r\n\xa0\u2002\u2003\u2009\u202f\u3000"
ZERO_WIDTH_CHARACTERS = "\u200b\u2060\ufeff"

_APOSTROPHE = re.compile(r"(?<=[A-Za-z])['’](?=[A-Za-z])")
_VALUE = re.compile(r"""(?:=|(?<!\S))(?:'[^']*+'|"[^"]*+"|‘[^‘’]*+’|“[^“”]*+”)|=\S+""")
_ESCAPED_QUOTE = re.compile(r"(\\\\)|\\[“”]")
_BLANK = f"[{SPACES}{ZERO_WIDTH_CHARACTERS}]"
_SEPARATOR = re.compile(rf"{_BLANK}|[{{}}\[\],:]|-(?=\s)")
_SCALAR_END = re.compile(rf"{_BLANK}*?(?:[,:}}\]\n]|\Z)")
_QUOTED_SCALAR = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+'""", re.DOTALL)
_FLOW_SCALAR = re.compile(r"(?:(?!:\s)[^,\[\]{}])+")
# A `|` or `>` scalar extends over lines of arbitrary text, so the rest of the document is left as it is.
_BLOCK_SCALAR = re.compile(r"[|>].*|(?:(?!:\s)[^\n])+", re.DOTALL)
_PLAIN_BLANKS = str.maketrans(dict.fromkeys(SPACES[4:], " ") | dict.fromkeys(ZERO_WIDTH_CHARACTERS, ""))


def find_closing_quote(text: str, start: int, terminator: re.Pattern[str]) -> int | None:
    """The index of the quote that pairs with `text[start]`, or None unless `terminator` matches after it."""
    is_double = text[start] in DOUBLE_QUOTES
    quotes = DOUBLE_QUOTES if is_double else SINGLE_QUOTES
    depth, index = 1, start
    while (index := index + 1) < len(text):
        character = text[index]
        if is_double and character == "\\":
            index += 1
        elif character in quotes and not _APOSTROPHE.match(text, index):
            is_last = terminator.match(text, index + 1) is not None
            if character in "“‘" and not is_last:
                depth += 1
            elif is_last or character in TYPOGRAPHIC_QUOTES:
                depth -= 1
            if depth == 0:
                return index if is_last else None
    return None


def is_inside_value(text: str, index: int) -> bool:
    """Whether `index` is in the value of a `NAME=value` argument, or in a quoted argument, of `text`."""
    for value in _VALUE.finditer(text):
        if value.end() > index:
            return value.start() < index
    return False


def straighten_escaped_quotes(text: str) -> str:
    """`text` with each backslash-escaped typographic double quote replaced by an escaped ASCII one."""
    return _ESCAPED_QUOTE.sub(lambda match: match[1] or '\\"', text)


def straighten_document(text: str) -> str:
    """JSON or YAML `text` with ASCII quotes and spaces between its scalars. Scalar content is unchanged."""
    parts: list[str] = []
    index = flow_depth = 0
    while index < len(text):
        character = text[index]
        if _SEPARATOR.match(text, index):
            flow_depth += (character in "{[") - (character in "}]")
            parts.append(character.translate(_PLAIN_BLANKS))
            index += 1
        elif character in TYPOGRAPHIC_QUOTES and (end := find_closing_quote(text, index, _SCALAR_END)):
            content = text[index + 1 : end]
            if character in DOUBLE_QUOTES:
                parts.append(f'"{straighten_escaped_quotes(content)}"')
            else:
                parts.append("'" + content.replace("'", "''") + "'")
            index = end + 1
        else:
            unquoted = _FLOW_SCALAR if flow_depth > 0 else _BLOCK_SCALAR
            scalar = _QUOTED_SCALAR.match(text, index) or unquoted.match(text, index)
            assert scalar, "every character that starts no scalar is a separator"
            parts.append(scalar[0])
            index = scalar.end()
    return "".join(parts)
