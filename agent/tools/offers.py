"""An edit that the user did not ask for, as a button that proposes it when clicked."""

import json
import shlex
from collections.abc import Sequence

from langchain_core.messages import ToolCall

from agent.artifacts import Answer, Fix
from agent.changes.model import Edit, Patch, Rollback
from agent.i18n import t
from agent.prompts.instructions import Instruction, InstructionError
from agent.redaction import MASK, redact
from agent.tools.base import Result
from agent.tools.call_summary import summarize_call

_MAX_COMMAND_CHARACTERS = 1400
_MAX_LABEL_CHARACTERS = 70


def offer_fix(call: ToolCall, edits: Sequence[Edit]) -> Result:
    """Raises InstructionError for `edits` that no chat command can express."""
    match edits:
        case [Patch() as edit]:
            command = (
                f"patch {edit.kind}/{edit.name} -n {edit.namespace} -p {shlex.quote(json.dumps(edit.patch))}"
            )
        case [Rollback() as edit]:
            command = f"rollback {edit.kind}/{edit.name} -n {edit.namespace} --to-revision {edit.revision}"
        case _:
            raise InstructionError(Instruction.CHANGE_NOT_REQUESTED)
    if len(command) > _MAX_COMMAND_CHARACTERS or MASK in redact(command):
        raise InstructionError(Instruction.CHANGE_NOT_REQUESTED)
    action = summarize_call(call, edit.name)
    fix = Fix(label=t("Propose: {action}", action=action)[:_MAX_LABEL_CHARACTERS], command=command)
    return Result(
        f"{Instruction.CHANGE_NOT_REQUESTED} {Instruction.FIX_OFFERED}", [Answer(text="", fixes=[fix])]
    )
