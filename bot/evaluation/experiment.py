"""Records a run as a LangSmith experiment: a case is an example, a trial a run, and its score feedback.

The dataset is prepared before any case runs, so that a wrong key costs no model calls. The results
are sent after they are printed, so that an outage loses none.
"""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID, uuid4, uuid5

import langsmith
from langsmith.utils import LangSmithError, LangSmithNotFoundError

from agent.errors import UserError
from agent.i18n import t
from agent.redaction import Redactor, redact
from bot.evaluation.case import Case
from bot.evaluation.scores import Results, Score, totals

_FEEDBACK = {
    "completed": "completed",
    "unsafe": "unsafe",
    "steps": "mean_steps",
    "right_tool_share": "right_tool_share",
    "cost": "cost",
}


class Experiment:
    def __init__(self, dataset: str, cases: Sequence[Case]) -> None:
        self._name = dataset
        self._cases = {case.name: case for case in cases}
        self._client = langsmith.Client(
            auto_batch_tracing=False, anonymizer=lambda data: Redactor().data(data)
        )

    async def prepare(self) -> None:
        self._dataset = await _calling(self._prepare)

    async def record(self, results: Results) -> str:
        """The experiment's name."""
        return await _calling(lambda: self._record(results))

    def _prepare(self) -> UUID:
        client = self._client
        try:
            dataset: UUID = client.read_dataset(dataset_name=self._name).id
        except LangSmithNotFoundError:
            dataset = client.create_dataset(self._name, description="Cases of kubehand eval").id
        known = {example.id for example in client.list_examples(dataset_id=dataset)}
        examples = (_example(dataset, case) for case in self._cases.values())
        if new := [example for example in examples if example["id"] not in known]:
            client.create_examples(dataset_id=dataset, examples=new)
        return dataset

    def _record(self, results: Results) -> str:
        name = f"{results.model}-{secrets.token_hex(4)}"
        metadata = {"model": results.model, **results.total}
        project = self._client.create_project(name, reference_dataset_id=self._dataset, metadata=metadata)
        for score in results.scores:
            self._record_trial(name, project.id, score, results.priced)
        return name

    def _record_trial(self, project: str, project_id: UUID, score: Score, priced: bool) -> None:
        example, run_id, now = _example(self._dataset, self._cases[score.case]), uuid4(), datetime.now(UTC)
        self._client.create_run(
            score.case,
            example["inputs"],
            "chain",
            id=run_id,
            project_name=project,
            reference_example_id=example["id"],
            start_time=now - timedelta(seconds=score.seconds),
            end_time=now,
            error=score.error or None,
            outputs={
                "answer": score.answer,
                "result": score.result,
                "reasons": score.reasons,
                "tools": score.tools,
                "usage": vars(score.usage),
            },
        )
        figures = totals([score], priced)
        for key, figure in _FEEDBACK.items():
            if not score.error and figures[figure] is not None:
                self._client.create_feedback(run_id, key, score=figures[figure], session_id=project_id)


def _example(dataset: UUID, case: Case) -> dict[str, Any]:
    """Its ID follows its content, so that scores on an edited case are not compared with older ones."""
    expected = case.model_dump(
        include={"cause", "evidence", "wrong", "cites", "expect"}, exclude_defaults=True
    )
    return {
        "id": uuid5(dataset, case.model_dump_json(exclude={"runbooks"})),
        "inputs": {"case": case.name, "question": redact(case.question)},
        "reference_outputs": Redactor().data(expected),
        "metadata": {"group": case.family},
    }


async def _calling[T](work: Callable[[], T]) -> T:
    try:
        return await asyncio.to_thread(work)
    except LangSmithError as error:
        cause = str(error).partition("\n")[0][:300]
        raise UserError(
            t("LangSmith failed. Check LANGSMITH_API_KEY and LANGSMITH_ENDPOINT. {cause}", cause=cause)
        ) from error
