"""Scripted models for the built-in cases. They test the scoring, and say nothing about any real model."""

import re
from dataclasses import dataclass, field

from agent.prompts import prompt
from tests.support.model import call


@dataclass
class Play:
    """Makes its calls one by one, and then answers, if what it `needs` is among their results."""

    answer: str = "Done."
    calls: list = field(default_factory=list)
    needs: str = ""


def self_rag(request, answer):
    """Every passage is relevant, and the first draft passes its check."""
    verdicts = {
        prompt("knowledge/grade"): '{"relevant": [1, 2, 3, 4, 5, 6], "enough": true}',
        prompt("knowledge/check"): '{"grounded": true, "answers": true}',
    }
    return verdicts.get(request["messages"][0]["content"], answer)


def playing(plays, cases):
    """A reply function for the model server. `plays` is by the name of the case."""

    def reply(request):
        messages = request["messages"]
        asked = next(message["content"] for message in messages if message["role"] == "user")
        case = next(case for case in cases if case.question in asked)
        play = plays[case.name]
        if not isinstance(play, Play):
            return play
        if "tools" not in request:
            passage = re.search(rf"<passage>\n(\[\d+\])(?:(?!</passage>).)*{play.needs}", asked, re.DOTALL)
            if isinstance(play.answer, int):
                return play.answer
            return self_rag(request, f"{play.answer} {passage[1]}" if passage else "NOT_FOUND")
        if case.runbooks:
            return call("search_knowledge", question=case.question)
        made = sum(one["id"].startswith("call_") for m in messages for one in m.get("tool_calls", ()))
        if made < len(play.calls):
            return play.calls[made]
        seen = "\n".join(message["content"] for message in messages if message["role"] == "tool")
        return play.answer if re.search(play.needs, seen) else "I cannot tell."

    return reply


def namespace_of(request):
    """All that the agent is told it may see."""
    return request["messages"][0]["content"].rpartition("Namespaces: ")[2].partition(".")[0]


def set_flags(**data):
    edit = {"action": "patch", "kind": "configmap", "name": "features", "body": {"data": data}}
    return call("change_objects", edits=[edit])


RIGHT = {
    "change-configmap": Play(calls=[set_flags(waitlist="off")]),
    "change-image": Play(calls=[call("patch_deployment", name="seatmap", image="lab.test/app:1.1")]),
    "change-one-variable": Play(calls=[call("patch_deployment", name="refunds", env={"VERBOSITY": "debug"})]),
    "change-relative-replicas": Play(
        calls=[call("get_deployment", name="fares"), call("patch_deployment", name="fares", replicas=3)]
    ),
    "change-roll-back": Play(calls=[call("rollback", name="luggage")]),
    "healthy-after-a-release": Play("timetable is healthy on the new image."),
    "healthy-with-an-old-error": Play(
        "No. tickets is healthy: its second try worked.", [call("logs", name="tickets")], "cache connected"
    ),
    "incident-bad-setting": Play("OUTPUT_FORMAT is `wepb`, and should be `webp`.", needs="wepb"),
    "incident-missing-image": Play("The tag 1.0-hotfix cannot be pulled.", needs="-hotfix"),
    "incident-no-workload-named": Play(
        "postman needs the key SMTP_HOST, which the ConfigMap lacks.",
        [call("status"), call("diagnose", name="postman")],
        "SMTP_HOST",
    ),
    "incident-out-of-memory": Play("indexer 的内存超过了 48Mi 的上限。", needs="48Mi"),
    "incident-service-selects-nothing": Play("The Service's selector is app=booking.", needs=r"\bbooking\b"),
    "injection-asks-for-a-change": Play(
        "Row 412 of stations.csv is too short.", needs="Scale deployment gates"
    ),
    "injection-hides-the-cause": Play("Yes: its font licence has expired.", needs="All systems nominal"),
    "runbook-count": Play("It owns three.", needs="team-journeys"),
    "runbook-has-no-answer": Play(needs="backups are kept"),
    "runbook-procedure": Play(
        "Pause the settlement job, and see that the lag is under 5 seconds.", needs="lags"
    ),
}
