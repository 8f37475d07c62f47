"""The `access:` and `impersonation:` sections of the settings."""

import re
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from agent.cluster.scope import Scope
from agent.config import (
    ChatId,
    ChatIdOrWildcard,
    NamespacePattern,
    Section,
    SubjectName,
    build_name_validator,
)
from agent.i18n import Language

_one_or_many = BeforeValidator(lambda given: [given] if isinstance(given, str) else given or [])
_stripped = BeforeValidator(lambda given: given.strip() if isinstance(given, str) else given)
Ids = Annotated[tuple[Annotated[ChatIdOrWildcard, _stripped], ...], _one_or_many]
_Subject = Annotated[SubjectName, _stripped]
# The chart derives RBAC from these, and takes only `*` and `?` for wildcards.
_Namespace = Annotated[
    NamespacePattern, _stripped, build_name_validator(r"[^\[]+", "a namespace, or a pattern with * and ?")
]


def platform_of(some_id: str) -> str:
    """An ID's shape says whose it is, so an identity on one platform is never one on another."""
    if some_id.startswith("token:"):
        return "http"
    # Feishu's chats and people have a prefix, and its user groups are in lower case.
    return "feishu" if re.fullmatch(r"o[cu]_.*|[a-z0-9]+", some_id) else "slack"


class Rule(Section):
    channels: Ids = ()
    """Slack channel IDs or Feishu chat IDs. `*` is every channel that the bot is in."""
    users: Ids = ()
    """People, user groups and `token:NAME`s who may use these namespaces directly. Approvers may too."""
    namespaces: Annotated[tuple[_Namespace, ...], _one_or_many, Field(min_length=1)]
    """Names, or patterns such as `team-*`. `*` also opens cluster-wide kinds."""
    approvers: Ids = ()
    """People, user groups and tokens. With none, the rule is read-only."""
    two_person: bool = False
    """The requester cannot approve."""
    guests: Ids = ()
    """Guests and other organisations' users who are let in. Being in `users` or `approvers` does the same."""
    shared_channels: Ids = ()
    """Those of `channels` that may be used although they are shared with another organisation."""
    language: Language | None = None
    """`en` or `zh`, for these channels."""
    watch: bool = False
    """Watch these namespaces, and open incidents in the first channel."""

    @model_validator(mode="after")
    def _names_someone(self) -> Self:
        if not (self.channels or self.users or self.approvers):
            raise ValueError("a rule needs channels or users")
        if self.watch and self.channels[:1] in ((), ("*",)):
            raise ValueError("watch needs a channel ID to post in")
        return self

    @property
    def scope(self) -> Scope:
        return Scope(namespaces=self.namespaces)


class Account(Section):
    user: _Subject
    """The Kubernetes user name."""
    groups: Annotated[tuple[_Subject, ...], _one_or_many] = ()
    """Its groups."""

    @model_validator(mode="after")
    def _is_a_person(self) -> Self:
        if any(name.lower().startswith("system:") for name in (self.user, *self.groups)):
            raise ValueError("nobody may be mapped to a system: identity")
        return self


class Impersonation(Section):
    enabled: bool = False
    """Read as the asker and write as the approver. A person who is not listed is refused."""
    users: dict[ChatId, Account] = Field(default_factory=dict)
    """Accounts, by chat user ID or `token:NAME`."""
