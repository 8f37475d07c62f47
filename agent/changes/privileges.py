"""What a pod may do to its node and its cluster, as sets that can be compared before and after."""

from collections.abc import Iterator
from typing import Any

from agent.cluster.objects import Object, dig
from agent.cluster.workloads import containers

_SECRET_KEYS = ("secretKeyRef", "secretRef", "secret", "nodePublishSecretRef")
_APPARMOR = "container.apparmor.security.beta.kubernetes.io/"


def templates(value: Any) -> Iterator[Object]:
    """Every pod template in an object, wherever its kind keeps them."""
    if isinstance(value, dict):
        if isinstance(dig(value, "spec", "containers"), list):
            yield value
        else:
            yield from templates(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from templates(item)


def gained(before: Object | None, after: Object) -> list[str]:
    return sorted(_powers(after) - _powers(before or {}))


def loosened(before: Object | None, after: Object) -> list[str]:
    old, new = _restraints(before or {}), _restraints(after)
    # A new container is held to what all of its neighbours had.
    common = set.intersection(*old.values()) if old else set()
    return sorted(f"{name}: no longer {rule}" for name in new for rule in old.get(name, common) - new[name])


def find_possible_root_containers(obj: Object) -> set[str]:
    """The containers with neither `runAsNonRoot` nor a non-zero `runAsUser`. The image's user is not in `obj`."""
    return {name for name, restraints in _restraints(obj).items() if "runAsNonRoot" not in restraints}


def find_new_secrets(before: Object | None, after: Object | None) -> list[str]:
    """The Secrets, as `name` or `name/key`, that the pods of `after` can read and those of `before` cannot."""
    old, new = (set(_list_secrets(list(templates(obj)))) for obj in (before, after))
    return sorted(secret for secret in new - old if secret.partition("/")[0] not in old)


def _list_secrets(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _list_secrets(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key == "secretName":
                yield str(item)
            elif key in _SECRET_KEYS and dig(item, "name"):
                yield "/".join(filter(None, (item["name"], item.get("key"))))
            else:
                yield from _list_secrets(item)


def _powers(obj: Object) -> set[str]:
    found = {f"externalIPs {address}" for address in dig(obj, "spec", "externalIPs", default=[])}
    for template in templates(obj):
        spec = template["spec"]
        found |= {key for key in ("hostNetwork", "hostPID", "hostIPC") if spec.get(key)}
        found.add(f"serviceAccountName {spec.get('serviceAccountName') or 'default'}")
        found |= {f"sysctl {entry['name']}" for entry in dig(spec, "securityContext", "sysctls", default=[])}
        annotations = dig(template, "metadata", "annotations", default={})
        found |= {
            key for key, value in annotations.items() if key.startswith(_APPARMOR) and value == "unconfined"
        }
        host_paths = {
            v["name"]: v["hostPath"]["path"] for v in spec.get("volumes") or [] if v.get("hostPath")
        }
        found |= {f"hostPath {path}" for path in host_paths.values()}
        for container in containers(spec):
            found |= {
                f"{container['name']}: {power}" for power in _container_powers(spec, container, host_paths)
            }
    if not obj:
        found.add("serviceAccountName default")
    return found


def _context(spec: Object, container: Object) -> Object:
    return {**(spec.get("securityContext") or {}), **(container.get("securityContext") or {})}


def _container_powers(spec: Object, container: Object, host_paths: dict[str, str]) -> Iterator[str]:
    context = _context(spec, container)
    yield from (key for key in ("privileged", "allowPrivilegeEscalation") if context.get(key))
    yield from (f"capability {name}" for name in dig(context, "capabilities", "add", default=[]))
    yield from (
        f"hostPort {port['hostPort']}" for port in container.get("ports") or [] if port.get("hostPort")
    )
    for *path, widest in (
        ("runAsUser", 0),
        ("runAsGroup", 0),
        ("fsGroup", 0),
        ("procMount", "Unmasked"),
        ("seccompProfile", "type", "Unconfined"),
        ("appArmorProfile", "type", "Unconfined"),
        ("windowsOptions", "hostProcess", True),
    ):
        if dig(context, *map(str, path)) == widest:
            yield f"{path[0]} {widest}"
    if 0 in dig(context, "supplementalGroups", default=[]):
        yield "supplementalGroups 0"
    if selinux := dig(context, "seLinuxOptions", "type"):
        yield f"seLinuxOptions {selinux}"
    for mount in container.get("volumeMounts") or []:
        if mount["name"] in host_paths:
            host_path = f"{host_paths[mount['name']]}/{mount.get('subPath') or mount.get('subPathExpr', '')}"
            yield f"reads hostPath {host_path}"
            if not mount.get("readOnly"):
                yield f"writes hostPath {host_path}"


def _restraints(obj: Object) -> dict[str, set[str]]:
    found = {}
    for spec in (template["spec"] for template in templates(obj)):
        for container in containers(spec):
            context = _context(spec, container)
            dropped = dig(context, "capabilities", "drop", default=[])
            held = {
                "allowPrivilegeEscalation false": context.get("allowPrivilegeEscalation") is False,
                "runAsNonRoot": context.get("runAsNonRoot") or context.get("runAsUser"),
                "seccompProfile": context.get("seccompProfile"),
                "hostUsers false": spec.get("hostUsers") is False,
                "automountServiceAccountToken false": spec.get("automountServiceAccountToken") is False,
                "drops capabilities": dropped,
                "drops ALL": "ALL" in dropped,
            }
            found[container["name"]] = {rule for rule, holds in held.items() if holds}
    return found
