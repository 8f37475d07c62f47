"""The life of one container: pull, configure, start, probe, end, back off, and again."""

import asyncio
import hashlib
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bot.sandbox.api import Json, timestamp
from bot.sandbox.node import inputs, probes
from bot.sandbox.node.reporter import Reporter
from bot.sandbox.node.shell import Shell

# The kubelet looks at its containers about once a second. The simulation is quicker, but keeps the order.
NOTICE_SECONDS = 0.4
_FIRST_LOOK_SECONDS = 0.05
_IMAGE_ID = "sha256:" + hashlib.sha256(b"lab.test/app").hexdigest()
_DEFAULT_COMMAND = ["sleep", "inf"]


def _back_off() -> Iterator[int]:
    yield from (10, 20, 40, 80, 160)
    while True:
        yield 300


@dataclass
class Surroundings:
    """What the containers of one pod share."""

    pod: Json
    ip: str
    reporter: Reporter
    inputs: inputs.Inputs
    volumes: dict[str, dict[str, str]]
    running: Callable[[], list[Shell]]

    @property
    def title(self) -> str:
        return "{name}_{namespace}({uid})".format_map(self.pod["metadata"])


class Container:
    def __init__(self, spec: Json, around: Surroundings, *, init: bool) -> None:
        self.spec, self._around = spec, around
        self.name: str = spec["name"]
        self.runs_to_completion = init and spec.get("restartPolicy") != "Always"
        self._policy = spec.get("restartPolicy") or around.pod["spec"]["restartPolicy"]
        if self.runs_to_completion and self._policy == "Always":
            self._policy = "OnFailure"
        self._field_path = f"spec.{'initContainers' if init else 'containers'}{{{self.name}}}"
        reason = "PodInitializing" if around.pod["spec"].get("initContainers") else "ContainerCreating"
        self.state: Json = {"waiting": {"reason": reason}}
        self.last_state: Json = {}
        self.shells: list[Shell] = []  # the last two runs, for their logs
        self.ready = False
        self.exit_code: int | None = None  # set once it will not run again
        self.started = asyncio.Event()
        self._runs = 0
        self._id = ""

    def status(self) -> Json:
        return {
            "name": self.name,
            "image": self.spec["image"],
            "imageID": _IMAGE_ID if self._runs else "",
            "containerID": self._id,
            "state": self.state,
            "lastState": self.last_state,
            "ready": self.exit_code == 0 if self.runs_to_completion else self.ready,
            "started": "running" in self.state and self.started.is_set(),
            "restartCount": max(self._runs - 1, 0),
        }

    async def live(self) -> None:
        delays = _back_off()
        while True:
            await self._pull()
            code = await self._run(await self._configure())
            if self._policy == "Never" or (self._policy == "OnFailure" and code == 0):
                self.exit_code = code
                return
            await asyncio.sleep(NOTICE_SECONDS)
            if self._runs > 1:  # the first restart is immediate
                await self._back_off_restart(next(delays))

    def stop(self) -> None:
        """The pod is being deleted, and `live` has been cancelled."""
        if running := self.state.get("running"):
            self._event("Normal", "Killing", f"Stopping container {self.name}")
            self._terminated(137, "Error", running["startedAt"])
        if self.exit_code is None:
            self.exit_code = 137

    async def _back_off_restart(self, seconds: int) -> None:
        title = self._around.title
        self._event("Warning", "BackOff", f"Back-off restarting failed container {self.name} in pod {title}")
        delay = f"{seconds // 60}m{seconds % 60}s".removeprefix("0m")
        message = f"back-off {delay} restarting failed container={self.name} pod={title}"
        await self._wait("CrashLoopBackOff", message, seconds)

    async def _pull(self) -> None:
        image, policy, delays = self.spec["image"], self.spec["imagePullPolicy"], _back_off()
        while image not in inputs.IMAGES or policy == "Always":
            if not inputs.is_image_name(image):
                message = (
                    f'Failed to apply default image tag "{image}": '
                    f'couldn\'t parse image name "{image}": invalid reference format'
                )
                self._event("Warning", "InspectFailed", message)
                await self._pull_failed("InvalidImageName", message, next(delays))
            elif policy == "Never":
                message = f'Container image "{image}" is not present with pull policy of Never'
                self._event("Warning", "ErrImageNeverPull", message)
                await self._pull_failed("ErrImageNeverPull", message, next(delays))
            else:
                failure, backing_off = inputs.pull_failure(image), f'Back-off pulling image "{image}"'
                self._event("Normal", "Pulling", f'Pulling image "{image}"')
                self._event("Warning", "Failed", f'Failed to pull image "{image}": {failure}')
                await self._pull_failed("ErrImagePull", failure, NOTICE_SECONDS)
                self._event("Normal", "BackOff", backing_off)
                message = f"{backing_off}: ErrImagePull: {failure}"
                await self._pull_failed("ImagePullBackOff", message, next(delays))
        self._event("Normal", "Pulled", f'Container image "{image}" already present on machine')

    async def _pull_failed(self, reason: str, message: str, seconds: float) -> None:
        self._event("Warning", "Failed", f"Error: {reason}")
        await self._wait(reason, message, seconds)

    async def _configure(self) -> Shell:
        while True:
            try:
                env = await self._around.inputs.environment(self.spec)
                self._check_user()
            except inputs.Missing as missing:
                self._event("Warning", "Failed", f"Error: {missing}")
                await self._wait("CreateContainerConfigError", str(missing), 5)
            else:
                files = inputs.mounted(self.spec, self._around.volumes)
                return Shell(env, files, inputs.memory_limit(self.spec))

    def _check_user(self) -> None:
        security = self._around.pod["spec"].get("securityContext", {}) | self.spec.get("securityContext", {})
        if security.get("runAsNonRoot") and not security.get("runAsUser"):
            raise inputs.Missing(
                "container has runAsNonRoot and image will run as root "
                f'(pod: "{self._around.title}", container: {self.name})'
            )

    async def _run(self, shell: Shell) -> int:
        words = self.spec.get("command", []) + self.spec.get("args", []) or _DEFAULT_COMMAND
        argv = [inputs.substituted(word, shell.env) for word in words]
        self._event("Normal", "Created", f"Created container: {self.name}")
        if not shell.has_program(argv[0]):
            message = _start_failure(argv[0])
            self._begin(shell)
            self._event("Warning", "Failed", f"Error: {message}")
            return self._terminated(128, "StartError", "1970-01-01T00:00:00Z", message)

        started_at = timestamp()
        process = asyncio.create_task(shell.run(argv))
        tasks: list[asyncio.Task[int]] = [process]
        try:
            # A container that ends at once is never seen running, so it never counts as ready.
            await asyncio.wait(tasks, timeout=_FIRST_LOOK_SECONDS)
            self._begin(shell)
            self._event("Normal", "Started", f"Started container {self.name}")
            if not process.done():
                self._enter({"running": {"startedAt": started_at}})
                tasks.append(asyncio.create_task(self._probe(shell)))
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            code = done.pop().result()
        finally:
            for task in tasks:
                task.cancel()
        reason = "OOMKilled" if shell.out_of_memory else "Error" if code else "Completed"
        message = shell.files.get("/dev/termination-log", "")
        if code and not message and self.spec.get("terminationMessagePolicy") == "FallbackToLogsOnError":
            message = "".join(f"{line}\n" for _, line in list(shell.log)[-80:])
        return self._terminated(code, reason, started_at, message[-2048:])

    def _begin(self, shell: Shell) -> None:
        self._runs += 1
        self._id = f"containerd://{secrets.token_hex(32)}"
        self.shells = [*self.shells[-1:], shell]
        self.started.clear()

    async def _probe(self, shell: Shell) -> int:
        """Returns an exit code only if a probe has the container killed."""
        fatal = "startup"
        if await self._watch("startup", shell):
            fatal = "liveness"
            self.started.set()
            self._set_ready("readinessProbe" not in self.spec and not self.runs_to_completion)
            async with asyncio.TaskGroup() as group:
                readiness = group.create_task(self._watch("readiness", shell))
                if await self._watch("liveness", shell):
                    await asyncio.Future()
                readiness.cancel()
        self._event("Normal", "Killing", f"Container {self.name} failed {fatal} probe, will be restarted")
        return 137

    async def _watch(self, kind: str, shell: Shell) -> bool:
        """True if there is no such probe or a startup probe passes; False if the container must die."""
        if (probe := self.spec.get(f"{kind}Probe")) is None:
            return True
        await asyncio.sleep(probe.get("initialDelaySeconds", 0))
        failures = 0
        while True:
            failure = await probes.failure(probe, self.spec, shell, self._around.running(), self._around.ip)
            failures = 0 if failure is None else failures + 1
            given_up = failures >= probe["failureThreshold"]
            if failure is not None:
                self._event("Warning", "Unhealthy", f"{kind.title()} probe failed: {failure}")
            if kind == "readiness":
                self._set_ready(not failures or (self.ready and not given_up))
            elif given_up or (kind == "startup" and not failures):
                return not given_up
            await asyncio.sleep(probe["periodSeconds"])

    def _set_ready(self, ready: bool) -> None:
        self.ready = ready
        self._around.reporter.changed()

    def _terminated(self, code: int, reason: str, started_at: str, message: str = "") -> int:
        ending = {"exitCode": code, "reason": reason, "message": message, "containerID": self._id}
        self._enter({"terminated": ending | {"startedAt": started_at, "finishedAt": timestamp()}})
        return code

    async def _wait(self, reason: str, message: str, seconds: float) -> None:
        self._enter({"waiting": {"reason": reason, "message": message}})
        await asyncio.sleep(seconds)

    def _enter(self, state: Json) -> None:
        if "terminated" in self.state:
            self.last_state = self.state
        self.state = state
        self._set_ready(False)

    def _event(self, kind: str, reason: str, message: str) -> None:
        self._around.reporter.event(kind, reason, message, self._field_path)


def _start_failure(program: str) -> str:
    cause = (
        f"stat {program}: no such file or directory"
        if "/" in program
        else "executable file not found in $PATH"
    )
    return (
        "failed to create containerd task: failed to create shim task: OCI runtime create failed: "
        f'runc create failed: unable to start container process: exec: "{program}": {cause}: unknown'
    )
