"""The simple arguments of `patch_deployment` (image, env, resources, restart) as a patch."""

import re
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import Any

from agent.cluster.kinds import suggestion
from agent.cluster.objects import Object, dig, label_of, name_of
from agent.cluster.quantities import is_quantity, quantity
from agent.cluster.workloads import ROLLING_KINDS, pod_spec, repository, template_path
from agent.errors import UserError
from agent.i18n import t
from agent.prompts.instructions import InstructionError

_BARE_TAG = re.compile(r":?\w[\w.-]*")
# In `CONTAINER=IMAGE` a bare word is an image, except for these, which are no plausible image name.
_EVIDENT_TAG = re.compile(r":\w[\w.-]*|v?\d+(?:[._-][\w.-]*)?|latest")
_CONTAINER_LISTS = ("initContainers", "containers")


class Shortcuts:
    def __init__(self, workload: Object, container: str) -> None:
        self._workload = workload
        self._container = container
        self._spec = pod_spec(workload)
        self._template: Object = {}

    def patch(self) -> Object:
        patch = self._template
        for key in reversed(template_path(self._workload["kind"])) if patch else ():
            patch = {key: patch}
        return patch

    def image(self, given: str) -> None:
        """An image, a bare tag, or kubectl's `container=image` pairs."""
        pairs = [pair.rpartition("=") for pair in given.split()]
        if len(pairs) > 1 and any(name == "*" for name, _, _ in pairs):
            raise UserError(t("`*` already names every container, so it cannot be combined with another."))
        for name, _, image in pairs:
            for container in self._select_containers(name):
                source = repository(container.get("image", ""))
                tag_pattern = _EVIDENT_TAG if name else _BARE_TAG
                is_tag = tag_pattern.fullmatch(image) and image != source.rpartition("/")[2]
                self._get_entry(container)["image"] = f"{source}:{image.lstrip(':')}" if is_tag else image

    def env(self, values: Mapping[str, str | None]) -> None:
        selected = self._select_containers()
        present = [variable["name"] for container in selected for variable in container.get("env", [])]
        for name, value in values.items():
            if value is None and name not in present:
                raise UserError(
                    t("`{name}` is not set on this container.", name=name) + suggestion(name, present)
                )
        for container in selected:
            if fields := _build_env_patch(container, values):
                self._get_entry(container).update(fields)

    def resources(self, side: str, amounts: Mapping[str, str]) -> None:
        for amount in amounts.values():
            if not is_quantity(amount):
                raise UserError(
                    t("`{amount}` is not a quantity. Write it as `512Mi`, `1Gi` or `250m`.", amount=amount)
                )
        memory = amounts.get("memory", "")
        for container in self._select_containers():
            requested = dig(container, "resources", "requests", "memory", default=0)
            # The dry run would refuse it without saying what was meant.
            if side == "limits" and memory.endswith("m") and quantity(memory) < quantity(requested):
                raise UserError(
                    t(
                        "`{memory}` of memory is less than a megabyte. Did you mean `{meant}`?",
                        memory=memory,
                        meant=f"{memory[:-1]}Mi",
                    )
                )
            self._get_entry(container).setdefault("resources", {})[side] = dict(amounts)

    def restart(self, at: float) -> None:
        if self._workload["kind"] not in ROLLING_KINDS:
            raise UserError(t("A {kind} cannot be restarted.", kind=self._workload["kind"]))
        check_not_paused(self._workload)
        stamp = datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")
        self._template["metadata"] = {"annotations": {"kubectl.kubernetes.io/restartedAt": stamp}}

    def _select_containers(self, pattern: str = "") -> list[Object]:
        """The containers and init containers whose name matches the glob `pattern`, or else the default."""
        candidates = [container for key in _CONTAINER_LISTS for container in self._spec.get(key) or []]
        pattern = pattern or self._container or self._main_container()
        if selected := [container for container in candidates if fnmatchcase(container["name"], pattern)]:
            return selected
        names = ", ".join(container["name"] for container in candidates)
        message = t("Name one of the containers with `-c`: {names}.", names=names)
        raise UserError(
            t("There is no container `{name}`.", name=pattern) + " " + message if pattern else message
        )

    def _get_entry(self, container: Object) -> Object:
        """The entry for `container` in the patch, which is added on first use."""
        key = "containers" if container in self._spec["containers"] else "initContainers"
        entries: list[Object] = self._template.setdefault("spec", {}).setdefault(key, [])
        if not any(entry["name"] == container["name"] for entry in entries):
            entries.append({"name": container["name"]})
            # A strategic merge reorders a list to agree with the order of the patch's entries.
            names = [other["name"] for other in self._spec[key]]
            entries.sort(key=lambda entry: names.index(entry["name"]))
        return next(entry for entry in entries if entry["name"] == container["name"])

    def _main_container(self) -> str:
        names = [container["name"] for container in self._spec.get("containers", [])]
        path = (*template_path(self._workload["kind"]), "metadata", "annotations")
        marked = dig(self._workload, *path, "kubectl.kubernetes.io/default-container")
        return str(
            names[0]
            if len(names) == 1
            else marked or (name_of(self._workload) in names and name_of(self._workload)) or ""
        )


def _build_env_patch(container: Object, values: Mapping[str, str | None]) -> Object:
    """The strategic merge fields that apply `values` to `container`. Empty if they have no effect on it."""
    counts = Counter(variable["name"] for variable in container.get("env", []))
    # A strategic merge would put new variables first, ahead of those that they may refer to.
    order = [name for name in dict.fromkeys([*counts, *values]) if values.get(name, "") is not None]
    assigned = [{"name": name, "value": values[name], "valueFrom": None} for name in order if name in values]
    # A merge updates only the first entry of a name, and the container gets the last. A deletion removes all.
    deleted = [
        {"name": name, "$patch": "delete"}
        for name, value in values.items()
        if counts[name] > (0 if value is None else 1)
    ]
    if not assigned and not deleted:
        return {}
    return {"env": [*assigned, *deleted], "$setElementOrder/env": [{"name": name} for name in order]}


def check_not_paused(workload: Object) -> None:
    """Raise UserError for a paused Deployment, which kubectl neither restarts nor rolls back."""
    if workload["kind"] == "Deployment" and dig(workload, "spec", "paused"):
        raise UserError(
            t(
                "`{name}` is paused, so no pod would be replaced. First run `rollout resume {name}`.",
                name=label_of(workload),
            )
        )


def combined(first: Any, second: Any) -> Any:
    """Two strategic patches as one."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first | {key: combined(first.get(key), value) for key, value in second.items()}
    if isinstance(first, list) and isinstance(second, list):
        raise InstructionError(
            "Give a container's changes either in `patch` or in the simple arguments, not in both."
        )
    return second
