"""A shell word's quotes, variables and braces, expanded as bash would. What the file does not say is marked."""

import ast
import re
from collections.abc import Iterable

import bracex

from flopsheet.sweeps.found import ask_runs

UNKNOWN = "\x01"  # on both sides of the text of something that may stand for any number of values
ONE = "_"  # stands for a value that is unknown, but cannot be a list

_SPLIT, _QUOTED = "\x02", "\x03"
_FIRST_STAND_IN = 0xF0000  # characters for private use
_HIDDEN = 0xE000
_MAX_WORK = 1_500_000  # in characters
_MAX_BRACED = 1000
_VARIABLE = r"\$(?:\{(?:[^{}]|\{[^{}]*\})*+\}|[A-Za-z_]\w*|[\d@*#?!$])"
_PIECE = re.compile(rf"""\$?'[^']*'|"(?:\\.|{_VARIABLE}|[^"\\])*+"|\\.|{_VARIABLE}""", re.DOTALL)
_IN_QUOTES = re.compile(rf'\\[$`"\\\n]|{_VARIABLE}')
_PARTS = re.compile(
    r"(?P<measure>[#!]?)(?P<name>\w+|[@*])(?:\[(?P<index>[^\]]+)\])?"
    r"(?:(?P<test>:?[-=?])(?P<default>.*)|(?P<edit>[#%/][\w#%/\\*.-]*))?"
)
_SINGLE = re.compile(
    r"SLURM_(?!PROCID|LOCALID|\w*(LIST|GPUS)$)\w+|\w*(HOME|DIR|PATH|ROOT)|PWD|USER|SCRATCH|HOSTNAME|RANDOM|0"
)
_GLOB = re.compile(r"[*?]|^[^=]*\[")


def unknown(source: str) -> str:
    """The source is kept in characters for private use, so that it stays within one word when that is split."""
    return (
        UNKNOWN
        + "".join(chr(_HIDDEN + byte) for byte in shown(source).encode(errors="replace")[:200])
        + UNKNOWN
    )


def shown(word: str) -> str:
    """With each unknown part as it was written."""
    return re.sub(
        f"{UNKNOWN}(.*?){UNKNOWN}",
        lambda match: bytes(ord(each) % 256 for each in match[1]).decode(errors="ignore"),
        word,
    )


def first_unknown(words: Iterable[str]) -> str | None:
    return next(
        (shown(UNKNOWN + word.split(UNKNOWN)[1] + UNKNOWN) for word in words if UNKNOWN in word), None
    )


def any_of(values: list[str], source: str) -> str:
    """A value that only running the script would pick among these."""
    return ONE if all(re.fullmatch(r"[\w./][\w./+-]*", value) for value in values) else unknown(source)


def _calculated(node: ast.expr) -> int:
    """Python reads this much of bash's arithmetic alike."""
    match node:
        case ast.Constant(int(number)):
            return number
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
            a, b = _calculated(left), _calculated(right)
            match sign:
                case ast.Add():
                    return a + b
                case ast.Sub():
                    return a - b
                case ast.Mult():
                    return a * b
                case ast.Div() if a >= 0 and b > 0:
                    return a // b
                case ast.Lt():
                    return int(a < b)
                case ast.LtE():
                    return int(a <= b)
    raise ValueError


