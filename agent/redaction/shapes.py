"""Finds credentials by their own shape: vendors' tokens, URLs, command lines and private keys.

A rule runs only on text that holds one of its hints. Each pattern starts at a fixed word or a word
boundary and has bounded or possessive repeats, so that none can backtrack far.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from agent.redaction.judging import MASK, is_credential, is_placeholder, looks_random, looks_typed
from agent.redaction.named import Span, block_lines


@dataclass(frozen=True)
class Rule:
    hints: tuple[str, ...]
    """In lower case."""
    find: Callable[[str], Iterator[Span]]


def _rule(hints: str, pattern: str, accept: Callable[[str], bool] = lambda _: True) -> Rule:
    """The credential is the pattern's last group that matched, or else the whole match."""

    def find(text: str) -> Iterator[Span]:
        for found in re.finditer(pattern, text, re.ASCII):
            group = found.lastindex or 0
            if not is_placeholder(found[group]) and accept(found[group]):
                yield found.span(group)

    return Rule(tuple(hints.split("|")), find)


def _token(prefixes: str, rest: str, accept: Callable[[str], bool] = lambda _: True) -> Rule:
    # The prefix comes before the look at what precedes it, because a search for a literal is far quicker.
    starts = "|".join(rf"{p}(?<![A-Za-z0-9]{p})" for p in map(re.escape, prefixes.split("|")))
    return _rule(prefixes.lower(), f"(?:{starts}){rest}", accept)


def _not_a_name(value: str) -> bool:
    return not value.islower() or looks_random(value) or bool(re.search(r"[a-z0-9]{20}", value))


