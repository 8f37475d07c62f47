"""The `prometheus:` section of the settings."""

import re
from typing import Annotated

from pydantic import Field, StringConstraints, field_validator

from agent.config import Section

LabelName = Annotated[str, StringConstraints(pattern=r"^[a-zA-Z_][a-zA-Z0-9_]*$")]


class PrometheusSettings(Section):
    url: str = ""
    """Turns on the `metrics` command and the query tool."""
    namespace_label: LabelName = "namespace"
    """The label that says which namespace a series belongs to."""
    labels: dict[LabelName, str] = Field(default_factory=dict)
    """Added to every selector. Where one store holds several clusters, name this one: `{cluster: eu}`."""
    tenant: str = Field("", pattern=r"^[!-~]*$")
    """Sent as `X-Scope-OrgID`, for Mimir and Cortex."""
    max_days: float = Field(31, gt=0)
    """How far back a query may reach, counting its ranges and offsets."""
    timeout_seconds: float = Field(20, gt=0)
    """A query that takes longer is stopped."""

    @field_validator("url")
    @classmethod
    def _is_an_address(cls, url: str) -> str:
        if url and not re.fullmatch(r"https?://[^/@?#\s]+(/[^?#\s]*)?", url):
            raise ValueError("give http(s)://HOST[/PATH]; a token goes in KUBEHAND_PROMETHEUS_TOKEN")
        return url.rstrip("/")
