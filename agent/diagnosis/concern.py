"""What the person says is wrong.

Much that is harmless in most workloads is the cause in a few: a strict disruption budget, an emptyDir, a
warning in the log. The cluster cannot tell which, but a complaint about its very effect can.
"""

import re
from enum import Flag, auto
from itertools import pairwise

from agent.diagnosis.verdict import Fault, Rank, Verdict


class Effect(Flag):
    FAILURE = auto()
    """Anything that does not work as it should."""
    UNREACHABLE = auto()
    SOMETIMES = auto()
    UNEVEN = auto()
    SLOW = auto()
    STALE = auto()
    LOSS = auto()
    ROLLOUT_GAP = auto()
    REPLICAS = auto()
    EVICTION = auto()
    TLS = auto()
    TIMING = auto()
    TWICE = auto()


OUTAGE = re.compile(
    r"\b(?:(?:is|are|went|still) down|refused|unreachable|tim(?:es?|ing) ?outs?|50[0234]s?|not (?:load|respond)\w*)\b"
    r"|挂了|打不开|不通|连不上|访问不了|超时"
)
_COMPLAINT = re.compile(
    OUTAGE.pattern
    + r"|\b(?:why|wrong|down|broke\w*|stuck|hang\w*|pending|terminating|crash\w*|restart(?:s|ing)"
    r"|fail\w*|errors?|dies|dying|exits|\w*killed|evicted|never|won'?t|can'?t|cannot|isn'?t|doesn'?t"
    r"|not (?:work|start|run|read|scal)\w*)\b|backoff"
    r"|为什么|为啥|怎么回事|怎么了|不了|不来|报错|失败|卡住|卡在|一直|异常"
)
_WORDS = {
    Effect.UNREACHABLE: r"refus|unreachable|(?:not|n't|cant) (?:\w+ )?(?:reach|connect|resolv|access)"
    r"|tim(?:es?|ed|ing) ?out|\b(?:50[234]|404)|不通|连不上|访问不|打不开|拒绝|超时|解析不",
    Effect.SOMETIMES: r"random|sometimes|intermittent|occasional|flak|flap|\bhalf\b|every (?:other|few)"
    r"|some (?:of|requests|users|calls)|now and then|on and off|一半|偶尔|有时|时好时坏|间歇|随机|部分|分之",
    Effect.UNEVEN: r"uneven|(?:only|just) one|(?:one|same|single) (?:pod|replica)|balanc|\bidle|不均|一个 ?(?:pod|副本)",
    Effect.SLOW: r"slow|latency|sluggish|forever|\bages\b|\blag|p9\d|backlog|tim(?:es?|ed|ing) ?out|慢|延迟|很卡|积压|超时",
    Effect.STALE: r"\bstill\b|\bold\b|stale|no effect|take effect|ignor|pick\w* up|nothing (?:changed|happen)"
    r"|(?:not|n't|never) (?:\w+ )?(?:chang|updat|appl)|生效|还是|仍|旧|老的|没变",
    Effect.LOSS: r"\blos[est]|disappear|vanish|\bgone\b|wiped|empty|reset|forget|persist|丢|没了|不见|清空",
    Effect.ROLLOUT_GAP: r"(?:every|each|during|whenever|when we|while) (?:\w+ ){0,2}"
    r"(?:deploy|release|roll|restart|updat)|downtime"
    r"|每次.{0,4}(?:发|部署|更新|上线|重启)|(?:发版|发布|部署|更新|上线)(?:时|的时候|期间)",
    Effect.REPLICAS: r"\bscal(?:e|ing)|replicas|扩容|缩容|副本",
    Effect.EVICTION: r"drain|evict|node (?:upgrade|maint)|驱逐|排空|节点(?:升级|维护)",
    Effect.TLS: r"\btls|\bssl|https\b(?!:)|\bcert|insecure|not secure|证书|不安全",
    Effect.TIMING: r"wrong (?:time|hour)|hours? (?:early|late|off)|time ?zone|\d ?[ap]m\b|时区|时间不对"
    r"|every (?:\w+ )?(?:minute|hour|day|night|morning|week)|(?:hour|dai|night|week)ly\b|每[分天晚周]"
    r"|[\d一二两三四五六七八九十] ?点|小时",
    Effect.TWICE: r"twice|duplicate|double|overlap|pil(?:e|ing)|several|multiple|重复|两次|两遍|多次|堆",
    Effect.FAILURE: _COMPLAINT.pattern
    + r"|\b(?:no|not|nothing|nobody|none|missing|stopped|only|instead|supposed to|keeps? get\w*)\b|n't"
    r"|\b(?:reject|den[yi]|forbid|unauthori|[45](?:\d\d|xx))|[不没错挂]|无法|卡|应该",
}
# These words also occur in a plain request, such as "scale it to 3".
_SUBJECTS = Effect.REPLICAS | Effect.EVICTION | Effect.TLS | Effect.TIMING
_PUZZLED = re.compile(
    r"\b(?:why|but|keeps?|goes back|went back|revert\w*|warn\w*)\b|为什么|为啥|怎么|却|但|又|结果"
)
_SAYS = {effect: re.compile(words) for effect, words in _WORDS.items()}
# The person has seen something alarming, and asks whether it matters.
_SEEKS_REASSURANCE = re.compile(
    r"(?<!what )(?<!how )(?:do|should|must) (?:i|we)\b"
    r"|worr|\bis (?:it|that|this|everything) (?:\w+ )?(?:ok|fine|bad|normal|expected"
    r"|serious|safe|healthy|problem|issue)|anything (?:\w+ )?(?:wrong|broken|to)|harmless"
    r"|有问题吗|有没有问题|要不要|需要.{0,6}吗|正常吗|要紧|严重吗|有影响|没事|用管"
)
_ASKS = re.compile(r"^(?:is|are|does|did|has|have|was|could|can)\b(?!')|是不是|有没有|吗")
_REQUEST = re.compile(
    r"^(?:(?:please|pls|kindly|now|just|then) )*(?:set|put|scale|restart|roll ?back|revert|bump|raise|lower|add|remove"
    r"|delete|change|make|give|show|list|tell|use|increase|decrease|with|without)\b(?!.*\b(?:but|yet|and|why)\b)"
    r"|\bno (?:rush|hurry|need|thanks)|n't (?:need|want|know|care|mind)"
    r"|^(?:请|麻烦)?(?:帮我)?把|不急|不用|不要|不需要|不好意思"
)
_ABOUT_SIGNS = re.compile(
    r"\blog(?:s|ged|ging)?\b(?! (?:in|out))|warn|\bevents?\b|\balert|\blines\b|trace(?:back)?s\b|print"
    r"|\[error\]|full of|日志|告警|事件|刷"
)
_CLAUSE = re.compile(r"[^,.;?!，。；？！]+")
_WORD = re.compile(r"[a-z]+")
_SHORTEST_QUOTE = 10
_LONGEST = 2000