class Expander:
    def __init__(self) -> None:
        # Every variable is an array, as in bash. "@" holds the arguments.
        self.variables: dict[str, list[str]] = {"PYTHON": ["python"]}
        self.defaulted: dict[str, None] = {}  # the variables that were taken to be unset
        self.has_sourced = False  # if so, any variable may have been set
        self._work = 0

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > _MAX_WORK:
            raise ask_runs("Its loops and variables are too long to follow.")

    def words(self, word: str) -> list[str]:
        template, pieces = self._pieces(word, split=True)
        if _GLOB.search(template):
            return [unknown(word)]
        variants = [template]
        if "{" in template:
            self.spend(len(template) ** 2 // 10)
            try:
                variants = bracex.expand(template, limit=_MAX_BRACED)
            except bracex.ExpansionLimitException:
                return [unknown(word)]
        self.spend(len(variants) * (len(template) + sum(map(len, pieces.values()))))
        fields = _SPLIT.join(variants).translate(pieces).split(_SPLIT)
        return [field.replace(_QUOTED, "") for field in fields if field]

    def text(self, word: str) -> str:
        """As on the right of an assignment, where nothing is split."""
        template, pieces = self._pieces(word, split=False)
        return template.translate(pieces).replace(_QUOTED, "").replace(_SPLIT, " ")

    def number(self, formula: str) -> str:
        """As in $((...)), or else ONE."""
        text = self.text(re.sub(r"(?<![\w${#])[A-Za-z_]\w*", r"(${\g<0>})", formula)).strip()
        if not re.fullmatch(r"[0-9 ()*/<=+-]{1,60}", text):
            return ONE
        try:
            return str(_calculated(ast.parse(text, mode="eval").body))
        except (SyntaxError, ValueError):
            return ONE

    def _pieces(self, word: str, split: bool) -> tuple[str, dict[int, str]]:
        """One character stands in for each quoted or expanded piece, to hide it from braces and globs."""
        self.spend(20 + len(word))
        pieces: dict[int, str] = {}

        def hide(match: re.Match[str]) -> str:
            self.spend(20)
            pieces[code := _FIRST_STAND_IN + len(pieces)] = self._piece(match[0], split)
            return chr(code)

        return _PIECE.sub(hide, word), pieces

    def _piece(self, piece: str, split: bool) -> str:
        if piece[0] == "\\":
            return piece[1].strip("\n")
        if piece[0] == "'":
            return _QUOTED + piece[1:-1]
        if piece[:2] == "$'":
            return _QUOTED + piece[2:-1].replace(r"\n", "\n").replace(r"\t", "\t")
        if piece[0] == '"':
            inside = _IN_QUOTES.sub(lambda match: self._piece(match[0], split=False), piece[1:-1])
            return inside if "@" in piece else _QUOTED + inside  # an empty "$@" is no word
        value = self._value(piece)
        self.spend(len(value))
        if not split:
            return value
        separators = self._separators()
        if re.search(r"[*?]", value) or UNKNOWN in separators:
            return unknown(piece)
        return value.replace(_QUOTED, "").translate(dict.fromkeys(map(ord, separators), _SPLIT))

    def _separators(self) -> str:
        return "".join(self.variables.get("IFS", [" \t\n"]))[:20]

    def _value(self, source: str) -> str:
        if not (parts := _PARTS.fullmatch(source[2:-1] if source[1] == "{" else source[1:])):
            # ${a.b} is no shell variable, but a Hydra interpolation that was pasted without its quotes.
            return ONE if re.fullmatch(r"\$([$?!]|\{\w+\.[\w.]+\})", source) else unknown(source)
        name, index, test = parts["name"], parts["index"] or "0", parts["test"] or "?"
        if name in "@*":
            name, index = "@", name
        elif name.isdecimal() and name != "0":
            name, index = "@", str(int(name[:9]) - 1)
        values = self.variables.get(name)
        if values is None and _SINGLE.fullmatch(name):
            return ONE
        value = None if values is None else self._element(values, index, source)
        if parts["edit"]:
            return any_of([value or ""], source)
        if parts["measure"]:
            if values is None or index not in "@*" or first_unknown(values):
                return unknown(source)
            places = map(str, range(len(values)))
            return str(len(values)) if parts["measure"] == "#" else _SPLIT.join(places)
        if "?" not in test and (value is None or (not value and ":" in test)):
            if values is None and self.has_sourced:
                return unknown(source)
            if values is None:
                self.defaulted[parts["name"]] = None
            value = self.text(parts["default"])
            if "=" in test:
                self.variables[name] = [value]
        return unknown(source) if value is None and values is None else value or ""

    def _element(self, values: list[str], index: str, source: str) -> str | None:
        self.spend(len(values))
        if index == "@":
            return _SPLIT.join(value or _QUOTED for value in values)
        if index == "*":
            return self._separators()[:1].join(values)
        place = index if index == "0" else self.number(index)
        if not place.isdecimal():
            return any_of(values, source)
        # An unknown element may be several, which would move those after it.
        if UNKNOWN in "".join(values[: int(place)]):
            return unknown(source)
        return values[int(place)] if int(place) < len(values) else None
