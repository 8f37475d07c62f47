"""The agent's reply as cards."""

from agent.artifacts import Answer, Attachment, Listing, Report
from agent.i18n import t
from agent.reply import Reply
from bot.cards.report import cause_blocks, fix_buttons, fixes_of, report_card
from bot.replies import Block, Button, Card, Code, Links, Markdown, Text


def reply_cards(reply: Reply) -> list[Card]:
    """Empty when a change's own card is all that there is to show."""
    cards = [_answer(reply)] if reply.text else []
    for artifact in reply.artifacts:
        if isinstance(artifact, Report):
            cards.append(report_card(artifact))
        elif isinstance(artifact, Listing):
            blocks: list[Text | Code] = [
                Text(text=artifact.title, style="strong"),
                Code(text=artifact.text),
                Text(text=artifact.note, style="note"),
            ]
            cards.append(Card(blocks=[b for b in blocks if b.text], buttons=fix_buttons(artifact.fixes)))
        elif isinstance(artifact, Answer) and artifact.text:
            cards.append(
                Card(
                    blocks=[Markdown(text=artifact.text), *_sources(artifact)],
                    buttons=fix_buttons(artifact.fixes),
                )
            )
    if reply.error:
        cards.append(Card.saying(reply.error))
    if question := reply.question:
        buttons = [
            Button(label=o[:70], action="choose", value=f"{question.id} {o}") for o in question.options
        ]
        cards.append(Card(blocks=[Text(text=question.text)], buttons=buttons))
    if files := [artifact for artifact in reply.artifacts if isinstance(artifact, Attachment)]:
        cards = cards or [Card.saying(", ".join(f"`{file.name}`" for file in files))]
        cards[-1].files = files
    if reply.unanswered:
        note = f"{reply.unanswered} {t('Commands and approvals still work: see `help`.')}"
        if cards:
            cards[-1].blocks.append(Text(text=note, style="note"))
        else:
            cards.append(Card.saying(note))
    return cards


def _answer(reply: Reply) -> Card:
    blocks: list[Block] = [Markdown(text=reply.text)]
    if reply.is_constrained:
        blocks += _build_evidence_blocks(reply)
    for artifact in reply.artifacts:
        if isinstance(artifact, Answer) and not artifact.text:
            blocks += _sources(artifact)
    runbooks = [report.runbook for report in reply.reports if report.runbook][:1]
    if links := {source.location: source for source in [*(p.source for p in reply.passages), *runbooks]}:
        blocks.append(Links(items=list(links.values())))
    if reply.is_change_unproposed:
        blocks.append(Text(text=t("I have not proposed or changed anything."), style="note"))
    fixes = [*(fix for report in reply.reports for fix in fixes_of(report)), *reply.fixes]
    return Card(blocks=blocks, buttons=fix_buttons(fixes))


def _build_evidence_blocks(reply: Reply) -> list[Block]:
    """What a small model's sentence rests on, word for word, so that a reader can check it."""
    blocks = [block for report in reply.reports for block in cause_blocks(report, limit=1)]
    if reply.passages:
        return [*blocks, Code(text=reply.passages[0].text, filename="runbook.md")]
    if blocks:
        return blocks
    summaries = (Text(text=report.summary, style="note") for report in reply.reports)
    return [*summaries, *(Code(text=text, filename="facts.txt") for text in reply.facts)]


def _sources(answer: Answer) -> list[Block]:
    blocks: list[Block] = [Links(items=answer.sources)] if answer.sources else []
    return [*blocks, Text(text=answer.note, style="note")] if answer.note else blocks
