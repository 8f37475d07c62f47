"""Which settings bear on an error that names none: a timeout on `*_TIMEOUT`, a 429 on `RATE_LIMIT`."""

import re

# What an error says, and the names of the settings that can produce it.
_TOPICS = [
    (re.compile(error, re.IGNORECASE), re.compile(names, re.IGNORECASE))
    for error, names in (
        (r"timed? ?out|deadline|\b504\b|超时", r"timeout|deadline"),
        (
            r"too many (?:clients|conn|open)|pool|connection slots|max\w*.(?:number of )?(?:conn|clients|children)"
            r"|queue (?:is )?full|exhausted|连接[数池]",
            r"pool|connections|conns?\b|workers|threads|concurren|clients|children|nofile",
        ),
        (
            r"out ?of ?memory|heap|\boom|allocate|MemoryError|内存",
            r"java\w*opt|jvm|node_options|xmx|heap|mem",
        ),
        (r"\btls|\bssl|x509|certificate|handshake|证书", r"tls|ssl|cert|(?<![a-z])ca(?![a-z])|trust"),
        (
            r"authenticat|unauthori[sz]|authorization|\b40[13]\b|access denied|credential|token|signature"
            r"|\bjwt|WRONGPASS|NOAUTH|认证|鉴权|签名",
            r"token|secret|passw|user|key\b|auth|issuer|audience|credential",
        ),
        (r"proxy|squid|tunnel|\b40[37]\b|\b50[23]\b|timed? ?out|refused", r"^(?:https?|no|all)_proxy$"),
        (r"\b429\b|rate.?limit|throttl|too many requests|限流", r"rate|qps|rps|concurren|burst|interval"),
        (r"\b413\b|too (?:large|long|big)|exceeds|larger than|过大", r"size|max|limit|length|bytes"),
        (
            r"already ?(?:exist|regist|in use|taken)|duplicate|conflict|exists ?exception|重复|冲突",
            r"(?<![a-z])id$",
        ),
        (
            r"time ?zone|clock|skew|not (?:yet valid|valid yet)|expired|时区|过期",
            r"^tz$|zone|ttl|expir|skew|leeway",
        ),
        (r"codec|encod|unicode|locale|charset|乱码", r"^lang|^lc_|encoding|charset"),
        (r"\bcors\b|origin|host header|DisallowedHost|跨域", r"origin|allowed|cors"),
        (r"redirect|重定向", r"https|ssl|forwarded|scheme|base.?url|redirect"),
        (r"no space|disk (?:is )?full|空间不足", r"retention|rotat|size|level"),
        (r"read.?only|只读", r"read.?only|host|url|dsn"),
        (
            r"not ?found|not exist|no such|\b404\b|unknown|不存在|找不到",
            r"path|prefix|version|bucket|topic|queue|database|db.?name|schema|region|dir\b|dir_|index",
        ),
    )
]
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}|[\u4e00-\u9fff]{2}")
_DECORATION = re.compile(r"\[[\w.:#$/ +-]*\]|\([\w.:$ ]*\)|\b(?:[a-z]+\.){2,}\w+")
# With these alone, a line says that something failed, and not what or why.
_EMPTY_WORDS = """
the and for with was were has have been from due during while after not could cannot unable see above below
error errors err fatal fail failed failure exception unhandled uncaught unexpected unexpectedly occurred
thrown caught critical emerg warn warning info level msg time reason code status non zero exit exited
exiting exits abort aborted aborting shutting shutdown down terminated terminating stopping giving gave
attempts retries start starting startup boot run running init initialization worker master main process pid
thread application app server service container command job task request internal
"""
_EMPTY = frozenset(_EMPTY_WORDS.split())


def bearing_on(text: str) -> list[re.Pattern[str]]:
    """Patterns for the names of the settings that bear on this text."""
    return [names for error, names in _TOPICS if error.search(text)]


def subjects(text: str) -> set[str]:
    """The words that tell what a text is about, cut short so that inflections agree."""
    words = (word.lower() for word in _WORD.findall(text[:2000]))
    return {word.removesuffix("s")[:6] for word in words if word not in _EMPTY}


def is_vague(line: str) -> bool:
    return not subjects(_DECORATION.sub(" ", line))
