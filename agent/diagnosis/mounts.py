"""Culprits among files: what is mounted where, and who may use it."""

import posixpath
import re

from agent.cluster.objects import Object, dig
from agent.diagnosis import fixes
from agent.diagnosis.clues import DENIED, NO_SPACE, READ_ONLY
from agent.diagnosis.labels import listed, nearest
from agent.diagnosis.scene import Culprit, Scene
from agent.diagnosis.settings import (
    NOT_FOUND,
    command_line,
    mounted,
)
from agent.i18n import t


def _windows_script(scene: Scene) -> Culprit | None:
    if not (NOT_FOUND.search(scene.text) or scene.says(r"\r|\\r|\^M|illegal option|syntax error|bad interp")):
        return None
    used = f"{scene.text} {command_line(scene.container)}"
    for _, origin, data in mounted(scene.case, scene.container):
        for key, content in data.items():
            if "\r\n" in content and key in used and (content.startswith("#!") or key.endswith(".sh")):
                cause = t("{name} has Windows line endings (CRLF).", name=f"ConfigMap {origin}, {key}")
                return Culprit(cause, t("Save the script with Unix line endings (LF)."))
    return None


def _wrong_sub_path(scene: Scene) -> Culprit | None:
    for mount, origin, _ in mounted(scene.case, scene.container):
        wanted, files = mount.get("subPath"), _files_of(scene, mount)
        if not wanted or not files or any(f"{name}/".startswith(f"{wanted}/") for name in files):
            continue
        if mount["mountPath"] in scene.text or scene.says("directory|EISDIR|目录"):
            cause = t(
                "subPath `{path}` names no file of ConfigMap `{name}`, which has {keys}, so an empty "
                "directory is mounted.",
                path=wanted,
                name=origin,
                keys=listed(files),
            )
            meant = nearest(wanted, files)
            label = t("Set {field} to {value}", field="subPath", value=meant)
            change = {"volumeMounts": [{"mountPath": mount["mountPath"], "subPath": meant}]}
            fix = fixes.patch_container(label, scene.case, scene.container["name"], change) if meant else None
            return Culprit(cause, t("Make the subPath and the key the same."), fix)
    return None


def _file_not_mounted(scene: Scene) -> Culprit | None:
    if not NOT_FOUND.search(scene.text):
        return None
    points = {mount["mountPath"].rstrip("/") for mount in scene.container.get("volumeMounts", [])}
    for mount, origin, _ in mounted(scene.case, scene.container):
        folder, files = mount["mountPath"].rstrip("/"), _files_of(scene, mount)
        for path in scene.paths if files and not mount.get("subPath") else ():
            if posixpath.dirname(path) != folder or path in points or posixpath.basename(path) in files:
                continue
            cause = t(
                "{path} does not exist: ConfigMap `{name}` is mounted over {folder}, and holds only {keys}.",
                path=path,
                name=origin,
                folder=folder,
                keys=listed(files),
            )
            advice = t(
                "Make the key and the file name agree. If the file belongs to the image, mount each key "
                "with a subPath, so that it is not hidden."
            )
            return Culprit(cause, advice)
    return None


def _file_elsewhere(scene: Scene) -> Culprit | None:
    if not scene.says(
        "no such file|ENOENT|File ?NotFound|file .{0,80}(?:not found|not exist)|文件.{0,80}不存在"
    ):
        return None
    for mount, origin, _ in mounted(scene.case, scene.container):
        for name in [] if mount.get("subPath") else _files_of(scene, mount):
            right = posixpath.join(mount["mountPath"], name)
            asked = re.search(
                rf"(?<![\w./-])(?:[\w./-]{{0,200}}/)?{re.escape(name)}(?![\w/-]|\.\w|:\s?\d)", scene.text
            )
            if not asked or "." not in name or right in f"{scene.text} {command_line(scene.container)}":
                continue
            directory = scene.container.get("workingDir", "")
            if (tried := posixpath.normpath(posixpath.join(directory, asked[0]))) != right:
                cause = t(
                    "The program looks for {tried}, but ConfigMap `{name}` puts that file at {path}.",
                    tried=tried,
                    name=origin,
                    path=right,
                )
                return Culprit(cause, t("Make the mountPath agree with the program's path or workingDir."))
    return None


