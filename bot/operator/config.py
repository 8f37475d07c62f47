"""The `incidents:` section of the settings."""

from typing import Annotated

from pydantic import Field

from agent.config import Section, build_name_validator


class IncidentSettings(Section):
    grace_seconds: float = Field(60, ge=0)
    """How long a workload must stay unhealthy before an incident opens."""
    recovery_seconds: float = Field(30, ge=0)
    """How long it must stay healthy before the incident resolves."""
    reopen_seconds: float = Field(1800, ge=0)
    """A workload that fails again this soon after it recovered reopens the same thread."""
    mute_seconds: float = Field(3600, gt=0)
    """How long the Mute button lasts."""
    max_cards: int = Field(5, ge=0)
    """New cards for each channel in any five minutes. Further problems share one digest."""
    alert_channel: Annotated[str, build_name_validator(r"[A-Za-z0-9_-]*", "one channel ID")] = ""
    """The ID of the channel for alerts that name no namespace."""
    alert_expiry_seconds: float = Field(86400, gt=0)
    """An alert that Alertmanager has neither repeated nor resolved for this long is taken as over."""
    resync_seconds: float = Field(1800, ge=1)
    """How often everything is listed afresh, in case a watch has missed something."""
