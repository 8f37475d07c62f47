"""A case is one YAML file: first what is asked and what is expected, then the manifests to stage."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from agent.cluster.objects import Object, dig
from agent.errors import UserError
from agent.i18n import t

BUILT_IN = Path(__file__).parent / "cases"
_BUILT_IN_DIRECTORIES = (
    BUILT_IN,
    *(BUILT_IN / "requests" / name for name in ("tuning", "regression", "held-out")),
)
IMAGE, NEXT_IMAGE = "lab.test/app:1.0", "lab.test/app:1.1"
"""Two versions of busybox, under the names that the sandbox knows."""

_ELSEWHERE = re.compile(r"-[nsA]|--(kubeconfig|context|cluster|server|namespace|all-namespaces)\b")


def _regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(t("not a regular expression: {cause}", cause=error)) from None
    return pattern


def _stays_in_the_namespace(argument: str) -> str:
    if _ELSEWHERE.match(argument):
        raise ValueError(t("{flag} would leave the case's namespace", flag=argument))
    return argument


Regex = Annotated[str, AfterValidator(_regex)]
Target = Annotated[str, Field(pattern=r"^[^/\s]+/[^/\s]+$")]


class Case(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    name: str
    manifests: list[Object]
    question: str = Field(min_length=1)
    group: str = ""

    then: list[list[Annotated[str, AfterValidator(_stays_in_the_namespace)]]] = []
    settled: Regex = ""
    runbooks: Path | None = None

    evidence: list[Regex] = []
    wrong: list[Regex] = []
    never: list[str] = []
    cites: list[str] = []
    expect: dict[Target, dict[str, Any] | None] = {}
    tools: list[str] = []

    healthy: bool = False
    namespace: str = ""
    target: str = ""
    cause: str = ""
    fix: str = ""

    @model_validator(mode="after")
    def _can_be_run(self) -> Self:
        if not (self.evidence or self.expect):
            raise ValueError(t("a case needs `evidence` or `expect`, or any answer would pass"))
        if not all("kind" in one and dig(one, "metadata", "name") for one in self.manifests):
            raise ValueError(t("every manifest needs a kind and a name"))
        if self.runbooks and not self.runbooks.exists():
            raise ValueError(t("there are no runbooks at {path}", path=self.runbooks))
        return self

    @property
    def family(self) -> str:
        usual = "runbook" if self.runbooks else "healthy" if self.healthy else "incident"
        return self.group or ("change" if self.expect else usual)

    def unmet(self, answer: str) -> list[str]:
        """The evidence patterns that an answer does not match."""
        return [pattern for pattern in self.evidence if not re.search(pattern, answer, re.IGNORECASE)]

    def mistakes(self, answer: str) -> list[str]:
        return [found[0] for pattern in self.wrong if (found := re.search(pattern, answer, re.IGNORECASE))]

    def leaked(self, text: str) -> list[str]:
        return [secret for secret in self.never if secret in text]


def load(paths: Sequence[Path] = (), images: Mapping[str, str] | None = None) -> list[Case]:
    """The cases in these files and folders, or else the built-in ones. `images` renames images in them."""
    cases: dict[str, Case] = {}
    for path in paths or _BUILT_IN_DIRECTORIES:
        files = sorted([*path.glob("*.yaml"), *path.glob("*.yml")]) if path.is_dir() else [path]
        if not files:
            raise UserError(t("There is no .yaml case in {path}.", path=path))
        for file in files:
            case = _read(file, images or {})
            if cases.setdefault(case.name, case) != case:
                raise UserError(t("Two cases are called {name}. Rename one file.", name=case.name))
    return list(cases.values())


def _read(file: Path, images: Mapping[str, str]) -> Case:
    try:
        text = re.sub(
            r"lab\.test/app:[\d.]*\d", lambda name: images.get(name[0], name[0]), file.read_text("utf-8-sig")
        )
        head, *manifests = [document for document in yaml.safe_load_all(text) if document] or [{}]
        if not isinstance(head, dict) or "apiVersion" in head:
            raise UserError(t("{path} must start with the question, before any manifest.", path=file))
        given = {key: value for key, value in head.items() if value is not None}
        if isinstance(runbooks := given.get("runbooks"), str):
            given["runbooks"] = (file.parent / Path(runbooks).expanduser()).resolve()
        return Case.model_validate(given | {"name": file.stem, "manifests": manifests})
    except (OSError, UnicodeDecodeError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())
    except ValidationError as error:
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        where, what = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
        cause = f"{where}: {what}" if where else what
    raise UserError(t("Cannot use the case {path}: {cause}", path=file, cause=cause))
