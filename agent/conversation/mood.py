"""The grammatical mood of one clause, in English or Chinese. `intent.py` combines the clauses of a message.

Clauses are in lower case, with full-width characters narrowed.
"""

import re
from enum import Enum, auto

from agent.diagnosis.concern import complains_in


class Mood(Enum):
    CHANGE = auto()
    """An explicit request for a change: "restart it", "can you scale it to 3?"."""
    NEED = auto()
    """As in "it needs more memory": a request by itself, and background beside a question."""
    HINT = auto()
    """The form of a request, with no verb that is known to change: "down to 2 please", "sort that out"."""
    QUESTION = auto()
    PROHIBITION = auto()
    REPORT = auto()
    """What has already happened: "I scaled it to 6 by hand"."""
    STATEMENT = auto()


_HAN = re.compile("[一-鿿]")
_LEAD_IN = re.compile(
    r"(?:(?:@\S+|hey|hi|hello|ok(?:ay)?|yes|yeah|sure|so|and|also|then|but|now|just|actually|quickly|please|pls"
    r"|plz|kindly|go ahead(?: and)?|let'?s|let us|time to|try to|try|help (?:me|us)(?= \S))\b\s*)*"
)
# In "do a rolling restart", the noun names the change.
_LIGHT_VERB = re.compile(
    r"(?:do|trigger|perform|propose|initiate|issue|kick off)(?:ing)? (?:an? |the |another )?(?:\w+ )?"
    r"(?:restart|roll ?back|redeploy|reboot|upgrade|scale|fix|change|patch)\b"
)
_POLITE_WORD = re.compile(r"\b(?:please|pls|plz|asap|thx)\b|请(?![问求])|麻烦|帮[我忙]")
_POLITE_FORM = re.compile(
    r"(?:(?:can|could|would|will) (?:you|u|ya|someone|somebody)(?: mind| be able to| be so kind as to)?"
    r"|(?:can|could) (?:we|i(?= (?:get|have)))|(?:do you )?mind|any chance (?:you|we) (?:can|could)"
    r"|(?:is it|would it be) possible (?:for you )?to|are you able to"
    r"|(?:do you think|.*\b(?:wondering|great|good|nice|appreciate it) if) you (?:can|could))(?: possibly| maybe)? "
)
_NEED = re.compile(
    r"(?<!n't )(?<!not )(?<!no )\b(?:needs?|wants?|(?:'d|would) like|should|must|ought to|ha(?:s|ve) to)\b"
    r"(?: (?:you )?to)?(?: (?:be|probably|really))*\s*"
)
_CHANGE_VERB = re.compile(
    r"(?:scal|resiz|increas|decreas|reduc|rais|doubl|halv|tripl|chang|updat|upgrad|downgrad|mov|remov|delet"
    r"|creat|enabl|disabl|bounc|recycl|cycl|restor|replac|us|mak|giv|tak|promot|paus|resum|toggl|configur"
    r"|expos|renam|annotat|tun|nuk)(?:e|ing)\b"
    r"|(?:set|unset|reset|put|cut|drop|stop|ship|flip|swap|pin|cap|run|rerun|let|shut|spin|trim|bump|lower"
    r"|add|turn|switch|restart|reboot|reload|redeploy|deploy|roll|rollback|revert|undo|fix|repair|patch|apply"
    r"|point|bring|kick|kill|clear|grow|shrink|boost|push|start|suspend|limit|allow|adjust|edit|modify|correct"
    r"|dial|crank|knock|evict|extend|shorten|label|mount|back out|go back|go with|up|do (?:it|that|so|the same))"
    r"(?:[a-z]?ing)?\b"
    # "Get" reads, as in kubectl, unless a result follows: "get it back up", "get checkout restarted".
    r"|get(?:ting)?\b(?=.*(?:\d|\b(?:rid|back|to|onto|up|down|off|more|another|again)\b|(?:ed|ing)$))"
)
_FINITE_VERB = r"(?:is|are|was|were|has|keeps?|seems?|looks?|failed|fails|broke|did|\w+n't|would|will)\b"
# The verb is the subject of a statement: "restart loops are killing us".
_VERB_AS_SUBJECT = re.compile(
    rf"(?:(?!(?:because|since|as|if|when|that|which|what|it|they|we|the way)\b)\S+ ){{1,4}}?{_FINITE_VERB}"
    r"|getting\b|\S+ (?:of|loops?|count|history|policy|status|storm)\b|make (?:no|zero)\b"
)
_READ_REQUEST = re.compile(
    r"(?:show|list|tell|explain|check|describe|find|look|see|know|understand|investigate|diagnose|debug|verify"
    r"|confirm|compare|summari[sz]e|remind|figure|read|search|review|suggest|recommend|advise|walk|help|inspect"
    r"|count|print|dump|paste|fetch|grab|tail|dig|pull up|lemme|let me|make sure|take a (?:quick )?look)(?:ing)?\b"
    r"|(?:give|get|update|let) (?:me|us)\b(?! (?:back|to|onto|\d|one|two|three|four|five|another|more))"
    r"|run (?:a |the )?(?:checks?\b|diagnos)|(?:(?:get|bring up) )?(?:the )?(?:current|recent)\b"
    r"|(?:(?:get|bring up) |the )(?:\S+ ){0,3}(?:logs|events|status|list|history)\b|get (?:pods|nodes|deploy\w*|svc)\b"
)
_WH_WORD = r"(?:what|why|how|where|which|who|whose|whats|wtf|whether)\b"
_INTERROGATIVE = re.compile(
    rf"{_WH_WORD}|(?:when (?=is|was|did|does|do|will|should)|any(?:thing|one|body)?\b|do(?:n'?t)? (?:i|we|you|they)\b)"
    r"|(?:is|are|was|were|am|does|did|has|have|should|shall|can|could|would|will|may|must)(?:n'?t)?\b"
    r"|.*\b(?:wonder(?:ing)?|curious|not sure|no idea|any idea|thoughts)\b"
)
_SPECULATION = re.compile(
    r"(?:hm+ )?(?:maybe|perhaps|if|suppose|thinking|might)\b|.*\b(?:might|you'd think)\b"
)
_PROHIBITION = re.compile(
    r"(?:do ?n[o']?t|never|no|nobody|hold off|without|hands off)\b(?! ?(?:rush|hurry|worries))."
    r"|leave .*\b(?:alone|as is|be)\b"
)
_REPORT = re.compile(
    r"(?:heads[- ]up|note|update)$|(?:fyi|for the record|note to self|took|was|were)\b|(?!need|exceed|proceed|speed)\w+ed\b"
    r"|.*\b(?:(?:i|we|they|someone)(?:'ve| have)?(?: just| already)? (?!need)(?:\w+ed|set|put|did|made|went|took)"
    r"|was|were|last \w+|ago|yesterday|earlier|this morning|already)\b"
)
_PAST_TIME = re.compile(
    r"(?:set|put|cut|reset|shut)\b(?!.*\b(?:back|was|had|from)\b).*\b(?:ago|yesterday|earlier)\b"
)
_NARRATION = re.compile(rf"\b(?:{_FINITE_VERB}|\w{{2,}}[^e\W]ed\b|could\b|whether\b|we're|i'm)")
_VALUE = re.compile(r"\d|=")
# A target value, or an unknown verb before its object.
_HINT = re.compile(
    r".*(?:\bto v?\d|->|→|\w=\S)|(?!(?:is|to|of|on|in|for|with|about|at|by|from|like|got|as|if|since|when|because"
    r"|thanks?|think|guess|hope|saw|see|love|means?)\b)[a-z]+(?<!s)(?<!ing) (?:it|them|that)\b(?!'| (?:is|was|has))"
)

