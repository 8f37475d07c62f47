"""Works out what a container's command would do, without executing anything.

Understood, with the meaning that busybox gives them:

- `;`, `&&`, `||`, `&`, `{ }`, `if`, `while`, quotes, `NAME=value`, `$NAME`, `${NAME:-default}`, `> FILE`;
- `echo`, `cat`, `touch`, `rm`, `exit`, `sleep`, `wait`, `true`, `false`, `exec`, `sh -c`, mounted scripts;
- `[ ]` and `test` with `-n`, `-z`, `-f`, `-e`, `=` and `!=`;
- `httpd [-f] -p PORT [-h DIR]`, which opens the port that probes are compared with;
- `dd bs=100M`, which is killed if the block is larger than the memory limit.

Anything else ends the container with code 127 and a log line that says so. Files and ports are entries
in dictionaries.
"""

import asyncio
import posixpath
import re
from collections import deque
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import pairwise

from bot.sandbox.node.grammar import Background, Block, Branch, Command, Loop, NotSimulated, Step, parse

LOG_LINES = 10_000
LINE_CHARACTERS = 16_000
FILE_CHARACTERS = 1_000_000
BACKGROUND_JOBS = 100
_STEPS_BEFORE_A_PAUSE = 200
_VARIABLE = r"\$(?:(\w+)|\{(\w+)(?::?-([^}]*))?\})"
_UNITS = {"k": 2**10, "K": 2**10, "M": 2**20, "G": 2**30}
_NO_EFFECT = {"true", ":", "trap", "set", "mkdir"}
_APPLETS = {*_NO_EFFECT, "sh", "echo", "cat", "touch", "rm", "sleep", "false", "test", "[", "httpd", "dd"}


class _Exit(Exception):
    def __init__(self, code: int) -> None:
        self.code = code


