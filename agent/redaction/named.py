"""Finds credentials by the name in front of them, in settings, logs and sentences.

The search starts at a word such as `pass` or `token`, widens to the whole name, and reads what
joins it to a value. Every look around a name is bounded, and an accepted value is never read
twice, which keeps the time linear.
"""

import re
from collections.abc import Iterable, Iterator

from agent.redaction.judging import (
    MASK,
    UUID,
    Level,
    is_credential,
    is_placeholder,
    level_of,
    looks_random,
    looks_typed,
    names_a_secret,
    vocabulary,
)

Span = tuple[int, int]

CHINESE_NAMES = {
    **dict.fromkeys(("密码", "密碼", "口令"), "password"),
    **dict.fromkeys(("令牌", "私钥", "凭证", "凭据"), "token"),
    **dict.fromkeys(("密钥", "秘钥", "金鑰", "密鑰"), "secret"),
}
_LOOK = 300
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_NAME_REST = re.compile(r"[A-Za-z0-9_.-]{0,100}")
_Q = r"""(?:\\{0,7}["'`])"""
_GAP = r"(?:[\s,]|\\{1,4}n){1,80}"
_JOINT = re.compile(
    rf"(?P<pair>(?:{_Q}?{_GAP}{_Q}?[Vv]alue{_Q}?[ ]?[:=][ ]?))"
    r"|(?P<element></name>\s{0,80}<value>|(?:\"|[ ][^<>\n]{1,80}\")?>(?=[^<>\n]{1,300}</|<!\[CDATA))"
    r"|(?P<below>[:：][ ]?\r?\n[ \t]{0,40}(?:```\n?)?(?=[^\s:]{1,300}+[ \t]{0,8}\r?(?:\n|$)))"
    rf"|(?P<sign>{_Q}?[\]*]{{0,2}}[ \t]{{0,40}}"
    r"(?:=>|:=|==(?=[ ])|:-(?=\w)|[=：＝]|%3[Dd]|:(?!:|//))(?:\*\*(?=[ ]))?[ \t]{0,40}"
    r"(?:(?<=:[ ])(?:!!|&)\w{1,40}[ ](?=\S))?)"
    rf"|(?P<item>{_Q}?(?:,[ ]?(?={_Q})|,?\r?\n[ \t]{{0,40}}(?:-[ ]|(?={_Q})))|\()"
    r"|(?P<verb>['’]s[ ]|`?(?:[ ](?:(?:is[ ])?generated[ ])?(?:for|of|on|in)(?:[ ][\w./@'-]{1,40}){1,4}?)?"
    r"(?:[ ](?:(?i:is)|was|to|as|provided|should[ ]be"
    r"|(?:has[ ]been[ ]|is[ ]|was[ ])?(?:set|changed|reset|rotated)[ ]to)"
    r"(?:[ ](?:now|still|just))?:?[ ]|[ ]?->[ ]?|(?<=\w):[ ])"
    r"|[ ]?[\u4e00-\u9fff]{0,6}?(?:是|为|為|成|用)[ ]?[:：]?[ ]?)"
    r"|(?P<space>[ \t]{1,8}|(?<=[\u4e00-\u9fff]))"
)
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token|digest|negotiate|ntlm|apikey|api-key|bot|splunk|ssws)[ ]+")
_OPENING = re.compile(r"""\[?(?:b(?=['"]))?(\\{0,7}["']|[`“‘「])""")
_CLOSING = {"“": "”", "‘": "’", "「": "」"}
# A quote that ends the string around the name, as in {"msg": "Enter password:", ...}.
_NOT_OPENING = re.compile(r"""$|[\s}\])]|,[ ]?\\*["']""")
_BARE = re.compile(
    r"""(?:\[REDACTED\]|[^\s"'`\\,;&<\u3000-\u9fff\uff00-\uffef“”]|["'`](?=\w)|<(?!/)|\\(?![\\"'nr])"""
    r"""|[,;&](?![\w.-]{1,40}[=:]|[\s"'\\]|$))++"""
)
_NOT_A_STRING = re.compile(r"""\$\(|\$\{(?=[^\n}]{0,200}+\})|\{(?![^\s"'{}:=]{1,200}\})|\[[{\s]|map\[""")
_LIST = re.compile(r"\[(?!REDACTED\](?![,\]]))\s{0,80}+|\r?\n[ \t]{0,40}+-[ ]")
_ITEM = re.compile(
    r"""(\\{0,7}+["'])((?:(?!\1)[^\n]){0,300}+)\1|(\[REDACTED\]|[^\s,"'\\\[\]{}]{1,300}+)(?=[ ]?[,\]\r\n]|$)"""
)
_NEXT_ITEM = re.compile(r"[ ]?,\s{0,80}+|\r?\n[ \t]{0,40}+-[ ]")
_WORKLOAD_COMMAND = re.compile(
    r"(?i)\b(?:roll ?back|revert|scale|upgrade|downgrade|promote|deploy|deployment)[ /]$"
)
_LONG_VALUE = re.compile(r"\S{12}")
_CHINESE_VALUE = re.compile(r"[^\s\"'，。；,;&]+")
_REST_OF_HEADER = re.compile(r"""(?:[^\r\n"'\\]|(?<==)"[^"\r\n]{0,300}")++""")
_REST_OF_FIELD = re.compile(r"[^;\r\n\"'=]{1,100}(?=;)")
_REST_OF_LINE = re.compile(r"(?:[^\s=]|[ ](?![ #]))++(?=[ \t]*(?:#|\r?$))", re.MULTILINE)
_ELEMENT = re.compile(r"<!\[CDATA\[(.{1,2000}?)\]\]>|([^<\n]+)")
_BLOCK = re.compile(r"[|>][+-]?[ ]*\r?\n")
_INDENTED = re.compile(r"([ \t]*)([^\r\n]*)\r?(?:\n|$)")
_LINE_START = re.compile(r"(?:^|\n)([ \t]*(?:- )?)(?:export )?$")
_MORE_WORDS = re.compile(r":?[ ][\w\"'/(]")
_CLAUSE_END = re.compile(r"[.,;!]?(?:\r?\n|$)|[.,;!] |[ ]?[\u3000-\u9fff\uff00-\uffef]")
_COMPLAINT = re.compile(
    r"(?i)fail|error|invalid|cannot|can't|could ?n|unable|missing|bad |wrong|unexpected|no such"
)
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]*(?:['-][a-z]+)?:?|[A-Z]{2,5}:?|[a-z0-9]+:")
_INFLECTED = re.compile(r"[a-z]+(?:ed|ing|ly|ble|ive|ent|ant|ous|ful|less|ory|ary|where)")
_STATES = vocabulary(
    "a an the not no is was has too must cannot can't does in it its this that these there here what fine ok"
    " okay good bad wrong right correct incorrect valid invalid expired missing empty blank set unset same"
    " old new stale weak strong short long gone lost unknown secret safe secure insecure mismatch error eof"
    " failed failure denied refused rejected revoked malformed unauthorized forbidden timeout permission"
    " connection context unable unexpected found broken value field please null now again default"
    " required be from plaintext public private authentication signature"
    " open read get post dial rpc use work login reset"
)


def named_spans(text: str, stems: Iterable[Span]) -> Iterator[Span]:
    """The values of the names that contain these stems, which come in order."""
    done = 0
    for start, end in stems:
        if start < done:
            continue
        if not (name := CHINESE_NAMES.get(text[start:end], "")):
            before = text[max(start - 100, done) : start]
            start -= len(before) - len(before.rstrip(_NAME_CHARACTERS))
            end = _end_of(_NAME_REST, text, end)
            name = text[start:end]
        done = end
        if name[-1] != "." and level_of(name) and (joint := _JOINT.match(text, end)):
            for span in _values(text, name, start, joint):
                done = span[1]
                yield span


def _end_of(pattern: re.Pattern[str], text: str, start: int, most: int | None = None) -> int:
    found = pattern.match(text, start, start + most if most else len(text))
    return found.end() if found else start


def _values(text: str, name: str, name_start: int, joint: re.Match[str]) -> Iterator[Span]:
    kind, start = joint.lastgroup, joint.end()
    before = text[max(name_start - 80, 0) : name_start]
    flag = name[0] == "-" and name[-1] != "-"
    if name.lower() == "key" and before.lower().endswith(("api ", "secret ", "access ", "license ")):
        name = "api_key" if kind != "space" or looks_random(text[start : start + 16]) else name
    if kind == "item" and not flag and joint[0].startswith(","):
        return
    if kind == "verb" and "-" in name and _WORKLOAD_COMMAND.search(before):
        return
    if kind == "sign" and (items := list(_listed(text, name, start))):
        yield from items
        return
    if level_of(name) is Level.HINT and kind != "element" and not _LONG_VALUE.match(text, start):
        return  # `key=` is in many a log's every line, so it must be quick to dismiss.
    if kind == "element":
        found = _ELEMENT.match(text, start, start + 4096)
        if found and "<" in before and is_credential(name, found[found.lastindex or 0]):
            yield found.span(found.lastindex or 0)
        return
    if kind in ("sign", "pair") and _BLOCK.match(text, start, start + 80):
        if level_of(name) > Level.HINT:
            column = len(before.rpartition("\n")[2]) if kind == "sign" else _column(text, start) - 7
            yield from block_lines(text, _end_of(_BLOCK, text, start), column)
        return
    header = name.lower().endswith(("authorization", "cookie")) and kind in ("sign", "pair")
    assigned = kind in ("sign", "pair") or flag
    opening = _OPENING.match(text, start)
    if opening and not re.search(_Q, joint[0]) and _NOT_OPENING.match(text, opening.end()):
        return
    quote = opening[1] if opening else ""
    start = opening.end() if opening else start + (header and text.startswith("[", start))
    if text.startswith(MASK, start - 1):
        return
    start = _end_of(_SCHEME, text, start, 20) if level_of(name) is Level.TOKEN else start
    end = _value_end(text, start, quote, _LOOK)
    value = text[start:end]
    if not is_credential(name, value) or (not quote and _is_next_argument(value, joint[0])):
        return
    if before.endswith("/") and names_a_secret(f"/{name}", value):
        return
    if not assigned:
        if kind in ("item", "below") and not (looks_typed(value) and (quote or "-" not in joint[0])):
            return
        if not _is_told(
            name, value, kind in ("verb", "below"), bool(quote), bool(_CLAUSE_END.match(text, end))
        ):
            return
    elif not quote and kind == "sign" and _is_prose(name, value, joint[0], before, text[end : end + 40]):
        return
    if end - start > _LOOK - 20:
        end = _value_end(text, start, quote, len(text))
    if not quote and assigned:
        if header and "=" in text[start : start + 60].replace("= ", "").rstrip("="):
            listed = name.lower().endswith("cookie") or "=" in value.rstrip("=") or value[:4] == "AWS4"
            end = max(end, _end_of(_REST_OF_HEADER, text, start)) if listed else end
        elif before.endswith(";"):
            end = max(end, _end_of(_REST_OF_FIELD, text, start))
        elif level_of(name) is Level.PASSWORD and _is_setting_line(text, before, end, kind == "pair"):
            yield start, end
            end = max(end, _end_of(_REST_OF_LINE, text, start, 2 * _LOOK))
    yield start, end


def _listed(text: str, name: str, start: int) -> Iterator[Span]:
    """The items of `passwords: [a, b]`, of the same list as YAML lines, or of `passwords: a, b`."""
    opening = _LIST.match(text, start)
    if not opening and not name.lower().endswith("s"):
        return
    items = []
    position = opening.end() if opening else start
    while item := _ITEM.match(text, position):
        group = 2 if item[1] else 3
        if _SCHEME.match(item[group]):
            return
        if item[group] != MASK:
            if not is_credential(name, item[group]) or not (opening or looks_typed(item[group])):
                break
            items.append(item.span(group))
        if not (following := _NEXT_ITEM.match(text, item.end())):
            break
        position = following.end()
    # One bare value is not a list, and has rules of its own.
    yield from items if opening or len(items) > 1 else ()


def _is_next_argument(value: str, joint: str) -> bool:
    """After a name with no value: `--password --verbose`, `PASSWORD= LEVEL=debug`."""
    if joint == "= ":
        return bool(re.match(r"[\w.]+=[^=]|-", value))
    return not re.search("[=:]", joint) and bool(re.fullmatch(r"--?[A-Za-z][a-z-]*(?:=.*)?|--.*|-", value))


def _column(text: str, position: int) -> int:
    return len(text[max(position - 200, 0) : position].rpartition("\n")[2])


def _is_setting_line(text: str, before: str, end: int, paired: bool) -> bool:
    """In a file, a value runs to the end of its line. In a one-line message, a question may follow it."""
    in_file = "\n" in before or "\n" in text[end : end + _LOOK]
    return in_file and text.startswith(" ", end) and (paired or bool(_LINE_START.search(before)))


def _value_end(text: str, start: int, quote: str, most: int) -> int:
    if quote:
        if len(quote) > 1:
            # JSON inside JSON: a quote within the value has more backslashes than the one that ends it.
            inside = rf"(?:[^\\\n]|(?!{re.escape(quote)})\\++.?)*+"
        else:
            inside = rf"(?:[^\\\r\n{_CLOSING.get(quote, quote)}]|\\.|(?<=\w)''(?=\w))*+"
        return _end_of(re.compile(inside), text, start, most)
    if _NOT_A_STRING.match(text, start):
        return start
    value = text[start : _end_of(_BARE, text, start, most)]
    if not value and text[start - 1 : start] == "=":
        value = text[start : _end_of(_CHINESE_VALUE, text, start, most)]
    kept = value.rstrip(".,;)]}>?")
    # A bracket that the value itself opened is part of it.
    for opener, closer in ("()", "[]", "{}", "<>"):
        if value.startswith(closer, len(kept)) and kept.count(opener) > kept.count(closer):
            kept += closer
    return start + len(kept)


def _is_told(name: str, value: str, by_verb: bool, quoted: bool, ends_clause: bool) -> bool:
    """Whether a sentence gives the value away: `the password is hunter2`, `requirepass hunter2`."""
    level, bare = level_of(name), name.lower()
    if level is Level.HINT and not by_verb and bare in ("key", "keys", "session", "signature"):
        return False
    if level is Level.PASSWORD:
        if quoted or bare == "requirepass":
            return value.lower() not in _STATES
        if by_verb and ends_clause and value.isalpha() and value.islower() and len(value) >= 5:
            return value not in _STATES and not _INFLECTED.fullmatch(value)
        return looks_typed(value)
    if bare == "auth" or (not by_verb and bare in ("secret", "credentials", "authorization")):
        return looks_random(value) and not value.islower()
    if UUID.fullmatch(value) or looks_random(value):
        return True
    if not by_verb and re.fullmatch(r"[a-z0-9]+(?:[.-][a-z0-9]+)+|[a-z]+\d*", value):
        return False
    return looks_typed(value) and len(value) >= (6 if by_verb else 8) and " " not in value


def _is_prose(name: str, value: str, sign: str, before: str, after: str) -> bool:
    """Whether a colon only goes on with a message or an address: `invalid token: expired`, `auth:8080`."""
    if "=" in sign or "%" in sign:
        return False
    level = level_of(name)
    if before.endswith(("/", ":")):
        # The end of a path or of an ARN, unless it is an annotation's key.
        return sign == ":" or before.endswith("checksum/") or not looks_typed(value)
    if sign == ":":
        if value[0] == "?" or re.fullmatch(r"v?\d[\d.]*(?:-\w+)?(?:/.*)?|latest", value):
            return level is not Level.PASSWORD or "-" in name or value[0] == "?"
        return level is not Level.PASSWORD and not looks_typed(value)
    if name == "PASS" or (value.endswith(":") and value[:-1].isalpha()):
        return True
    if not _PLAIN_WORD.fullmatch(value):
        return False
    word, goes_on = value.lower().rstrip(":"), bool(_MORE_WORDS.match(after))
    if _LINE_START.search(before) and not goes_on:
        return word in _STATES and word not in ("secret", "default")
    if level is Level.PASSWORD and _LINE_START.search(before):
        # A passphrase has several words too, but few of those that messages are made of.
        return sum(w.strip(".:") in _STATES for w in (word, *after.partition("\n")[0].split())) >= 2
    if word in _STATES or value.endswith(":"):
        return True
    if level is Level.PASSWORD:
        complains = bool(_COMPLAINT.search(before.rpartition("\n")[2]))
        return (complains and (goes_on or word.endswith("ing"))) or after.startswith(" not ")
    return goes_on or (len(value) < 16 and name.isalpha() and name.islower())


def block_lines(text: str, start: int, column: int) -> Iterator[Span]:
    """The lines from here on that are indented beyond a column, as in a YAML block."""
    while start < len(text) and (line := _INDENTED.match(text, start)):
        if line[2] and len(line[1]) <= column:
            return
        if not is_placeholder(line[2]):
            yield line.span(2)
        start = line.end()
