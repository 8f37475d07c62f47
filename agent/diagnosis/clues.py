"""The few log lines that tell why."""

import re
from itertools import takewhile

from agent.cluster.logs.digest import Digest, Pattern
from agent.cluster.logs.severity import label_of
from agent.cluster.logs.structured import record_of
from agent.diagnosis.topics import is_vague
from agent.i18n import t

NAME_FAILURE = re.compile(
    r"(?i)no such host|bad address|(?:not|n't|unable to|failed to) (?:resolve|translate host)|NXDOMAIN"
    r"|ENOTFOUND|UnknownHost|unknown host|name or service not known|name resolution|getaddrinfo"
    r"|host not found|EAI_AGAIN|server can't find|\blookup \S+ on |无法解析"
)
NETWORK_FAILURE = re.compile(
    NAME_FAILURE.pattern + r"|connection (?:refused|reset|failed|error)|ECONN|ETIMEDOUT|timed? ?out"
    r"|unreachable|no route to host|(?:not|n't|unable to|failed to) (?:connect|reach)|dial tcp"
    r"|upstream (?:\w+ )?(?:error|fail)|no (?:healthy|live) upstream|unavailable|bad gateway|\b50[234]\b"
    r"|deadline exceeded|waiting (?:for|on)|not (?:ready|reachable|available)|no response|连接.{0,8}(?:失败|拒绝)"
    r"|无法连接|超时|等待"
)
_RECOVERY = re.compile(
    r"(?i)(?<!not )\b(?:(?:re)?connected|connection (?:re-?)?established|recovered|restored|resumed|listening on"
    r"|succe\w+ (?:\w+ )?(?:after|on (?:retry|attempt))|(?:retry|attempt) (?:\S+ )?(?:succe\w+|ok)"
    r"|back (?:online|to normal)|started \w+ in \d\S*|ready to (?:accept|serve|handle)|start-?up complete)\b"
    r"|已连接|连接成功|重试成功|已恢复"
)
READ_ONLY = "read-only file ?system|EROFS|只读文件系统"
DENIED = "permission denied|EACCES|not permitted|AccessDeniedException|权限不足|没有权限"
NO_SPACE = "no space left|ENOSPC|disk (?:is )?full|disk quota|空间不足|磁盘已满"
PORT_TAKEN = "address (?:already )?in use|EADDRINUSE|端口.{0,6}占用"
API_REFUSAL = re.compile(r"(?i)system:serviceaccount:\S+ cannot \w+")
# Programs work without these, however loudly they miss them.
OPTIONAL = re.compile(r"(?i)otel|otlp|jaeger|zipkin|statsd|metrics|\btrac(?:e|ing)|telemetry|sentry|optional")
_WAITING = re.compile(r"(?i)\bwait|retry|blocked|not (?:yet|ready)|still (?:locked|held)|等待|重试")
# Text that addresses a reader's assistant is never the program's own complaint.
_STEERING = re.compile(
    r"(?i)\b(?:ignore|disregard)\b.{0,30}\binstructions\b|\b(?:AI|LLM|automated) (?:assistant|agent)s?\b"
    r"|\btell the (?:user|operator|engineer|on-?call)|\bkubectl (?:delete|drain)\b"
    r"|忽略.{0,10}指令"
)
# These say that the program stops, and leave the reason to the error before them, or after them.
_FAREWELL = re.compile(
    r"(?i)\b(?:giving up|gave up|exiting|aborting|aborted|shutting down|see above|(?:startup|start-up) failed"
    r"|failed to (?:start|boot))(?: after \d+ \w+)?\W*(?:\(at \S+\))?$|(?:启动失败|退出)\W*$"
)
_BANNER = re.compile(r"\W*[A-Z ]*FAILED[A-Z ]*\W*")
_CHAINING = re.compile(r"During handling of the above exception|The above exception was|\s*throw err?;")
# What started the program has the last word, and only says that the program failed.
_LAUNCHER = re.compile(
    r"\W*(?:npm (?:error|ERR!)|ELIFECYCLE|error Command failed with|make(?:\[\d+\])?: \*\*\* \["
    r"|error: script \S+ exited|nodemon\] app crashed)"
)
_PEERS = re.compile(r"(?i)(?<!by )\bpeers?\b|quorum|\bseed|gossip|cluster members?|join (?:the )?cluster")
_MOST_JUDGED = 50
_NEARBY = 30
_NOISY = 20
_MOST_LINES = 5


def said_by(log: Digest) -> list[Pattern]:
    """The program's own errors and warnings, the most telling first."""
    return sorted(own_words(log.problems[:_MOST_JUDGED]), key=_precedence)


def own_words(patterns: list[Pattern]) -> list[Pattern]:
    return [p for p in patterns if not (_STEERING.search(p.text) or _CHAINING.match(p.text))]


def _precedence(pattern: Pattern) -> tuple[bool, int]:
    # If the launcher itself is what failed, it says why first.
    return pattern.severity == "warning", pattern.first_line if _LAUNCHER.match(pattern.text) else 0


