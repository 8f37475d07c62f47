"""Parses the part of `sh` that the simulated node understands. `shell.py` lists it and gives it meaning."""

import re
from dataclasses import dataclass

_TOKEN = re.compile(
    r"""\#[^\n]* | && | \|\| | \d?>>?(?:&\d)? | [;&|\n()<`]
      | (?:"(?:\\.|[^"\\])*" | '[^']*' | \\. | [^\s;&|()<>`"'\\])+ | \S""",
    re.VERBOSE | re.DOTALL,
)
_REDIRECT = re.compile(r"(\d?)(>>?)(&\d)?")
_SEPARATORS = {";", "\n"}
_ENDS_A_COMMAND = {*_SEPARATORS, "&", "&&", "||", ""}
_NOT_SIMULATED = {"|", "(", ")", "<", "`", '"', "'", "\\"}


class NotSimulated(Exception):
    """The script may be valid, but it is outside the subset."""


@dataclass(frozen=True)
class Command:
    words: list[str]
    output: str | None = None
    append: bool = False


@dataclass(frozen=True)
class Block:
    steps: list[Step]


@dataclass(frozen=True)
class Branch:
    """Runs `condition`, then one of the others. `a && b`, `a || b` and `if` are all this."""

    condition: Step
    then: Step | None
    otherwise: Step | None


@dataclass(frozen=True)
class Loop:
    condition: Block
    body: Block


@dataclass(frozen=True)
class Background:
    step: Step


Step = Command | Block | Branch | Loop | Background


def parse(script: str) -> Block:
    tokens = [token for token in _TOKEN.findall(script.replace("\\\n", "")) if not token.startswith("#")]
    if strange := next((token for token in tokens if token in _NOT_SIMULATED), None):
        raise NotSimulated(strange)
    return _Parser(tokens).block("")[0]


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self._tokens = tokens[::-1]

    def _peek(self) -> str:
        return self._tokens[-1] if self._tokens else ""

    def _take(self) -> str:
        return self._tokens.pop() if self._tokens else ""

    def _skip_separators(self) -> None:
        while self._peek() in _SEPARATORS:
            self._take()

    def block(self, *closers: str) -> tuple[Block, str]:
        steps: list[Step] = []
        self._skip_separators()
        while self._peek() not in closers:
            step = self._chain()
            if self._peek() == "&":
                self._take()
                step = Background(step)
            steps.append(step)
            self._skip_separators()
        return Block(steps), self._take()

    def _chain(self) -> Step:
        step = self._step()
        while self._peek() in {"&&", "||"}:
            operator = self._take()
            self._skip_separators()
            right = self._step()
            step = Branch(step, right, None) if operator == "&&" else Branch(step, None, right)
        return step

    def _step(self) -> Step:
        match first := self._take():
            case "{":
                return self.block("}")[0]
            case "while":
                return Loop(self.block("do")[0], self.block("done")[0])
            case "if":
                condition = self.block("then")[0]
                then, closer = self.block("else", "fi")
                return Branch(condition, then, self.block("fi")[0] if closer == "else" else Block([]))
            case _ if first in _ENDS_A_COMMAND:
                raise NotSimulated(first or "an unfinished command")
        return self._command(first)

    def _command(self, first: str) -> Command:
        words, output, append = [first], None, False
        while self._peek() not in _ENDS_A_COMMAND:
            word = self._take()
            if not (redirect := _REDIRECT.fullmatch(word)):
                words.append(word)
            elif not redirect[3]:  # `>&2` changes nothing: both streams go to the log
                target = self._take()
                if redirect[1] != "2":
                    output, append = target, redirect[2] == ">>"
        return Command(words, output, append)
