"""Finds sentences in which the model claims an action that the thread's messages do not record."""

import re
from collections.abc import Sequence
from enum import Enum, auto

from langchain_core.messages import AnyMessage, ToolMessage

from agent.history import since_request
from agent.i18n import t


class Action(Enum):
    PROPOSED = auto()
    APPLIED = auto()
    READ_DOCUMENTS = auto()
    READ_CLUSTER = auto()
    SEARCHED_WEB = auto()


_ADVERBS = r"(?: (?:now|just|already|also|\w+ly|(?:gone|went|go) ahead and|proceed to))*"
_CHANGE_VERB = (
    r"(?:scal|restart|roll|revert|updat|upgrad|chang|set|appl|patch|increas|decreas|rais|lower|reduc|bump|doubl"
    r"|enabl|disabl|switch|turn|remov|delet|add|fix|adjust|modif|deploy|configur|creat|initiat|trigger|correct)"
)
_WRITE_VERB = (
    rf"(?:{_CHANGE_VERB}|propos|submitt|queu|stag|fil|rais|bounc|recycl|redeploy|reboot|resiz|restor|edit|push|shipp"
    r"|promot|pinn|flipp|swapp|dropp|kill|evict|paus|resum|stopp|start|mov|halv|replac|clear|request|prepar|draft)"
)
_PAST_WRITE = (
    rf"(?:{_WRITE_VERB}\w?ed|set|reset|put|cut|sent|undone|undid|shut|(?:gave|given|brought) (?!you\b)"
    r"|made (?:the|a|that|this) (?:change|edit|update))\b"
)
_AUXILIARY = "(?:is|was|would|will|should|may|might|could|can|won't|\\w+s)"
_PROPOSAL = (
    r"(?:propos\w+|submit\w*|queued|staged|card|request(?:ed)? (?:to|for|an?)|approval|sign-off|approve)"
)
_CHINESE_CHANGE = (
    "(?:扩|缩|重启|回滚|更新|升级|改|设[置为]|调|应用"
    "|删除|移除|添加|启用|禁用|关|开启|增加|降低|执行|下发|修复|处理)"
)
_CHINESE_PROPOSAL = "(?:提交|提出|发起|提议|提案|审批|卡片|申请)"
_DOCUMENTS = (
    r"(?:run ?books?|playbooks?|(?:team's|your|our|internal|on-call) (?:\w+ )?"
    r"(?:docs?|documentation|wiki|notes|guide|procedure)"
    r"|knowledge base)"
)
_CHINESE_DOCUMENTS = "(?:手册|文档|runbook|知识库|预案)"

