"""Expands a shell word's quotes, variables and braces as Bash does, and marks what the file does not say."""

import ast
import operator
import re
from collections.abc import Iterable

import bracex

from flopsheet.sweeps.parsed_sweep import ask_runs

UNKNOWN = "\x01"  # surrounds the source text of something that may stand for any number of values
SINGLE_VALUE = "_"  # stands for a value that is unknown but cannot be a list

_WORD_BREAK = "\x02"
_QUOTE_MARK = "\x03"  # keeps an empty quoted string as a word
# Two ranges of Unicode's private-use characters.
_FIRST_PLACEHOLDER = 0xF0000
_FIRST_ENCODED_BYTE = 0xE000
_MAX_WORK = 1_500_000  # roughly, characters processed
_MAX_BRACE_WORDS = 1000
_VARIABLE = r"\$(?:\{(?:[^{}]|\{[^{}]*\})*+\}|[A-Za-z_]\w*|[\d@*#?!$])"
_PIECE = re.compile(rf"""\$?'[^']*'|"(?:\\.|{_VARIABLE}|[^"\\])*+"|\\.|{_VARIABLE}""", re.DOTALL)
_PIECE_IN_QUOTES = re.compile(rf'\\[$`"\\\n]|{_VARIABLE}')
# The inside of ${...}, such as #A[@], X:-1 or X##*/.
_PARAMETER = re.compile(
    r"(?P<prefix>[#!]?)(?P<name>\w+|[@*])(?:\[(?P<index>[^\]]+)\])?"
    r"(?:(?P<operator>:?[-=?])(?P<default>.*)|(?P<edit>[#%/][\w#%/\\*.-]*))?"
)
# The system sets these, so a default in the script does not apply.
_SYSTEM_VARIABLE = re.compile(
    r"SLURM_(?!PROCID|LOCALID|\w*(LIST|GPUS)$)\w+|HOME|PATH|TMPDIR|PWD|USER|SCRATCH|HOSTNAME|RANDOM|0"
)
_GLOB = re.compile(r"[*?]|^[^=]*\[")
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
}


def mark_unknown(source: str) -> str:
    """Return a marker for an unknown value. Its source text is encoded, so that word splitting leaves it whole."""
    encoded = (chr(_FIRST_ENCODED_BYTE + byte) for byte in show_word(source).encode(errors="replace")[:200])
    return UNKNOWN + "".join(encoded) + UNKNOWN


def show_word(word: str) -> str:
    """Return the word with each unknown part as it was written."""
    return re.sub(f"{UNKNOWN}(.*?){UNKNOWN}", lambda match: _decode(match[1]), word)


def find_unknown(words: Iterable[str]) -> str | None:
    """Return the source text of the first unknown value in these words, if there is one."""
    return next((_decode(word.split(UNKNOWN)[1]) for word in words if UNKNOWN in word), None)


def _decode(encoded: str) -> str:
    return bytes(ord(char) % 256 for char in encoded).decode(errors="ignore")


def merge_alternatives(values: list[str], source: str) -> str:
    """Return a stand-in for one of these values, when only running the script would tell which."""
    if all(re.fullmatch(r"[\w./][\w./+-]*", value) for value in values):
        return SINGLE_VALUE
    return mark_unknown(source)


def _evaluate(node: ast.expr) -> int:
    """Evaluate the part of Bash arithmetic that Python parses the same way. Raise ValueError for the rest."""
    match node:
        case ast.Constant(int(number)):
            return number
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
            a, b = _evaluate(left), _evaluate(right)
            if isinstance(sign, ast.Div) and a >= 0 and b > 0:
                return a // b
            if type(sign) in _OPERATORS:
                return int(_OPERATORS[type(sign)](a, b))
    raise ValueError