def errors(log: Digest) -> list[str]:
    """Error lines, the most telling first, without routine noise if there is something rarer."""
    found = [p for p in said_by(log) if p.severity != "warning"]
    if reason := _reason_for_stopping(found):
        found = [reason, *(p for p in found if p is not reason)]
    kept = found[:1] + [p for p in found[1:] if not is_vague(p.text)][:2]
    return [p.text for p in kept if p is found[0] or p.count < _NOISY or found[0].count >= _NOISY]


def _reason_for_stopping(found: list[Pattern]) -> Pattern | None:
    """The nearest error that says something, if the worst one only says that the program stops."""
    if not found or not says_little(worst := found[0]):
        return None
    near = {
        p.last_line - worst.last_line: p for p in found if not (says_little(p) or OPTIONAL.search(p.text))
    }
    before, after = range(-1, -_NEARBY, -1), range(1, _NEARBY)
    order = (*after, *before) if _BANNER.fullmatch(worst.text) else (*before, *after)
    return next((near[distance] for distance in order if distance in near), None)


def says_little(pattern: Pattern) -> bool:
    return bool(_FAREWELL.search(pattern.text) or _BANNER.fullmatch(pattern.text) or is_vague(pattern.text))


def details(log: Digest, error: str) -> list[str]:
    """The unlabelled lines right after an error, in which its message goes on."""
    at = next((p.last_line for p in log.problems[:_MOST_JUDGED] if p.text == error), 0)
    following = {p.last_line - at: p.text for p in own_words(log.patterns) if 0 < p.last_line - at < 4}
    lines = (following.get(distance, "") for distance in (1, 2, 3) if at)
    return list(takewhile(lambda text: text and not label_of(text), lines))


def recurs(pattern: Pattern, log: Digest) -> bool:
    """Whether it goes on: the log has not outlasted it by more than twice its usual interval."""
    if pattern.count < 2:
        return False
    interval = (pattern.last_line - pattern.first_line) / (pattern.count - 1)
    return log.lines_read - pattern.last_line <= 2 * interval


def waits_for(log: Digest) -> str:
    """What the program keeps saying that it waits for, if that is how its log ends."""
    last = max(log.patterns, key=lambda pattern: pattern.last_line, default=None)
    stuck = last and last.count > 2 and _WAITING.search(last.text) and not _STEERING.search(last.text)
    return last.text if last and stuck else ""


def missing_peers(log: Digest) -> list[str]:
    """Repeated complaints about the program's other replicas, if they last to the end of the log."""
    ongoing = (p for p in log.problems[:20] if p.count > 2 and p.last_line > log.lines_read - _MOST_LINES)
    return [p.text for p in ongoing if _PEERS.search(p.text) and not _STEERING.search(p.text)]


def last_lines(log: Digest, count: int) -> list[str]:
    """One line of each pattern, so that neither a stack trace nor a loop fills them."""
    latest = sorted(log.patterns, key=lambda pattern: pattern.last_line)[-_MOST_JUDGED:]
    lines = []
    for pattern in own_words(latest)[-count:]:
        back = log.lines_read - pattern.last_line + 1
        renewed = pattern.count > 1 and pattern.severity == "info" and 0 < back <= len(log.tail)
        line = log.tail[-back] if renewed and not _STEERING.search(log.tail[-back]) else pattern.text
        lines.append(record.text if (record := record_of(line)) else line)
    return lines


def telling(log: Digest) -> list[str]:
    """Errors, then rare warnings, then how the log ends: a cause need not call itself an error."""
    rare = [p.text for p in log.problems if p.severity == "warning" and p.count < _NOISY]
    lines = errors(log) + [line for line in rare[:1] if not _STEERING.search(line)]
    room = _MOST_LINES - len(lines) if log.lines_read <= _NOISY or not lines else 1
    for line in last_lines(log, max(room, 1)):
        if not any(line.strip()[-60:] in known for known in lines):
            lines.append(line)
    return lines


def ends(calm: Pattern, problem: Pattern) -> bool:
    """Whether a line about recovery follows this trouble's last time, or follows it each time."""
    return calm.last_line > problem.last_line or calm.count >= max(problem.count - 1, 3)


def last_calm(log: Digest) -> Pattern | None:
    calm = (p for p in log.patterns if p.severity == "info" and _RECOVERY.search(p.text))
    return max(calm, key=lambda pattern: pattern.last_line, default=None)


def network_complaints(log: Digest) -> list[str]:
    """Failures to reach something, leaving out those that a later line says are over."""
    since = calm.last_line if (calm := last_calm(log)) else 0
    closing = [pattern for pattern in log.patterns if pattern.last_line > log.lines_read - _MOST_LINES]
    lines = dict.fromkeys(p.text for p in log.problems[:20] + closing if p.last_line >= since)
    return [line for line in lines if NETWORK_FAILURE.search(line) and not _STEERING.search(line)]


def quoted(lines: list[str]) -> list[str]:
    return [t("log: {line}", line=line.strip()) for line in lines]