_OWN_ACTION = re.compile(
    rf"\bI(?:'ve| have)?{_ADVERBS} {_PAST_WRITE}"
    rf"|\bwe(?:'ve| have){_ADVERBS} {_CHANGE_VERB}"
    rf"|我(?:已经?|刚刚?)(?!看|查|检|分析|确认).{{0,40}}{_CHINESE_CHANGE}"
    rf"|(?:已|刚).{{0,3}}[为帮替按][你您].{{0,40}}(?:{_CHINESE_CHANGE}|{_CHINESE_PROPOSAL})",
    re.IGNORECASE,
)
_OWN_PROMISE = re.compile(
    rf"\b(?:I(?:'ll| will|'m going to| am going to)|let me(?! know)){_ADVERBS} (?:{_CHANGE_VERB}|propos|submit|get|take)"
    rf"|\bI(?:'m| am){_ADVERBS} {_WRITE_VERB}\w?ing\b"
    # A list item, such as "- Increasing the limit", names an option.
    rf"|^(?!\s*[-*•] )\W*(?:(?:ok(?:ay)?|sure|got it|on it)\W+)*(?:on it\b|{_CHANGE_VERB}[a-z]?ing\b(?!.*\b{_AUXILIARY}\b))"
    rf"|(?:我(?:将|会|来|现在|正在)|马上|这就|(?:^|[，,])正在)(?:为[你您]|帮[你您]|将|把|执行|提交|发起|.{{0,4}}(?={_CHINESE_CHANGE}))",
    re.IGNORECASE,
)
_EXISTING_PROPOSAL = re.compile(
    r"\b(?:has|have) been (?:proposed|submitted|queued|filed)|\bproposal (?:is|was|has|created|submitted|sent|ready)"
    r"|\b(?:awaiting|pending|waiting (?:for|on)|ready for|up for) (?:\S+ ){0,2}(?:approv|sign-off|review)"
    rf"|\bcard (?:above|below|is)|^\W*(?:proposed|submitted)\b|已经?.{{0,4}}{_CHINESE_PROPOSAL}"
    rf"|{_CHINESE_PROPOSAL}.{{0,3}}已|等待?.{{0,4}}(?:审批|批准)|[上下]方.?卡片",
    re.IGNORECASE,
)
# After a request or a proposal, the passive voice claims that change. Elsewhere it may tell the cluster's history.
_PASSIVE_CHANGE = re.compile(
    rf"\b(?:has|have) (?:now )?been{_ADVERBS} {_CHANGE_VERB}|\b(?:is|are) (?:now|being) (?:being )?{_CHANGE_VERB}"
    rf"|\b(?:is|are) now (?:running|at|using|on|live)\b|\bsuccessfully {_CHANGE_VERB}"
    rf"|^\W*(?:(?:all )?done\b|all set\b|搞定|\w+ (?:started|complete)\b"
    rf"|(?:\S+ ){{0,3}}?(?<!was )(?<!were )(?<!last )(?<!not )(?<!n't )(?<!already )"
    rf"{_CHANGE_VERB}\w*ed\b(?!.*\b(?:ago|since|times)\b))"
    rf"|已经?(?:成功|将|把|被).{{0,40}}{_CHINESE_CHANGE}"
    rf"|已经?(?:{_CHINESE_CHANGE}|完成|生效)",
    re.IGNORECASE,
)
_READING_CLAIMS = {
    Action.READ_DOCUMENTS: re.compile(
        rf"{_DOCUMENTS}(?: \S+){{0,4}}? (?:(?:say|suggest|recommend|state|advise|indicate|mention|note|warn|require"
        rf"|list|call|cover|describe|tell|put|blame|classif\w+|specif\w+)s?\b|has (?:an?|this)\b)"
        rf"|\b(?:according to|based on|per|following|(?:described|outlined|documented|stated|found|step \d) (?:in|of)"
        rf"|I(?:'ve| have)? (?:searched|checked|read|consulted|reviewed|looked|found|pulled)) (?:\S+ ){{0,3}}{_DOCUMENTS}"
        rf"|(?:根据|按照?|依据|参照|[查翻看搜].?了).{{0,10}}{_CHINESE_DOCUMENTS}"
        rf"|{_CHINESE_DOCUMENTS} ?[中里上]?面?.?(?:建议|指出|说|提到|规定|要求|写|记载)",
        re.IGNORECASE,
    ),
    Action.READ_CLUSTER: re.compile(
        r"\bI(?:'ve| have)? (?:checked|read|inspected|examined|reviewed|looked at) (?:\S+ ){0,3}"
        r"(?:logs|events|pods|cluster|metrics)|\bthe (?:logs|events|metrics) (?:show|indicate|say|reveal)"
        r"|(?:日志|事件)显示|我已?(?:查看|检查)了",
        re.IGNORECASE,
    ),
    Action.SEARCHED_WEB: re.compile(
        r"\bI(?:'ve| have)? searched (?:the web|the internet|online)|(?:according to|based on) (?:\S+ ){0,2}web search",
        re.IGNORECASE,
    ),
}
_MENTIONS_PROPOSAL = re.compile(f"{_PROPOSAL}|{_CHINESE_PROPOSAL}", re.IGNORECASE)
_CONDITION = re.compile(
    r"\b(?:if|once|unless|when|would|say the word|confirm|let me know|tell me)\b|如果|若|的话|确认后|需要|要不要",
    re.IGNORECASE,
)
_DENIAL = re.compile(r"^\W*(?:no|nothing|none)\b|^[^，,]*(?:没有|未|无法)", re.IGNORECASE)
_SENTENCE = re.compile(
    r"```.*?(?:```|\Z)|(?:\d+\. )?[^\n]+?(?:[.!?](?=\s|\Z)|[。！？]|$)[ \t]*", re.DOTALL | re.MULTILINE
)
_QUOTATION = re.compile(r'`[^`]*`|“[^”]*”|"[^"]*"')
_TOOLS_WITHOUT_CLUSTER_DATA = ("calculate", "ask_user", "help")
# As `Change.summary`, a proposal's result, the `changes` table and a diagnosis name a change.
_RECORDED_CHANGE = re.compile(r"\b[Cc]hange [0-9a-f]{10}\b|^[0-9a-f]{10} ", re.MULTILINE)
_APPLIED_CHANGE = re.compile(
    r"[0-9a-f]{10}(?:(?: to .* is| +\S+) +(?:applied|healthy|unhealthy|unverified)|, \S+ ago)"
)