@dataclass
class Shell:
    """The inside of one container, for one run."""

    env: dict[str, str]
    files: dict[str, str]
    memory_limit: float = float("inf")
    ports: dict[int, str] = field(default_factory=dict)  # the folder that each one serves
    log: deque[tuple[datetime, str]] = field(default_factory=lambda: deque(maxlen=LOG_LINES))
    out_of_memory: bool = False
    _jobs: list[asyncio.Task[int]] = field(default_factory=list)
    _steps: int = 0

    def has_program(self, name: str) -> bool:
        return name in self.files or name.removeprefix("/bin/") in _APPLETS

    async def run(self, argv: list[str]) -> int:
        """Return the exit code, when the real command would have ended."""
        try:
            return await self._subshell(Command([_quoted(word) for word in argv]))
        finally:
            for job in self._jobs:
                job.cancel()

    async def _subshell(self, step: Step) -> int:
        try:
            return await self._step(step)
        except _Exit as end:
            return end.code
        except (NotSimulated, ValueError, LookupError, RecursionError) as error:
            self._print(f"sandbox: the simulated node cannot run this: {error}\n")
            return 127

    async def _step(self, step: Step) -> int:
        self._steps += 1
        if self._steps % _STEPS_BEFORE_A_PAUSE == 0:
            await asyncio.sleep(0.02)  # an endless loop must not starve the process
        code = 0
        match step:
            case Block(steps):
                for inner in steps:
                    code = await self._step(inner)
            case Branch(condition, then, otherwise):
                code = await self._step(condition)
                if chosen := (otherwise if code else then):
                    code = await self._step(chosen)
            case Loop(condition, body):
                while await self._step(condition) == 0:
                    code = await self._step(body)
            case Background(inner):
                self._jobs = [job for job in self._jobs if not job.done()]
                if len(self._jobs) >= BACKGROUND_JOBS:
                    raise NotSimulated(f"more than {BACKGROUND_JOBS} background jobs")
                self._jobs.append(asyncio.create_task(self._subshell(inner)))
            case Command(words):
                code = await self._command([self._expand(word) for word in words], step)
        return code

    async def _command(self, words: list[str], command: Command) -> int:
        match [words[0].removeprefix("/bin/"), *words[1:]]:
            case [name, *_] if name in _NO_EFFECT:
                pass
            case ["false"]:
                return 1
            case ["exit", *code]:
                raise _Exit(int(code[0]) % 256 if code else 0)
            case ["exec", _, *_]:
                raise _Exit(await self._command(words[1:], command))
            case ["sh", "-c", script, *_]:
                return await self._subshell(parse(script))
            case ["sh", path, *_] | [path, *_] if path in self.files:
                return await self._subshell(parse(self.files[path]))
            case [assignment] | ["export", assignment] if re.match(r"\w+=", assignment):
                name, _, value = assignment.partition("=")
                self.env[name] = value[:FILE_CHARACTERS]
            case ["echo", *text]:
                self._write(" ".join(text) + "\n", command)
            case ["cat", path]:
                if path not in self.files:
                    self._print(f"cat: can't open '{path}': No such file or directory\n")
                    return 1
                self._write(self.files[path], command)
            case ["touch", *paths]:
                self.files = dict.fromkeys(paths, "") | self.files
            case ["rm", *paths]:
                self.files = {path: text for path, text in self.files.items() if path not in paths}
            case ["sleep", seconds]:
                await asyncio.sleep(max(0.0, float(seconds.removesuffix("s"))))
            case ["wait", *_]:
                if others := set(self._jobs) - {asyncio.current_task()}:
                    await asyncio.wait(others)
            case ["test", *terms] | ["[", *terms, "]"]:
                return 0 if self._holds(terms) else 1
            case ["httpd", *options]:
                await self._httpd(options)
            case ["dd", *options]:
                return self._dd(options)
            case _:
                raise NotSimulated(" ".join(words))
        return 0

    def _holds(self, terms: list[str]) -> bool:
        match terms:
            case ["!", *rest]:
                return not self._holds(rest)
            case ["-n", text] | [text]:
                return bool(text)
            case ["-z", text]:
                return not text
            case ["-f" | "-e", path]:
                return path in self.files
            case [left, "=" | "==" | "!=" as operator, right]:
                return (left == right) != (operator == "!=")
        raise NotSimulated(f"[ {' '.join(terms)} ]")

    async def _httpd(self, options: list[str]) -> None:
        values = dict(pairwise(options))
        self.ports[int(values.get("-p", "80").rpartition(":")[2])] = values.get("-h", "/")
        if "-f" in options:
            await asyncio.Future()

    def _dd(self, options: list[str]) -> int:
        block = next((option[3:] for option in options if option.startswith("bs=")), "512")
        size = int(block[:-1]) * _UNITS[block[-1]] if block[-1] in _UNITS else int(block)
        if size < self.memory_limit:
            return 0
        self.out_of_memory = True
        return 137

    def serves(self, port: int, path: str) -> bool:
        file = posixpath.normpath(posixpath.join(self.ports[port], path.partition("?")[0].lstrip("/")))
        return file in self.files or posixpath.join(file, "index.html") in self.files

    def _expand(self, word: str) -> str:
        def variable(found: re.Match[str]) -> str:
            return self.env.get(found[1] or found[2]) or found[3] or ""

        def piece(found: re.Match[str]) -> str:
            text = found[0]
            if text[0] == "'":
                return text[1:-1]
            if text[0] == '"':
                return re.sub(rf'{_VARIABLE}|\\["\\$`]', piece, text[1:-1])
            return text[1] if text[0] == "\\" else variable(found)

        return re.sub(rf"""{_VARIABLE}|'[^']*'|"(?:\\.|[^"\\])*"|\\.""", piece, word, flags=re.DOTALL)

    def _write(self, text: str, command: Command) -> None:
        path = self._expand(command.output or "/dev/stdout")
        if path in {"/dev/stdout", "/dev/stderr"}:
            self._print(text)
        else:
            before = self.files.get(path, "") if command.append else ""
            self.files[path] = (before + text)[:FILE_CHARACTERS]

    def _print(self, text: str) -> None:
        self.log.extend((datetime.now(UTC), line[:LINE_CHARACTERS]) for line in text.splitlines())


def _quoted(word: str) -> str:
    return "'" + word.replace("'", r"'\''") + "'"