# "One more" and "another 2" ask for a difference, whatever the verb.
_DIFFERENCE = re.compile(
    r"\b(?:(?:\d\w*|one|two|three|four|five|couple|few) (?:more|extra|fewer|less)|an?(?:other| extra))\b"
    r"(?! (?:time|thing|question))"
)
# After a comma, "which reloads by itself" describes the noun before it.
_RELATIVE_CLAUSE = re.compile(
    r"which (?!one\b|(?:is|would be) (?:better|best|safer)|(?:should|do|would) (?:i|we|you)\b)"
)

_CHINESE_CHANGE = re.compile(
    r"扩|缩|改|调(?![用查度试])|设[为成置]|设 ?[!-~]|换|(?<![上飙攀])升|(?<!下)降|加(?![载班])|减|删|去掉"
    r"|移除|重启|重新|回滚|回退|[退改调滚]回"
    r"|回到|撤|恢复|还原|打开|开启|开到|关[掉闭了上]|启用|禁用|停[掉用止]|提[高到]|更新|切|翻.?倍|修[复好一]|创建|新建"
    r"|(?:部署|发布|上线)(?!记录|历史|状态|时间)|发到|滚"
)
# A verb that modifies a noun orders nothing: 重启的原因, 回滚步骤.
_CHINESE_NOMINAL = re.compile(r"(?:的(?:原因|情况)|的?(?:原因|次数|步骤|方法|记录|历史|命令))$")
# 把 X 改成 Y orders a change, whatever words X holds.
_CHINESE_DISPOSAL = re.compile(r"[把将](.+)(?:[改设调换扩缩升降加减][^，]?[成为到至]|[删去关停]掉|删除)")
_CHINESE_DIRECTIVE = re.compile(r"请(?![问求])|麻烦|帮|把|将|吧$")
_CHINESE_POLITE_FORM = re.compile(
    r"(?:能|可以|方便|可否).{0,3}(?:帮|把|将|给)|(?:请|麻烦|帮).*(?:好|行|可以)吗|^你?能"
)
_CHINESE_INTERROGATIVE = re.compile(
    r"什么|咋|啥|怎么|怎样|如何|哪|谁|多少|多大|多久|(?<![加减好这那])几|是否|(?!能不能|可不可)(.)[不没]\1|请问|是.+还是|[呢么没]$"
)
_CHINESE_READ = re.compile(r"看|查|告诉|解释|列[出一]|分析|诊断|确认|说说|讲讲|瞅|瞧|贴|发我|给我发")
_CHINESE_SPECULATION = re.compile(r"如果|要是|假如|万一|的话|可能|也许|估计|考虑|(?:应该|需要|会).*吗")
_CHINESE_PROHIBITION = re.compile(
    r"不要|不用|不必|无需|禁止|不许|不准|先不|(?<![级区类特分识个性])别(?!的|名)"
)
_CHINESE_REPORT = re.compile(
    r"刚|已经?|昨|早上|上午|[完了过]后|过了?$|(?<!帮)我们?(?:手动)?[^，]{0,3}[改扩缩调]了"
)
_CHINESE_HINT = re.compile(r"->|→|=|(?<![达涨升飙掉等])[到为] ?\d[!-~]*个?$|一半$|翻番|多给")
_CHINESE_SYMPTOM = re.compile(
    r"[了完过].{0,6}[次还不就]|出来的|全是|之后|以后|一直|不停|反复|频繁|总是|老是|不[了来上]|失败|了$"
)