def _volume_full(scene: Scene) -> Culprit | None:
    if not scene.says(f"{NO_SPACE}|bus error"):
        return None
    under, mounts = _mount_under(scene), scene.container.get("volumeMounts", [])
    # An error often gives no path, or one that is relative to the volume.
    placed = any(re.match("/(?:tmp|var|home|root|opt|usr|etc)/", path) for path in scene.paths)
    for mount in [under] if under else [] if placed else mounts:
        volume = _volume(scene, mount)
        limit, claim = dig(volume, "emptyDir", "sizeLimit"), dig(volume, "persistentVolumeClaim", "claimName")
        if limit or claim:
            cause = t(
                "The volume at {path} ({size}) is probably full.",
                path=mount["mountPath"],
                size=f"emptyDir, sizeLimit={limit}" if limit else f"persistentvolumeclaim/{claim}",
            )
            return Culprit(cause, t("Enlarge the volume, or free up space in it."))
    if scene.says(r"\bshm\b|shared memory") and not any(m["mountPath"] == "/dev/shm" for m in mounts):
        cause = t("/dev/shm holds only 64Mi in a pod that mounts nothing there.")
        return Culprit(cause, t("Mount an emptyDir with medium: Memory at /dev/shm."))
    return None


def _read_only(scene: Scene) -> Culprit | None:
    if not scene.says(READ_ONLY):
        return None
    advice = t("Mount a writable volume, such as an emptyDir, where the program writes.")
    if mount := _mount_under(scene):
        volume = _volume(scene, mount)
        fixed = volume.keys() & {"configMap", "secret", "projected", "downwardAPI"}
        if fixed or mount.get("readOnly") or dig(volume, "persistentVolumeClaim", "readOnly"):
            cause = t(
                "The program writes under {path}, where volume `{name}` is mounted read-only ({why}).",
                path=mount["mountPath"],
                name=mount["name"],
                why=next(iter(fixed), "readOnly: true"),
            )
            return Culprit(cause, advice)
    if scene.security.get("readOnlyRootFilesystem"):
        return Culprit(t("The program writes to disk, and readOnlyRootFilesystem is true."), advice)
    return None


def _unprivileged(scene: Scene) -> Culprit | None:
    if not (scene.says(DENIED) and (user := scene.security.get("runAsUser"))):
        return None
    ports = [int(port) for port in re.findall(r"(?:[^\d]:|\.\d{1,3}:|port )(\d{2,5})\b", scene.text)]
    if scene.says(r"\bbind|listen") and min(ports, default=0) < 1024 and not _mount_under(scene):
        cause = t("The container runs as user {user}, who may not open a port below 1024.", user=user)
        return Culprit(cause, t("Listen on a higher port, and point the Service's targetPort at it."))
    mount = _mount_under(scene)
    if not mount or "fsGroup" in scene.security or not (kinds := _volume(scene, mount).keys() - {"name"}):
        return None
    cause = t(
        "The container runs as user {user} with no fsGroup, and may not use the {kind} volume at {path}.",
        user=user,
        kind=min(kinds),
        path=mount["mountPath"],
    )
    return Culprit(cause, t("Set fsGroup, or change the owner or mode of the files."))


def _files_of(scene: Scene, mount: Object) -> list[str]:
    """The file names in a ConfigMap volume. None are known of a projected one, which may hold a Secret."""
    source = _volume(scene, mount).get("configMap", {})
    config = scene.case.config_maps.get(source.get("name")) or {}
    renamed = [item["path"] for item in source.get("items", [])]
    return renamed or [*config.get("data", {}), *config.get("binaryData", {})]


def _volume(scene: Scene, mount: Object) -> Object:
    return next((v for v in scene.spec.get("volumes", []) if v["name"] == mount["name"]), {})


def _mount_under(scene: Scene) -> Object | None:
    """The innermost mount that holds a path in the text."""
    mounts: list[Object] = [
        mount
        for mount in scene.container.get("volumeMounts", [])
        for path in scene.paths
        # A shell begins its complaint with the script's own path.
        if f"{path}/".startswith(f"{mount['mountPath'].rstrip('/')}/")
        and path not in command_line(scene.container).split()[:2]
    ]
    return max(mounts, key=lambda mount: len(mount["mountPath"]), default=None)


RULES = (
    _windows_script,
    _wrong_sub_path,
    _file_not_mounted,
    _file_elsewhere,
    _volume_full,
    _read_only,
    _unprivileged,
)