class Expander:
    """A script's variables, and the expansion of words that use them."""

    def __init__(self) -> None:
        # Every variable is an array, as in Bash. "@" holds the positional arguments.
        self.variables: dict[str, list[str]] = {"PYTHON": ["python"]}
        self.assumed_unset: dict[str, None] = {}  # an ordered set of variables whose default was used
        self.has_sourced_file = False  # if so, any variable may have been set
        self._work = 0

    def count_work(self, work: int) -> None:
        """Count work against a limit, so that no script takes long to read."""
        self._work += work
        if self._work > _MAX_WORK:
            raise ask_runs("Its loops and variables are too long to follow.")

    def expand_words(self, word: str) -> list[str]:
        """Return the words that one word of a command expands to."""
        template, pieces = self._extract_pieces(word, split=True)
        if _GLOB.search(template):
            return [mark_unknown(word)]
        variants = [template]
        if "{" in template:
            self.count_work(len(template) ** 2 // 10)
            try:
                variants = bracex.expand(template, limit=_MAX_BRACE_WORDS)
            except bracex.ExpansionLimitException:
                return [mark_unknown(word)]
        self.count_work(len(variants) * (len(template) + sum(map(len, pieces.values()))))
        fields = _WORD_BREAK.join(variants).translate(pieces).split(_WORD_BREAK)
        return [field.replace(_QUOTE_MARK, "") for field in fields if field]

    def expand_text(self, word: str) -> str:
        """Return the word expanded with no splitting, as on the right of an assignment."""
        template, pieces = self._extract_pieces(word, split=False)
        return template.translate(pieces).replace(_QUOTE_MARK, "").replace(_WORD_BREAK, " ")

    def calculate(self, formula: str) -> str:
        """Return the result of $((formula)), or SINGLE_VALUE if it cannot be computed."""
        text = self.expand_text(re.sub(r"(?<![\w${#])[A-Za-z_]\w*", r"(${\g<0>})", formula)).strip()
        if not re.fullmatch(r"[0-9 ()*/<=+-]{1,60}", text):
            return SINGLE_VALUE
        try:
            return str(_evaluate(ast.parse(text, mode="eval").body))
        except (SyntaxError, ValueError):
            return SINGLE_VALUE

    def _extract_pieces(self, word: str, split: bool) -> tuple[str, dict[int, str]]:
        """Replace each quoted string and variable by one character, to hide it from brace and glob expansion.

        Returns:
            The word with those placeholders, and a `str.translate` table of their expansions.
        """
        self.count_work(20 + len(word))
        pieces: dict[int, str] = {}

        def replace_piece(match: re.Match[str]) -> str:
            """Store a piece's expansion, and return its placeholder."""
            self.count_work(20)
            code = _FIRST_PLACEHOLDER + len(pieces)
            pieces[code] = self._expand_piece(match[0], split)
            return chr(code)

        return _PIECE.sub(replace_piece, word), pieces

    def _expand_piece(self, piece: str, split: bool) -> str:
        if piece[0] == "\\":
            return piece[1].strip("\n")
        if piece[0] == "'":
            return _QUOTE_MARK + piece[1:-1]
        if piece[:2] == "$'":
            return _QUOTE_MARK + piece[2:-1].replace(r"\n", "\n").replace(r"\t", "\t")
        if piece[0] == '"':
            inside = _PIECE_IN_QUOTES.sub(
                lambda match: self._expand_piece(match[0], split=False), piece[1:-1]
            )
            return inside if "@" in piece else _QUOTE_MARK + inside  # An empty "$@" is not a word.
        value = self._expand_variable(piece)
        self.count_work(len(value))
        if not split:
            return value
        separators = self._get_separators()
        if re.search(r"[*?]", value) or UNKNOWN in separators:
            return mark_unknown(piece)
        return value.replace(_QUOTE_MARK, "").translate(dict.fromkeys(map(ord, separators), _WORD_BREAK))

    def _get_separators(self) -> str:
        return "".join(self.variables.get("IFS", [" \t\n"]))[:20]

    def _expand_variable(self, source: str) -> str:
        """Return the value of `$NAME` or `${...}`."""
        # ${a.b} is a Hydra interpolation that was pasted without its quotes.
        if re.fullmatch(r"\$([$?!]|\{\w+\.[\w.]+\})", source):
            return SINGLE_VALUE
        parameter = _PARAMETER.fullmatch(source[2:-1] if source[1] == "{" else source[1:])
        if not parameter:
            return mark_unknown(source)
        name, index = parameter["name"], parameter["index"] or "0"
        if name in "@*":
            name, index = "@", name
        elif name.isdecimal() and name != "0":
            name, index = "@", str(int(name[:9]) - 1)
        default_operator = parameter["operator"] or ""
        has_default = default_operator.endswith(("-", "=")) and not parameter["prefix"]

        if name in self.variables:
            values = self.variables[name]
            value = self._get_element(values, index, source)
            if parameter["edit"]:
                return merge_alternatives([value or ""], source)
            if parameter["prefix"]:
                if index not in "@*" or find_unknown(values):
                    return mark_unknown(source)
                if parameter["prefix"] == "#":
                    return str(len(values))
                return _WORD_BREAK.join(map(str, range(len(values))))
            if value or not has_default or (value == "" and ":" not in default_operator):
                return value or ""
        elif _SYSTEM_VARIABLE.fullmatch(name):
            return SINGLE_VALUE
        elif self.has_sourced_file or not has_default:
            return SINGLE_VALUE if name.endswith(("HOME", "DIR", "PATH", "ROOT")) else mark_unknown(source)
        else:
            self.assumed_unset[parameter["name"]] = None
        default = self.expand_text(parameter["default"])
        if "=" in default_operator:
            self.variables[name] = [default]
        return default

    def _get_element(self, values: list[str], index: str, source: str) -> str | None:
        """Return `${array[index]}`, or None if the index is past the end."""
        self.count_work(len(values))
        if index == "@":
            return _WORD_BREAK.join(value or _QUOTE_MARK for value in values)
        if index == "*":
            return self._get_separators()[:1].join(values)
        if index != "0":
            index = self.calculate(index)
        if not index.isdecimal():
            return merge_alternatives(values, source)
        position = int(index)
        # An unknown element may be several, which would shift those after it.
        if UNKNOWN in "".join(values[:position]):
            return mark_unknown(source)
        if position < len(values):
            return values[position]
        return None
