"""The card of a change, drawn from its ledger row and from nothing else."""

from collections.abc import Sequence
from datetime import UTC, datetime

from agent.changes.model import VERDICTS, Change, Step
from agent.i18n import t
from agent.origin import Origin, Place
from bot.cards.report import cause_blocks, fix_buttons, fixes_of
from bot.replies import Block, Button, Card, Code, Facts, Mention, Text, Tone


def change_card(change: Change, approvers: Sequence[str] = ()) -> Card:
    heading, tone = _heading(change)
    blocks: list[Block] = [Text(text=change.detail, style="strong")] if change.detail else []
    blocks += progress_blocks(change)
    blocks += [Facts(items=_facts(change)), Text(text=t("Reason: {reason}", reason=change.reason))]
    for number, step in enumerate(change.steps, 1):
        if len(change.steps) > 1 or step.action not in ("patch", "rollback", "revert"):
            blocks.append(
                Text(text=f"{_verb(step)} `{step.target}` {step.namespace}".strip(), style="strong")
            )
        blocks.append(Code(text=step.diff, language="diff", filename=f"{change.id}-{number}.diff"))
        blocks += [Text(text=warning, style="warning") for warning in step.warnings]
    footer = t("Change {id}", id=change.id)
    if change.status == "proposed":
        expiry = f"{datetime.fromtimestamp(change.expires_at, UTC):%H:%M}"
        footer += " · " + t("nothing is applied until it is approved · expires at {time} UTC", time=expiry)
    return Card(
        title=f"{heading}: {_describe_targets(change)}",
        tone=tone,
        blocks=[*blocks, Text(text=footer, style="note")],
        buttons=_buttons(change),
        ping=[Mention(id=approver) for approver in approvers] if change.status == "proposed" else [],
    )


def build_failure_reply(change: Change) -> Card:
    """Build the message that mentions the requester and the approver of a failed or unhealthy change."""
    values = {"id": change.id, "targets": _describe_targets(change)}
    if change.status == "failed":
        text = t("The change `{id}` to {targets} failed. Its card has the details.", **values)
    else:
        text = t("After the change `{id}`, {targets} is unhealthy. Its card has the details.", **values)
    people = (change.origin, change.decided_by)
    user_ids = [person.user for person in people if person and person.platform == change.place.platform]
    return Card(blocks=[Text(text=text)], ping=[Mention(id=user_id) for user_id in dict.fromkeys(user_ids)])


def build_announcement(change: Change, steps: list[Step], place: Place) -> Card:
    """Build the summary, for the channel `place`, of `steps` of a change that was approved in private."""
    shown = change.model_copy(update={"steps": steps, "place": place})
    heading, tone = _heading(change)
    blocks: list[Block] = [
        Text(text=t("This change was approved in a direct message.")),
        Facts(items=_facts(shown)),
    ]
    for number, step in enumerate(steps, 1):
        blocks.append(Code(text=step.diff, language="diff", filename=f"{change.id}-{number}.diff"))
    blocks.append(Text(text=t("Change {id}", id=change.id), style="note"))
    return Card(title=f"{heading}: {_describe_targets(shown)}", tone=tone, blocks=blocks)


def progress_blocks(change: Change) -> list[Block]:
    blocks = [block for step in change.steps for block in _outcome(change, step)]
    if change.corrected_from:
        return [Text(text=t("A later check corrected the first verdict."), style="note"), *blocks]
    return blocks


def _describe_targets(change: Change) -> str:
    return change.targets if len(change.steps) < 3 else t("{count} objects", count=len(change.steps))


def _heading(change: Change) -> tuple[str, Tone]:
    # "Healthy" is only said of what was watched coming up.
    watched = any(step.verified for step in change.steps)
    has_same_errors = all(step.has_same_errors for step in change.steps if step.state == "unhealthy")
    headings: dict[str, tuple[str, Tone]] = {
        "proposed": (t("Approval needed"), "waiting"),
        "approved": (t("Approved, applying"), "working"),
        "applied": (t("Ready, still checking") if change.is_ready else t("Rolling out"), "working"),
        "healthy": (t("Applied and healthy") if watched else t("Applied"), "good"),
        "unhealthy": (
            t("Applied, and the errors continue") if has_same_errors else t("Applied, but unhealthy"),
            "bad",
        ),
        "unverified": (t("Applied, but not verified"), "waiting"),
        "failed": (t("Failed"), "bad"),
        "rejected": (t("Rejected"), "muted"),
        "expired": (t("Expired"), "muted"),
        "withdrawn": (t("Withdrawn"), "muted"),
        "stale": (t("Stale, not applied"), "muted"),
    }
    return headings[change.status]


def _facts(change: Change) -> list[tuple[str, str | Mention]]:
    def person(origin: Origin) -> str | Mention:
        return (
            Mention(id=origin.user)
            if origin.platform == change.place.platform
            else origin.actor.removeprefix("http:")
        )

    facts: list[tuple[str, str | Mention]] = [(t("Cluster"), change.cluster)]
    if change.namespaces:
        facts.append((t("Namespace"), ", ".join(change.namespaces)))
    facts.append((t("Requested by"), person(change.origin)))
    if change.decided_by:
        declined = {"rejected": t("Rejected by"), "withdrawn": t("Sent back by")}
        facts.append((declined.get(change.status, t("Approved by")), person(change.decided_by)))
    return facts


def _verb(step: Step) -> str:
    return {"create": t("Create"), "delete": t("Delete"), "call": t("Call")}.get(step.action, t("Edit"))


def _outcome(change: Change, step: Step) -> list[Block]:
    blocks = cause_blocks(step.report, limit=2) if step.report else []
    line = step.detail
    if len(change.steps) > 1 and change.status in ("applied", "failed", *VERDICTS):
        states = {
            "written": t("applied"),
            "healthy": t("done"),
            "unhealthy": t("unhealthy"),
            "unverified": t("not verified"),
            "failed": t("failed"),
        }
        line = f"`{step.target}`: {states.get(step.state, t('not applied'))}. {step.detail}".strip()
    blocks += [Text(text=note, style="note") for note in step.notes]
    return [Text(text=line), *blocks] if line else blocks


def _buttons(change: Change) -> list[Button]:
    if change.status == "proposed":
        return [
            Button(label=t("Approve"), action="approve", value=change.id, style="primary"),
            Button(label=t("Reject"), action="reject", value=change.id, style="danger"),
            Button(label=t("Revise"), action="revise", value=change.id, asks=t("What should be different?")),
        ]
    if change.status == "approved":
        return []
    undo = Button(
        label=t("Undo"),
        action="undo",
        value=change.id,
        style="normal" if change.status in ("healthy", "unverified") or change.is_ready else "danger",
    )
    fixes = (fix for step in change.steps if step.report for fix in fixes_of(step.report))
    others = fix_buttons(fix for fix in fixes if not fix.command.startswith("rollback"))
    return [undo, *others] if change.undoable else others