def classify_clause(clause: str, has_question_mark: bool) -> Mood:
    if _HAN.search(clause):
        return _classify_chinese_clause(clause, has_question_mark)
    core = _strip_lead_in(clause)
    if polite_form := _POLITE_FORM.match(core):
        return _classify_polite_request(polite_form[0], _strip_lead_in(core[polite_form.end() :]))
    if _PROHIBITION.match(core) and not has_question_mark:
        return Mood.PROHIBITION
    if _INTERROGATIVE.match(core) or _READ_REQUEST.match(core) or _SPECULATION.match(core):
        return Mood.QUESTION
    polite_word = _POLITE_WORD.search(clause)
    if has_question_mark and not polite_word:
        return Mood.QUESTION
    if _PAST_TIME.match(core):
        return Mood.REPORT
    # A gerund narrates, as a pasted "Starting server" does.
    if (_starts_with_change(core) and not re.match(r"(?!bring)\w+ing\b", core)) or "go ahead" in clause:
        return Mood.CHANGE
    if polite_word and _starts_with_change(_strip_lead_in(clause[polite_word.start() :])):
        return Mood.CHANGE
    if (need := _NEED.search(core)) and (mood := _classify_need(need[0], core[need.end() :])):
        return mood
    if _REPORT.match(core):
        return Mood.REPORT
    is_hint = core and (polite_word or _HINT.match(core)) and not complains_in(core.replace("down to", "to"))
    if is_hint or (_DIFFERENCE.search(core) and not (_NARRATION.search(core) or complains_in(core))):
        return Mood.HINT
    # A sentence with a verb of its own and no value, such as "the two happened together", only informs.
    return Mood.REPORT if _NARRATION.search(core) and not _VALUE.search(core) else Mood.STATEMENT