class Concern:
    def __init__(self, question: str = "") -> None:
        self.text = question[:_LONGEST].lower().replace("’", "'")
        self.seeks_reassurance = bool(_SEEKS_REASSURANCE.search(self.text))
        self._effects = Effect(0)
        clauses = [clause.strip() for clause in _CLAUSE.findall(self.text)]
        # "The log is full of errors, is it down?" reports a log, and asks about a failure.
        wonders = clauses and _ABOUT_SIGNS.search(clauses[0]) and _ASKS.search(clauses[-1])
        for clause in [] if self.seeks_reassurance or wonders else clauses:
            if _ASKS.search(clause) or _REQUEST.search(clause) or _ABOUT_SIGNS.search(clause):
                continue
            for effect, words in _SAYS.items():
                if words.search(clause):
                    self._effects |= effect
        if self._effects & ~_SUBJECTS or (self._effects and _PUZZLED.search(self.text)):
            self._effects |= Effect.FAILURE
        else:
            self._effects = Effect(0)

    def quotes(self, line: str) -> bool:
        """Then it is this line that worries the person, who may know of no failure behind it."""
        words, line = _WORD.findall(self.text), line.lower()
        phrases = [*map(" ".join, pairwise(words)), *(w for w in words if w.endswith(("exception", "error")))]
        return any(phrase in line for phrase in phrases if len(phrase) >= _SHORTEST_QUOTE)

    def reports(self, effects: Effect) -> bool:
        return bool(self._effects & effects)

    def weigh(self, effects: Effect, fault: Fault) -> Verdict:
        """A lead if the person reports one of its effects, and otherwise a note."""
        if self.reports(effects):
            fault.rank = Rank.LEAD
            return Verdict(faults=[fault])
        return Verdict(notes=[" ".join([fault.cause, "; ".join(fault.evidence[:2])])])


def complains_in(message: str) -> bool:
    """Also true of a question about a failure, such as "is it down?"."""
    return bool(_COMPLAINT.search(message.lower())) or Concern(message).reports(Effect.FAILURE)