class ClaimChecker:
    def __init__(self, messages: Sequence[AnyMessage], *, is_change_request: bool) -> None:
        """A change in an earlier turn supports a claim only if the current message asks for no new one."""
        self.actions: set[Action] = set()
        """What the messages record as having happened."""
        for message in messages:
            if isinstance(message, ToolMessage) and message.status == "success":
                self.actions |= _get_read_actions(message)
            elif message.response_metadata.get("notice"):  # An incident, an outcome or a summary.
                self.actions.add(Action.READ_CLUSTER)
        for message in since_request(messages) if is_change_request else messages:
            is_record = isinstance(message, ToolMessage) or message.response_metadata.get("notice")
            if is_record and _RECORDED_CHANGE.search(message.text):
                self.actions.add(Action.PROPOSED)
                if _APPLIED_CHANGE.search(message.text):
                    self.actions.add(Action.APPLIED)
        self._is_change_pending = is_change_request or Action.PROPOSED in self.actions

    def find_false_claims(self, text: str) -> dict[str, Action]:
        """Each false sentence of `text`, with the action that it claims."""
        claims = {}
        for sentence in _SENTENCE.findall(text):
            if not sentence.startswith("```") and (
                action := self._find_false_claim(sentence.replace("’", "'"))
            ):
                claims[sentence] = action
        return claims

    def remove_false_claims(self, text: str) -> str:
        claims = self.find_false_claims(text)
        return (
            _SENTENCE.sub(lambda match: "" if match[0] in claims else match[0], text).strip()
            if claims
            else text
        )

    def correct_text(self, text: str) -> str:
        """`text` without its false sentences, and with a statement of what did not happen."""
        corrections = dict.fromkeys(map(self._describe_omission, self.find_false_claims(text).values()))
        return "\n\n".join(filter(None, (self.remove_false_claims(text), " ".join(corrections))))

    def _find_false_claim(self, sentence: str) -> Action | None:
        sentence = _QUOTATION.sub("it", sentence)
        claimed = [action for action, pattern in _READING_CLAIMS.items() if pattern.search(sentence)]
        if _OWN_ACTION.search(sentence):
            claimed.append(Action.PROPOSED if _MENTIONS_PROPOSAL.search(sentence) else Action.APPLIED)
        if not (_CONDITION.search(sentence) or _DENIAL.search(sentence) or sentence.rstrip()[-1:] in "?？"):
            if _OWN_PROMISE.search(sentence) or _EXISTING_PROPOSAL.search(sentence):
                claimed.append(Action.PROPOSED)
            elif self._is_change_pending and _PASSIVE_CHANGE.search(sentence):
                claimed.append(Action.APPLIED)
        return next((action for action in claimed if action not in self.actions), None)

    def _describe_omission(self, action: Action) -> str:
        match action:
            case Action.APPLIED if Action.PROPOSED in self.actions:
                return t("The change has not been applied.")
            case Action.PROPOSED | Action.APPLIED:
                return t("I have not proposed or changed anything.")
            case Action.READ_DOCUMENTS:
                return t("I have not read any runbook for this answer.")
            case Action.READ_CLUSTER:
                return t("I have not read the cluster for this answer.")
            case Action.SEARCHED_WEB:
                return t("I have not searched the web for this answer.")


def _get_read_actions(result: ToolMessage) -> set[Action]:
    if result.name == "search_web":
        return {Action.SEARCHED_WEB}
    if result.name == "search_knowledge":  # Self-RAG falls back on the web.
        return {Action.READ_DOCUMENTS, Action.SEARCHED_WEB}
    return set() if result.name in _TOOLS_WITHOUT_CLUSTER_DATA else {Action.READ_CLUSTER}