_ARMOUR = re.compile(r"-----(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_RUN = re.compile(r"(?<![A-Za-z0-9+/])(?:[A-Za-z0-9+/]{32,}+=*|[A-Za-z0-9+/]++=++(?![\w\"'\[]\w))")
_KEY_LINE = re.compile(r"[ \t>]*([A-Za-z0-9+/=]+)[ \t\r]*")
_LAST_RUN = re.compile(r"(?<![A-Za-z0-9+/=])([A-Za-z0-9+/=]++)\W{0,4}$")
_LINE = re.compile(r"^.*$", re.MULTILINE)
_STRAY_LINES = 4


def _private_keys(text: str) -> Iterator[Span]:
    """Line by line, since a log may put a prefix on each line, or other lines between them."""
    marks = list(_ARMOUR.finditer(text))
    for index, mark in enumerate(marks):
        if mark[1] == "BEGIN":
            following = marks[index + 1] if index + 1 < len(marks) else None
            end = following.start() if following else len(text)
            yield from _key_body(text, mark.end(), end, closed=bool(following and following[1] == "END"))
        elif index == 0:
            # The start was cut off, as in the tail of a log.
            for line in reversed(list(_LINE.finditer(text, max(mark.start() - 16384, 0), mark.start()))[:-1]):
                if not (whole := _KEY_LINE.fullmatch(text, *line.span())):
                    break
                yield whole.span(1)


def _key_body(text: str, start: int, end: int, closed: bool) -> Iterator[Span]:
    lines = text[start:end].split("\n")
    if closed and len(lines) == 1:
        if re.search(r"[A-Za-z0-9+/]{8}", lines[0]) and not is_placeholder(lines[0]):
            yield start, end
        return
    strays = 0
    for index, line in enumerate(lines):
        stop = start + len(line)
        if whole := _KEY_LINE.fullmatch(text, start, stop):
            spans = [whole.span(1)]
        else:
            spans = [run.span() for run in _KEY_RUN.finditer(text, start, stop)]
        if closed and not spans and 0 < index == len(lines) - 2 and MASK not in line:
            spans = [run.span(1) for run in _LAST_RUN.finditer(text, start, stop)]
        strays = 0 if spans or MASK in line else strays + 1
        if strays > _STRAY_LINES:
            return
        yield from spans
        start = stop + 1


_SECRET_KIND = re.compile(r"""kind\\?["']?: ?\\?["']?Secret\b""")
_YAML_DATA = re.compile(r"^([ ]{0,40})(?:data|stringData):[ ]*\r?\n", re.MULTILINE)
_INLINE_DATA = re.compile(r"""\b(?:data|stringData)\\?["']?: ?\{([^{}]*+)""")
_YAML_ENTRY = re.compile(r"""[\w.-]+:(?:[ ]+["']?|$)""")
_INLINE_ENTRY = re.compile(r""": ?(?:\\?"([^"\\]++)|'([^']++)|([^\s,"'\\]++))""")


def _secret_manifests(text: str) -> Iterator[Span]:
    """Every value of a pasted Secret, whatever its key is called."""
    offset = 0
    for document in text.split("\n---"):
        if _SECRET_KIND.search(document):
            spans = _secret_values(document)
            yield from ((offset + a, offset + b) for a, b in spans if not is_placeholder(document[a:b]))
        offset += len(document) + len("\n---")


def _secret_values(document: str) -> Iterator[Span]:
    done = 0
    while block := _YAML_DATA.search(document, done):
        done = block.end()
        for start, done in block_lines(document, block.end(), len(block[1])):
            entry = _YAML_ENTRY.match(document, start, done)
            yield entry.end() if entry else start, start + len(document[start:done].rstrip("\"' "))
    for block in _INLINE_DATA.finditer(document):
        for entry in _INLINE_ENTRY.finditer(document, *block.span(1)):
            yield entry.span(entry.lastindex or 0)


_VALUE_THEN_NAME = re.compile(
    r"""value["']?: ?(?:"([^"\n]{1,500}+)"|'([^'\n]{1,500}+)'|([^\s,"']{1,500}+))[,\s]{1,80}+"""
    r"""["']?name["']?: ?["']?([\w.-]{1,100})"""
)


def _values_before_names(text: str) -> Iterator[Span]:
    for found in _VALUE_THEN_NAME.finditer(text):
        group = next(group for group in (1, 2, 3) if found[group])
        if is_credential(found[4], found[group]):
            yield found.span(group)


_ARGUMENT = r"""(?:"([^"\n]{1,200})"|'([^'\n]{1,200})'|([^\s"'\\-][^\s"'\\]{0,200}))"""
_WORDS_BETWEEN = r"(?:[ ]++[^\s|;&]{1,200}+){0,12}?[ ]++"
_USER = r"""[^\s:/?#"'<>\[\]]{0,128}+"""
_PASSWORD = r"""[^\s@"<>]{1,2048}+(?:@(?:[^\s@/?,"'<>]{0,64}+|\w{0,64}+/[^\s@/?=,"'<>]{1,64}+)(?=@)){0,4}"""

RULES = (
    _token("AKIA|ASIA", r"[A-Z0-9]{16}\b"),
    _token("LTAI|AKID", r"[A-Za-z0-9]{12,40}\b"),
    _token("ghp_|gho_|ghu_|ghs_|ghr_|github_pat_", r"\w{20,}"),
    _token("glpat-|glrt-|gldt-|glptt-|glsa_|glc_|dckr_pat_|pypi-AgE|GOCSPX-|ATATT|NRAK-", r"[\w=-]{16,}"),
    _token("xoxb-|xoxp-|xoxa-|xoxr-|xoxs-|xoxe-|xoxc-|xapp-", r"\d[A-Za-z0-9-]{8,}"),
    _token("sk-|tvly-", r"[\w-]{20,}", _not_a_name),
    _token("sk_live_|sk_test_|rk_live_|rk_test_|whsec_|lsv2_|dop_v1_|shpat_|sntrys_", r"\w{16,}"),
    _token("npm_|hf_|gsk_", r"[A-Za-z0-9]{30,}"),
    _token("AIza", r"[\w-]{30,}"),
    _token("ya29.|hvs.|hvb.", r"[\w-]{20,}"),
    _token("SG.", r"[\w-]{16,32}+\.[\w-]{16,}"),
    _token("AGE-SECRET-KEY-", r"[A-Z0-9]{20,}"),
    _rule("eyj", r"eyJ(?<![\w-]eyJ)[\w-]{8,}+\.[\w-]{4,}+(?:\.[\w-]++){0,3}"),
    _rule(
        "$2a$|$2b$|$2y$|$apr1$|$argon2|$6$",
        r"\$(?:2[aby]|apr1|argon2\w{1,2}|6)\$[\w./$=,+]{20,}",
    ),
    # A private key's first line in base64, as in a kubeconfig.
    _rule(
        "ls0tls1crudjti",
        r"LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJ|FQyBQUklW|PUEVOU1NI|FTkNSWVBU)[A-Za-z0-9+/=]+",
    ),
    _rule("bearer ", r"(?:Bearer|bearer|BEARER) +([\w.~+/=-]{7,}[\w=])", looks_typed),
    _rule("basic ", r"Basic ([A-Za-z0-9+/]{12,}={0,2})", lambda v: v.endswith("=") or looks_random(v)),
    _rule("@", rf":(?://|\\/\\/){_USER}:(?!\d{{1,5}}[/?,\\])({_PASSWORD})@(?!sha\d+:)"),
    _rule("@", r"://([\w.~%-]{12,256}+)(?::|:x-oauth-basic)?@", looks_random),
    _rule("%40", r"%3[Aa]%2[Ff]%2[Ff][\w.-]{0,64}+%3[Aa]([\w.%~-]{1,200}?)%40"),
    # A DSN with no scheme: user:password@tcp(db:3306)/shop.
    _rule(
        "@",
        r""":(?<=\w:)(?<!thin:)(?!//)([^\s@:"'<>]{1,128}+(?:@[^\s@/:"'<>]{0,64}+(?=@)){0,4})(?<!:git)"""
        r"@(?!sha\d+:)(?:(?:tcp|unix)?\(|[\w.-]{1,253}+(?::\d{2,5}\b|/\w))",
        lambda value: not re.match(r"\d{1,5}/|\d\d$", value),
    ),
    _rule("jdbc:oracle|sqlplus ", r"""(?:jdbc:oracle:\w{3,4}:|sqlplus )\w{1,64}/([^\s@]{1,128})@"""),
    _rule("hooks.slack.com", r"hooks\.slack\.com\\?/(?:services|workflows|triggers)\\?/([\w/\\-]{11,}\w)"),
    _rule("/hook/", r"/open-apis/bot/(?:v2/)?hook/([\w-]{8,})"),
    _rule("/webhook", r"(?:/api/webhooks/\d{1,30}|\.office\.com/webhook(?:b2)?)/([\w@/-]{16,})"),
    _rule("/webhook/send", r"/webhook/send\?key=([\w-]{8,})"),
    _rule("/hooks/", r"/hooks/([A-Za-z0-9]{20,})", looks_random),
    _rule("/bot", r"/bot(\d{6,12}:[\w-]{30,})"),
    _rule("sig=|signature=", r"(?:[?&;]|\\u0026)(?:[\w-]{0,12}[Ss]ignature|sig)=([\w%+/=.~-]{8,})"),
    _rule("code=", r"[?&]code=([\w%+/=.~-]{20,})", looks_random),
    _rule("mysql|mariadb", rf"(?:mysql|mariadb)[a-z-]{{0,8}}{_WORDS_BETWEEN}-p{_ARGUMENT}"),
    _rule("redis-cli|valkey-cli", rf"(?:redis|valkey)-cli{_WORDS_BETWEEN}-a[ ]{_ARGUMENT}"),
    _rule(
        "sshpass|docker login|podman login|registry login|mongo",
        rf"(?:sshpass(?=[ ]-p)|(?:docker|podman|registry) login"
        r"|mongo(?:sh|dump|restore)(?=[ ])|mongo(?=[ ]-[-uh]))"
        rf"{_WORDS_BETWEEN}-p[ ]?{_ARGUMENT}",
        lambda value: not re.fullmatch(r"\d+:\d+", value),
    ),
    _rule("curl", rf"""curl{_WORDS_BETWEEN}(?:-u[ ]?|--user[ =])["']?[^\s:]{{0,128}}+:([^\s"']{{1,200}})"""),
    # Unless it is a user and a group, as in `--user 1000:1000` or `--user app:app`.
    _rule(
        "-user", r"""--(?:proxy-)?user[ =]["']?(?P<u>[\w.@-]{1,128}+):(?!\d+\b|(?P=u)\b)([^\s"']{1,200})"""
    ),
    _rule("rabbitmqctl", rf"rabbitmqctl (?:add_user|change_password) \S{{1,128}}+ {_ARGUMENT}"),
    _rule("identified ", rf"(?i)identified (?:with \w{{1,40}} )?by (?=['\"]){_ARGUMENT}"),
    _rule("sk=|sk:", r"(?:sk|SK)(?<![A-Za-z]..)[=:] ?([\w+/=-]{12,})", looks_random),
    _rule(
        "creds|credentials|login",
        r"(?:creds|credentials|login)(?: are| is|:) [\w.@-]{1,64}+ ?[/:] ?([^\s/\"',]{1,200}+)(?!/)",
        lambda value: looks_typed(value) and not re.fullmatch(r"[a-z0-9]+(?:[.:-][a-z0-9]*)+", value),
    ),
    Rule(("value:", 'value":', "value':"), _values_before_names),
    Rule(("private key",), _private_keys),
    Rule(("kind: secret", '"secret"', '"secret\\"', "'secret'"), _secret_manifests),
)
