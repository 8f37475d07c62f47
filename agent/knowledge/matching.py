"""Finds the page for a diagnosis or an alert, by name alone.

A link on a card is taken as advice, so a near miss is worse than none. A page matches a diagnosis
only when a heading names the fault and nothing foreign to it: "KubePodCrashLooping" suits any crash
loop, while "CephOSDCrashLooping" does not. It needs no embedder, so it adds no wait to a diagnosis.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import PurePosixPath
from urllib.parse import unquote

from agent.artifacts import Report, Source
from agent.knowledge.documents import Document, Hit
from agent.knowledge.terms import in_english, spaced, terms

# Other names for a fault, by a pattern for its code. The code's own words always count.
_NAMES = {
    "^oom": ("oom", "out of memory"),
    "crash|^exits-|^command-|^start-failed": ("crash loop",),
    "^image-": ("image pull",),
    "^insufficient|^node-selector|^nodes-|taint|affinity|^topology": (
        "unschedulable",
        "not scheduled",
        "pod pending",
        "failed scheduling",
    ),
    "^readiness|^probe-port": ("readiness probe", "pod not ready"),
    "^liveness|^probe-too-early": ("liveness probe",),
    "^selector-mismatch": ("no endpoints", "service selector"),
    "^claim-unbound|^storage-class": ("pvc pending",),
    "^hpa-at-maximum": ("hpa maxed out",),
    "^rollout-stalled": ("rollout stuck",),
    "^job-deadline": ("job failed",),
    "^evicted": ("evicted",),
}
_GENERIC = (
    "kube kubernetes k8s pod container deployment workload application service runbook playbook guide alert "
    "troubleshoot diagnose debug fix handle error err fail problem issue back off backoff kill killed "
    "out memory stuck state status start restart repeatedly"
)


@lru_cache(maxsize=20_000)
def _words(text: str) -> frozenset[str]:
    return frozenset(terms(" ".join(re.findall("[A-Za-z]+", spaced(in_english(text))))))


def runbook_for(report: Report, documents: Iterable[Document]) -> Source | None:
    if not report.findings:
        return None
    finding = report.findings[0]
    others = (name for pattern, names in _NAMES.items() if re.search(pattern, finding.code) for name in names)
    faults = [words for name in (finding.code, *others) if (words := _words(name))]
    workload = _words(finding.subject.rpartition("/")[2]) - _words(_GENERIC)
    expected = _words(_GENERIC).union(workload, _words(report.namespace), *faults)
    best: tuple[tuple[bool, int], Hit] | None = None
    for document in sorted(documents, key=lambda one: one.name):
        for position, chunk in enumerate(document.chunks):
            headings = [_words(heading) for heading in (document.title, *chunk.headings)]
            # A section counts if what stands above it is general, or is about this workload.
            for depth, heading in enumerate(headings):
                path = frozenset().union(*headings[: depth + 1])
                ours = bool(workload) and workload <= path
                if any(fault <= heading for fault in faults) and (ours or path <= expected):
                    if not best or (ours, -depth) > best[0]:
                        best = ((ours, -depth), Hit(document, position, 1))
                    break
    if not best:
        return None
    (_, depth), hit = best
    return Source(title=hit.heading, location=hit.link) if depth else hit.document.source


def page_named(url_or_name: str, documents: Iterable[Document]) -> Document | None:
    """By its link, its path, its file's name or its title, ignoring case and punctuation."""
    wanted = unquote(re.split(r"(?<=\S)[#?]", url_or_name.strip())[0]).strip("/`\"' ")
    steps = _steps(wanted)
    if not steps:
        return None

    def closeness(document: Document) -> int:
        own = _steps(document.name)
        if wanted in (unquote(document.link), document.name):
            return 100
        if own[-1:] != steps[-1:]:
            return int(_key(document.title) in (steps[-1], _key(wanted)))
        shared = next(
            (n for n, (a, b) in enumerate(zip(own[::-1], steps[::-1], strict=False)) if a != b), len(own)
        )
        # Every site has an index page: its name alone says nothing.
        return 0 if shared == 1 and len(steps) > 1 and steps[-1] in ("index", "readme") else 1 + shared

    best = max(sorted(documents, key=lambda one: one.name), key=closeness, default=None)
    return best if best and closeness(best) else None


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _steps(path: str) -> list[str]:
    bare = re.sub(r"(?i)\.(md|markdown|html?|txt|pdf|docx)$", "", path)
    return [key for part in PurePosixPath(bare).parts if (key := _key(part))]
