"""How bad a line is: by the level that its logger gave it, or else by its words."""

import re

from agent.cluster.logs.digest import Severity

_NAMES: dict[Severity, str] = {
    "fatal": "fatal panic dpanic critical crit emerg emergency alert ftl f 60 致命 严重",
    "error": "error err erro eror severe fail e 50 错误",
    "warning": "warning warn wrn w 40 警告",
    "info": "info information inf notice note debug dbug dbg trace trce log fine i d 30 20 10 信息 调试",
}
LEVELS = {name: severity for severity, names in _NAMES.items() for name in names.split()}
_WORDS = "|".join(name for name in LEVELS if len(name) > 2)
_LABEL = re.compile(
    r"^([IWEF])\d{4} \d\d:"
    r"|(?<![\w.-])(?:level|lvl|severity)=\"?(\w+)"
    rf"|(?<![\w=./-])({_WORDS.upper()})(?![\w=/-]|\.\w)"
    rf"|[\[<|\t【](?:\w*:)?[ ]?((?i:{_WORDS})|[IWEFD]|致命|严重|错误|警告|信息|调试)[ ]*[\]>|\t】]"
    rf"|^[\d\s:.,/TZ+\[\]-]*+((?i:{_WORDS}))(?::|(?<=\d[ Z]....)[ ]|(?<=\d[ Z].....)[ ])"
)
_LABEL_WITHIN = 120
_FATAL = re.compile(
    r"\b(?:fatal|panic(?:ked)?|segmentation fault|segfault|sigsegv|core dumped|out of memory|outofmemoryerror"
    r"|unhandled (?:exception|rejection)|uncaught|failed to start)\b(?![=_])|^killed$"
    r"|致命|崩溃|内存溢出|启动失败"
)
# These mean trouble even in a line that is labelled INFO.
_SURE = (
    r"denied|refused|unreachable|timed out|deadline exceeded|no such \w+|no space left|no route to host"
    r"|failed|unable to|cannot|can't|could ?n[o']t|already in use|read-only file system|too many \w+"
    r"|reset by peer|broken pipe|not permitted|i/o timeout"
)
_TROUBLE = re.compile(rf"\b(?:{_SURE})\b(?![_/-])|失败|拒绝|无法|异常")
_ERROR = re.compile(
    rf"(?<![\w/.-])(?:{_SURE}|errors?|err|exceptions?|failures?|fails?|failing|not found"
    r"|invalid|illegal|missing"
    r"|forbidden|unauthori[sz]ed|unavailable|unsupported|unrecogni[sz]ed"
    r"|unexpected(?:ly)?|malformed|corrupt(?:ed)?"
    r"|abort(?:ed|ing)|deadlock|exhausted|exceeded|rejected|mismatch|does ?n[o']t exist|is required|must be"
    r"|(?:is|was|are|parameter) not (?:set|defined|valid|allowed|supported)"
    r"|but not defined|authentication required|(?:has|licen[sc]e|certificate) expired"
    r"|unbound variable|giving up"
    r"|unknown (?:flag|option|command|host|field|directive|database|authority)|bad (?:address|gateway)"
    r"|e(?:conn\w+|noent|acces|addrinuse|notfound|timedout|perm)|fehler|erreur|fehlgeschlagen)(?![\w/-]|\.\w)"
    r"|\w(?:error|exception)(?::|$)|timeout (?:while|waiting|after|expired|connecting)"
    r"|(?:connect\w*|read|request) timeout$"
    r"|错误|失败|异常|无法|拒绝|超时(?!时间)|不存在|找不到|未找到|缺少|无效|不足|錯誤|失敗|エラー|오류|실패|ошибка"
)
_WARNING = re.compile(r"\bwarn(?:ing)?\b|\wwarning:|deprecat|retrying|警告|重试")
_COUNTED = (
    r"(?:err(?:or)?s?|fail(?:ed|ures?)?|exceptions?|warn(?:ing)?s?|rejected|invalid|missing|denied|fatal)"
)
_HARMLESS = re.compile(
    rf"""{_COUNTED}\\?"?[ ]?[=:][ ]?(?:0(?![\w.])|null|<?nil|none|false|""|\[\]|\{{\}})"""
    rf"|\b(?:0|no|zero|without|ignore|on) (?:\w+ )?{_COUNTED}|level\W{{1,3}}\w+"
    r"|(?:错误|失败|异常|超时)数?[ :：=]{0,2}0(?![\d.])|(?:(?<!\d)0 ?[个条次]?|无|没有)(?:错误|失败|异常)"
)
_STATUS = re.compile(
    r"""(?:HTTP/[\d.]+\\?"? (?:- )?|(?<![?&])(?i:status|status_?code|code)"?[=:] ?"?|\| """
    r"""|(?:GET|POST|PUT|PATCH|DELETE) /\S* (?:Sent |-> |responded )?|Completed (?=\d{3} [A-Z][a-z]+ .{0,30}\bin \d))"""
    r"([45])\d\d(?![\w.])"
)


def label_of(line: str) -> Severity | None:
    """The level that the logger wrote near the start of the line."""
    found = _LABEL.search(line, 0, _LABEL_WITHIN)
    return LEVELS.get(found[found.lastindex or 0].lower()) if found else None


def status_class(line: str) -> str:
    """`4` or `5` for a request that failed, so that it is not folded with those that worked."""
    found = _STATUS.search(line)
    return found[1] if found else ""


def severity_of(line: str, label: Severity | None, status: str) -> Severity:
    if label and label != "info":
        return label
    lowered = line.lower()
    if not label and _says(_FATAL, lowered):
        return "fatal"
    if status == "5":
        return "warning" if label else "error"
    if label:
        return "warning" if _says(_TROUBLE, lowered) else "info"
    if status != "4" and _says(_ERROR, lowered):
        return "error"
    return "warning" if _says(_WARNING, lowered) else "info"


def _says(words: re.Pattern[str], lowered: str) -> bool:
    return bool(words.search(lowered) and words.search(_HARMLESS.sub(" ", lowered)))
