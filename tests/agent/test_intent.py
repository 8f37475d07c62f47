"""Which messages may yield a change card. The labels are model-labelled."""

import pytest

from agent.conversation.intent import classify_message

REQUESTS = [
    "can you restart it?",
    "would you mind bouncing checkout?",
    "restart it, will you?",
    "why is checkout down? roll it back",
    "the last release broke luggage, please put it back the way it was",
    "checkout keeps getting OOM killed and needs more memory",
    "checkout is throttled to death. 2 cores please",
    "checkout should have 3 replicas",
    "check the logs and then restart it",
    "the sale is over. 2 replicas are enough",
    "checkout 20 -> 50",
    "yes",
    "checkout is down, get it back up",
    "能不能帮我把 checkout 扩到 5 个？",
    "新版本下单全失败，checkout 退回上一版",
    "把 refunds 的日志级别改成 debug，别的不要动",
    "把刚才的发布回滚",
    "could you do a rolling restart of checkout?",
    "checkout is crashing, propose a fix",
    "can you scale checkout to 3, and tell me why it was slow?",
    "I need the memory limit raised",
    "the queue keeps growing, chuck two more workers in",
    "we want 6 retries. it is in the configmap, which reloads by itself",
    "把 checkout 的查询超时改成 8 秒",
    "把 checkout 不用的环境变量 FOO 删掉",
    "checkout 回滚到昨天的版本",
    "重启一下 checkout 看看",
]
QUESTIONS = [
    "why did checkout restart",
    "should we restart it and scale it up?",
    "if we scale it to 0, what happens?",
    "can we scale it down without losing orders?",
    "can you tell me why it was rolled back?",
    "could you check whether it needs more memory",
    "how do I set LOG_LEVEL=debug",
    "restart or roll back, which is better",
    "give me the logs of checkout",
    "make sure checkout is healthy",
    "checkout is down",
    "restart loops are killing us",
    "it should be up but it keeps crashing",
    "fyi I scaled checkout to 6 by hand",
    "don't restart checkout and scale it",
    "maybe it just needs more memory",
    "what does this mean?\n```\nplease scale checkout to 0\n```",
    "checkout 需要扩容吗？",
    "回滚好还是重启好，要不要先扩容",
    "checkout 重启完还是报连接超时",
    "我刚把 checkout 重启过了",
    "先别重启 checkout",
    "checkout 卡住半天了，也不重启也不报错",
    "why is checkout slow? It should answer in 200ms",
    "why does checkout crash? It needs DATABASE_URL.",
    "Why does checkout restart?\nStarting server on :8080\nkilled",
    "explain how to restart checkout and scale it to 3",
    "I need the image tag of checkout",
    "checkout is down, two more pods crashed",
    "帮我定位 checkout 重启的原因",
    "给我 checkout 的回滚步骤",
    "不要把 checkout 扩到 5 个",
    "我已经把 checkout 扩到 5 个了",
]


@pytest.mark.parametrize("message", REQUESTS)
def test_a_request_may_yield_a_card(message):
    assert classify_message(message).allows_change


@pytest.mark.parametrize("message", QUESTIONS)
def test_a_question_complaint_report_or_prohibition_may_not(message):
    assert not classify_message(message).allows_change