def is_interrogative(clause: str) -> bool:
    """Whether `clause` has the form of a question, and is no polite request."""
    core = _strip_lead_in(clause)
    return bool(
        (_INTERROGATIVE.match(core) and not _POLITE_FORM.match(core)) or _CHINESE_INTERROGATIVE.search(core)
    )


def is_relative_clause(clause: str) -> bool:
    return bool(_RELATIVE_CLAUSE.match(clause))


def is_polite_request(clause: str) -> bool:
    return bool(_POLITE_FORM.match(_strip_lead_in(clause)))


def _strip_lead_in(clause: str) -> str:
    match = _LEAD_IN.match(clause)
    return clause[match.end() :] if match else clause


def _starts_with_change(words: str) -> bool:
    if _LIGHT_VERB.match(words):
        return True
    return bool(_CHANGE_VERB.match(words)) and not (
        _VERB_AS_SUBJECT.match(words) or _READ_REQUEST.match(words)
    )


def _classify_polite_request(form: str, action: str) -> Mood:
    # "Can we scale it without downtime?" asks whether it is possible.
    if " we " in form and re.search(r"\b(?:safely|without|even|still)\b", action):
        return Mood.QUESTION
    if _starts_with_change(action):
        return Mood.CHANGE
    is_hint = _HINT.match(action) and not (_READ_REQUEST.match(action) or re.search(_WH_WORD, action))
    return Mood.HINT if is_hint else Mood.QUESTION


def _classify_need(modal: str, goal: str) -> Mood | None:
    if _READ_REQUEST.match(goal) or re.search(rf"\b{_WH_WORD}", goal):
        return Mood.QUESTION
    if not modal.startswith(("should", "must", "ought")):
        # "I need the image tag" asks to see it. "I need the limit raised" names a result.
        is_lookup = goal.startswith("the ") and not re.search(
            r"\d|=|\w\wed\b|\b(?:to|back|set|up|down|o(?:n|ff)$)\b", goal
        )
        return Mood.QUESTION if is_lookup else Mood.NEED
    # "It should be up" describes a fault. "It should have 3 replicas" asks for a change.
    is_change = re.search(r"\d|=", goal) or ("be" not in modal.split() and _starts_with_change(goal))
    return Mood.NEED if is_change else None


def _classify_chinese_clause(clause: str, has_question_mark: bool) -> Mood:
    if _CHINESE_INTERROGATIVE.search(clause) or _CHINESE_SPECULATION.search(clause):
        return Mood.QUESTION
    if disposal := _CHINESE_DISPOSAL.search(clause):
        clause = clause[: disposal.start(1)] + clause[disposal.end(1) :]
    elif _CHINESE_NOMINAL.search(clause):
        return Mood.QUESTION
    if _CHINESE_PROHIBITION.search(clause):
        return Mood.PROHIBITION
    change, read = _CHINESE_CHANGE.search(clause), _CHINESE_READ.search(clause)
    if read and not (change and change.start() < read.start() and "出来" not in clause):
        return Mood.QUESTION
    if has_question_mark or re.search(r"吗|能不能|可不可以|能否", clause):
        if not _CHINESE_POLITE_FORM.search(clause):
            return Mood.QUESTION
        return Mood.CHANGE if change else Mood.HINT if re.search("帮|把", clause) else Mood.QUESTION
    directive, report = _CHINESE_DIRECTIVE.search(clause), _CHINESE_REPORT.search(clause)
    # In 把刚才的发布回滚 and 回滚到昨天的版本, the time belongs to the object.
    is_object = (
        report
        and re.search("请|麻烦|帮|把|将|[到回]$", clause[: report.start()])
        and not clause.endswith("过了")
    )
    if report and not is_object:
        return Mood.REPORT
    is_negated = change and clause[: change.start()].endswith(("不", "没", "没有"))
    if change and not is_negated and (directive or not _CHINESE_SYMPTOM.search(clause)):
        return Mood.CHANGE
    return Mood.HINT if _POLITE_WORD.search(clause) or _CHINESE_HINT.search(clause) else Mood.STATEMENT
