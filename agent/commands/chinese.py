"""The Chinese forms of the commands, rewritten as the English ones."""

import re

from agent.commands.tokenizer import AUTO_LINK
from agent.commands.words import normalize_syntax

_NAME = r"\s*([A-Za-z0-9][A-Za-z0-9./-]*)\s*"
_NUMBER = r"\s*(\d+|[零一二两三四五六七八九十])\s*(?:个副本|个实例|副本|个)?"
_SCALE = "(?:扩容|缩容|扩缩容|伸缩|扩|缩|调整|调|设置|改)"
_TO = "(?:到|至|为|成)"
_DIGITS = dict(zip("零一二两三四五六七八九十", (0, 1, 2, 2, 3, 4, 5, 6, 7, 8, 9, 10), strict=True))
_VERBS = {
    "重启|重新启动": "restart",
    "回滚|回退": "rollback",
    "诊断|排查": "diagnose",
    "删除": "delete",
}
_NOUNS = {
    "状态": "status",
    "日志": "logs",
    "事件": "events",
    "历史版本|版本历史|发布历史|历史": "history",
    "指标|监控": "metrics",
    "资源用量": "top",
}
_ALONE = {
    "帮助": "help",
    "变更记录|变更列表|变更": "changes",
    "撤销变更|撤销": "undo",
    "冻结变更|冻结|封网": "freeze",
    "解除冻结|解冻": "unfreeze",
    "用量": "usage",
    "记忆": "memories",
    "复盘": "postmortem",
}
_FORMS = [
    (rf"(?:把|将)?{_NAME}(?:的?副本数?)?{_SCALE}{_TO}{_NUMBER}", r"scale \1 \2"),
    (rf"(?:扩容|缩容){_NAME}{_TO}?(?<![A-Za-z0-9]){_NUMBER}", r"scale \1 \2"),
    (rf"(?:把|将)?{_NAME}的?镜像(?:改|换|更新|升级|设置|切换){_TO}\s*([!-~]+)", r"set image \1 \2"),
    (rf"(?:把|将)?{_NAME}(?:回滚|回退){_TO}\s*(?:版本)?\s*(\d+)", r"rollback \1 \2"),
    (rf"(?:回滚|回退){_NAME}{_TO}\s*(?:版本)?\s*(\d+)", r"rollback \1 \2"),
    (rf"撤销(?:变更)?{_NAME}", r"undo \1"),
    *((rf"(?:{zh})(?:一下|下)?{_NAME}", rf"{en} \1") for zh, en in (_VERBS | _NOUNS).items()),
    *((rf"(?:把|将){_NAME}(?:{zh})(?:一下|掉)?", rf"{en} \1") for zh, en in _VERBS.items()),
    *((rf"(?:查看|看一?下|看看){_NAME}的?(?:{zh})", rf"{en} \1") for zh, en in _NOUNS.items()),
    *((rf"(?:查看)?(?:{zh})", en) for zh, en in (_NOUNS | _ALONE).items()),
]
_FREE_TEXT = {"忘记": "forget", "翻译": "translate", "文档": "docs", "计算": "calc"}
_LONGEST_COMMAND = 500


def in_english(text: str) -> str:
    """The text as it is, unless the whole of it is a Chinese command."""
    if found := re.fullmatch(r"记住[\s:：，,]*(?![了\s:：，,])(.+)", text, re.DOTALL):
        return f"remember {found[1]}"
    if found := re.fullmatch(r"翻译[成为](中文|英文|英语)[\s:：]*(.*)", text, re.DOTALL):
        return f"translate to {found[1]} {found[2]}".strip()
    # Without a separator these words usually begin a sentence: 忘记密码了, 文档在哪里.
    if (free := re.fullmatch(r"(..)(?:[\s:：]+(.*))?", text, re.DOTALL)) and free[1] in _FREE_TEXT:
        return f"{_FREE_TEXT[free[1]]} {free[2] or ''}".strip()
    if text.isascii() or len(text) > _LONGEST_COMMAND:
        return text
    # The sentence holds only names and numbers. The flags may hold free-form values, so they stay as typed.
    sentence, *flags = re.split(r"\s+(?=[-－–—−])", text, maxsplit=1)
    sentence = AUTO_LINK.sub(lambda link: link[1] or link[2], sentence)
    sentence = re.sub("[`“”„‘’]", "", normalize_syntax(sentence)).rstrip("。.!")
    sentence = re.sub(r"^(?:请|麻烦)?(?:帮我|帮忙)?\s*|吧$", "", sentence)
    for form, english in _FORMS:
        if found := re.fullmatch(form, sentence):
            return " ".join(
                [*(str(_DIGITS.get(word, word)) for word in found.expand(english).split()), *flags]
            )
    return text
