"""What a workload or its namespace asks of the operator. Whoever can edit either can write anything here."""

from typing import NamedTuple

from agent.cluster.objects import Object, dig
from agent.redaction import redact

PREFIX = "kubehand.io/"
_LONGEST_READ = 4000


class Wishes(NamedTuple):
    mute: str = ""
    channel: str = ""
    owner: str = ""
    runbook: str = ""

    @property
    def muted(self) -> bool:
        return self.mute.lower() in ("true", "yes", "on", "1")

    def over(self, defaults: Wishes) -> Wishes:
        return Wishes(*(own or default for own, default in zip(self, defaults, strict=True)))


def wishes_in(obj: Object | None) -> Wishes:
    annotations = dig(obj, "metadata", "annotations", default={})
    return Wishes(*(annotations.get(PREFIX + name, "").strip() for name in Wishes._fields))


def one_line(untrusted: str, most: int) -> str:
    """Redacted before it is cut, so that the cut cannot leave half of a credential behind."""
    if not untrusted:
        return ""
    words = redact(untrusted[:_LONGEST_READ]).split()
    text = "".join(filter(str.isprintable, " ".join(words)))
    return text if len(text) <= most else f"{text[: most - 1]}…"
