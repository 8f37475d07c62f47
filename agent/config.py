"""The base of every settings section, and the types of the names that settings list.

`[kube-system，shop]` is valid YAML: one entry, which matches no namespace. These types refuse such an entry.
"""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

_DNS_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
_WILDCARD = r"(?:[*?]|\[!?[a-z0-9-]+\])"
_CORE_RESOURCES = (
    "bindings|componentstatuses|configmaps|endpoints|events|limitranges|namespaces|nodes|persistentvolumeclaims|"
    "persistentvolumes|pods|podtemplates|replicationcontrollers|resourcequotas|secrets|serviceaccounts|services"
)
# What an input method or a word processor puts in place of YAML's commas, quotes and brackets.
_MISTYPED_PUNCTUATION = "，、；“”„「」『』【】［］＂＇"
_LIST_HINT = "write a list as [a, b], with ASCII punctuation"


class Section(BaseModel):
    """Keys are camelCase in YAML, as in Kubernetes and Helm. An unknown key is an error.

    A docstring under each field is its entry in the settings reference.
    """

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
    )


def build_name_validator(pattern: str, description: str) -> AfterValidator:
    """Refuses an entry that does not match `pattern` in full, as "ENTRY is not `description`"."""

    def validate_name(entry: str) -> str:
        if entry.isprintable() and re.fullmatch(pattern, entry):
            return entry
        has_separator = re.search(rf"[\s,;{_MISTYPED_PUNCTUATION}]", entry)
        raise ValueError(f"{entry!r} is not {description}" + (f"; {_LIST_HINT}" if has_separator else ""))

    return AfterValidator(validate_name)


def _refuse_display_name(entry: str) -> str:
    if entry.startswith(("#", "@")):
        raise ValueError(f"{entry} is a name; use IDs, which the bot tells anyone whom it refuses")
    return entry


def _build_free_text_pattern(excluded: str = "") -> str:
    """Any script and inner spaces. A single curly quote may be an apostrophe, so only a leading one is refused."""
    return rf"(?![ ‘’])[^{excluded}{_MISTYPED_PUNCTUATION}]+(?<! )"


_CHAT_ID = r"[A-Za-z0-9_:.-]+"
ChatId = Annotated[str, AfterValidator(_refuse_display_name), build_name_validator(_CHAT_ID, "one ID")]
ChatIdOrWildcard = Annotated[
    str, AfterValidator(_refuse_display_name), build_name_validator(rf"{_CHAT_ID}|\*", "one ID")
]
NamespacePattern = Annotated[
    str,
    build_name_validator(
        rf"{_DNS_LABEL}|(?!-)(?:[a-z0-9-]*{_WILDCARD})+[a-z0-9-]*(?<!-)",
        "one namespace or pattern, such as shop or team-*",
    ),
]
ResourceName = Annotated[
    str,
    build_name_validator(
        rf"{_CORE_RESOURCES}|{_DNS_LABEL}(?:\.{_DNS_LABEL})+",
        "one kind as plural.group, such as deployments.apps or services",
    ),
]
# An LDAP name has ASCII commas: `CN=Ops,OU=Groups`.
SubjectName = Annotated[str, build_name_validator(_build_free_text_pattern(), "one user or group")]
ToolName = Annotated[str, build_name_validator(_build_free_text_pattern(",;"), "one tool name")]
HeaderName = Annotated[str, build_name_validator(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", "an HTTP header name")]
VariableName = Annotated[str, build_name_validator(r"[A-Za-z0-9_.-]+", "an environment variable name")]
