"""An error together with the pod that logged it, and the mistake that a rule finds in the two."""

import re
from dataclasses import dataclass

from agent.artifacts import Fix
from agent.cluster.objects import Object
from agent.diagnosis.case import Case

_PATH = re.compile(r"(?<![\w:/.])(?:/[\w.@-]*[\w@-]){1,12}")


@dataclass(frozen=True)
class Culprit:
    cause: str
    advice: str
    fix: Fix | None = None


@dataclass(frozen=True)
class Scene:
    case: Case
    spec: Object
    container: Object
    text: str

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.text, re.IGNORECASE))

    @property
    def security(self) -> Object:
        return dict(self.spec.get("securityContext", {}) | self.container.get("securityContext", {}))

    @property
    def paths(self) -> list[str]:
        return _PATH.findall(self.text)[:20]


def has_word(text: str, word: str) -> bool:
    return len(word) > 1 and bool(re.search(rf"(?<![A-Za-z0-9]){re.escape(word)}(?![A-Za-z0-9])", text))
