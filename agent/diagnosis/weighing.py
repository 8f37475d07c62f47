"""How much an error in a working program's log matters.

Every busy program logs errors. One is a fault when it goes on, is a real part of what the program does, and
is not a caller's doing. The rest are notes, or leads if the person reports that something does not work.
"""

import re
from enum import IntEnum

from agent.cluster.logs.digest import Digest, Pattern
from agent.cluster.logs.severity import status_class
from agent.diagnosis import clues
from agent.diagnosis.concern import Concern, Effect
from agent.diagnosis.topics import subjects

_LEAST_SHARE = 0.05
_BY_A_CALLER = re.compile(
    r"(?i)handshake error from|client (?:certificate|(?:\w+ )?(?:closed|disconnect|abort|sent|went|cancel|timed))"
    r"|ClientAbort|broken pipe|EPIPE|reset by peer|cancell?(?:ed|ation)|\b499\b|validation|declined|bad request"
    r"|(?:invalid|malformed|wrong|incorrect).(?:\w+ )?(?:credentials|password|input|request|payload|user)"
    r"|\(2: No such file.*(?:client|request):|favicon|robots\.txt|RoutingError|No route matches"
    r"|参数(?:错误|校验)|密码错误|余额不足"
)
_STATUS = re.compile(r"(?<!\d)4\d\d(?!\d)")
_OUTBOUND = re.compile(r"(?i)https?://|upstream|returned|responded|\bcalling\b")
_HARMLESS = re.compile(
    r"(?i)deprecat|acquire (?:\w+ )?lease|held by .*not yet expired|\bignor(?:ed|ing)\b|non-?fatal|harmless|弃用"
    r"""|continuing without|role "root" does not exist"""
)
_OF_THE_SYSTEM = re.compile(
    clues.NETWORK_FAILURE.pattern + r"|x509|certificate|PKIX|too many|exhausted|no space|permission denied"
    r"|read-?only|out of memory|deadlock|authentication failed|WRONGPASS|NOAUTH|InvalidAccessKey|forbidden"
    r"|does not exist|证书|权限|耗尽|(?-i:[a-z](?:Error|Exception)\b)"
)

# The program's own tally, which outweighs a single line.
_ALL_WELL = re.compile(r"(?i)(?:failed|failures|errors|5xx|dropped)\W{1,2}0\b|\b0 (?:failed|failures|errors)")
# Said once, at the start, and true for as long as the program runs.
_FALLS_BACK = re.compile(
    r"(?i)default|fall(?:s|ing)? ?back|disabled|skipping|not (?:set|found|configured)|no such|generat|默认|未配置|跳过"
)


class Weight(IntEnum):
    FAULT = 0
    LEAD = 1
    DOUBT = 2
    """A fault only if the pod's spec explains it."""
    NOTE = 3


def weightiest(log: Digest, concern: Concern) -> tuple[Pattern, Weight] | None:
    """None if there is nothing worth a mention."""
    if not (problems := clues.said_by(log)):
        return None
    calm, ordinary = clues.last_calm(log), [pattern for pattern in log.patterns if pattern.severity == "info"]
    reported = concern.reports(Effect.FAILURE) and not any(concern.quotes(p.text) for p in problems)
    complaint = concern.text if reported else ""

    def weigh(problem: Pattern) -> Weight:
        settled = _HARMLESS.search(problem.text) or (calm and clues.ends(calm, problem))
        return Weight.NOTE if settled else _weight(problem, log, ordinary, complaint)

    problem = min(
        problems,
        key=lambda p: (weigh(p), clues.says_little(p), not _of_the_system(p), not clues.recurs(p, log)),
    )
    weight = weigh(problem)
    trivial = weight == Weight.NOTE and problems[0].severity == "warning" and problem.count < 3
    return None if trivial else (problem, weight)


def _weight(problem: Pattern, log: Digest, ordinary: list[Pattern], complaint: str) -> Weight:
    later = [pattern for pattern in ordinary if pattern.last_line > problem.first_line]
    recurs = clues.recurs(problem, log)
    if by_a_caller(problem) or is_optional(problem):
        shared = subjects(problem.text) & subjects(complaint)
        same_status = any(status in problem.text for status in _STATUS.findall(complaint))
        relevant = shared or same_status or (by_a_caller(problem) and not later)
        return Weight.LEAD if complaint and recurs and relevant else Weight.NOTE
    share = problem.count / (problem.count + sum(pattern.count for pattern in later))
    denied = any(_ALL_WELL.search(pattern.text) for pattern in later[-5:])
    if recurs and _of_the_system(problem) and share >= _LEAST_SHARE and not denied:
        return Weight.FAULT
    if not later and problem.severity == "fatal":
        return Weight.FAULT
    fresh = recurs or all(pattern.last_line < problem.last_line + 3 for pattern in later)
    if complaint and (fresh or _FALLS_BACK.search(problem.text)):
        return Weight.LEAD
    return Weight.DOUBT if (recurs or not later) and problem.severity != "warning" else Weight.NOTE


def _of_the_system(problem: Pattern) -> bool:
    serious = problem.severity != "warning" and _OF_THE_SYSTEM.search(problem.text)
    return bool(serious or status_class(problem.text) == "5" or clues.API_REFUSAL.search(problem.text))


def by_a_caller(problem: Pattern) -> bool:
    status = status_class(problem.text)
    refused = status == "4" and not _OUTBOUND.search(problem.text)
    return status != "5" and (refused or bool(_BY_A_CALLER.search(problem.text)))


def is_optional(problem: Pattern) -> bool:
    return bool(clues.OPTIONAL.search(problem.text) or _HARMLESS.search(problem.text))
