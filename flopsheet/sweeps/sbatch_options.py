"""#SBATCH lines to options, by sbatch's own rules, which are neither a shell's nor argparse's."""

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from costcore.base import display
from costcore.base.errors import InputError, quoted

_MAX_CHARS = 20_000
# All of sbatch's options are here, since any prefix that fits only one of them stands for it.
# As in getopt, "=" marks one that needs a value, which may be the next word.
_OPTIONS = """
    A:account= acctg-freq= a:array= batch= bb= bbf= b:begin= D:chdir= cluster= cluster-constraint= M:clusters=
    comment= consolidate-segments C:constraint= container= container-id= context= contiguous S:core-spec=
    cores-per-socket= cpu-freq= cpus-per-gpu= c:cpus-per-task= deadline= delay-boot= d:dependency=
    m:distribution= e:error= x:exclude= exclusive export= export-file= extra= B:extra-node-info= get-user-env
    gid= gpu-bind= gpu-freq= G:gpus= gpus-per-node= gpus-per-socket= gpus-per-task= gres= gres-flags= hint=
    H:hold ignore-pbs i:input= J:job-name= kill-on-invalid-dep= L:licenses= mail-type= mail-user= mcs-label=
    mem= mem-bind= mem-per-cpu= mem-per-gpu= mincpus= network= nice k:no-kill no-requeue F:nodefile=
    w:nodelist= N:nodes= n:ntasks= ntasks-per-core= ntasks-per-gpu= ntasks-per-node= ntasks-per-socket=
    ntasks-per-tres= oom-kill-step open-mode= o:output= O:overcommit s:oversubscribe parsable p:partition=
    power= prefer= priority= profile= propagate q:qos= Q:quiet reboot requeue reservation= resv-ports segment=
    signal= sockets-per-node= spread-job spread-segments stepmgr switches= tasks-per-node= test-only
    thread-spec= threads-per-core= t:time= time-min= tmp= tres-bind= tres-per-task= uid= use-min-nodes
    v:verbose W:wait wait-all-nodes= wckey= workdir= wrap=
"""
_DECLARED = re.findall(r"(?:(\w):)?([\w-]+)(=?)", _OPTIONS)
NEEDS_VALUE = {name: bool(equals) for _, name, equals in _DECLARED}
_SHORT = {letter: name for letter, name, _ in _DECLARED if letter}
_ALIASES = {"tasks-per-node": "ntasks-per-node", "ntasks-per-tres": "ntasks-per-gpu"}

# sbatch also takes these from SBATCH_* variables, which outrank a script.
_VARIABLES = {
    "ARRAY_INX": "array",
    "TIMELIMIT": "time",
    **{
        name.upper().replace("-", "_"): name
        for name in (
            "gres",
            "gpus",
            "gpus-per-node",
            "gpus-per-task",
            "exclusive",
            "constraint",
            "tres-per-task",
        )
    },
}

_DIRECTIVE = re.compile(r"#SBATCH|#SLURM(?=\s+-)")
_QUOTED = r""""(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'"""
_WORD = re.compile(rf"""\s*+((?:{_QUOTED}|\\\S?|[^\s#"'\\])*+)""")


class SbatchOption(NamedTuple):
    name: str
    value: str
    line: int  # 0 for the command line or the environment

    def __str__(self) -> str:
        place = f"on line {self.line}" if self.line else "given to sbatch"
        return f"{quoted(f'--{self.name}={self.value}'.removesuffix('='))} {place}"


Options = dict[str, SbatchOption]


class Unclear(Exception):
    """Why the directives do not give a figure. The user can then give it."""

    @classmethod
    def value_of(cls, option: SbatchOption) -> "Unclear":
        return cls(f"{option} cannot be read as a count. Variables are not expanded in directives.")


def takes_value(word: str) -> bool:
    """Whether the next word belongs to this option. srun's options are much the same."""
    return NEEDS_VALUE.get(_SHORT.get(word.removeprefix("-"), word.removeprefix("--")), False)


def components(text: str) -> tuple[list[Options], list[int]]:
    """The options of each part of the job, and the #SBATCH lines that Slurm takes for comments."""
    parts: list[deque[tuple[str, int]]] = [deque()]
    ignored: list[int] = []
    in_body, room = False, _MAX_CHARS
    for number, line in enumerate(text.split("\n"), start=1):
        in_body = in_body or line.lstrip()[:1] not in ("", "#")
        if in_body or not (directive := _DIRECTIVE.match(line)):
            if _DIRECTIVE.match(line.lstrip()):
                ignored.append(number)
            continue
        if (room := room - len(line)) < 0:
            raise InputError(f"Its directives are longer than {_MAX_CHARS:,} characters, the limit.")
        for word in _words(line[directive.end() :], number):
            if word.lower() in ("hetjob", "packjob"):
                parts.append(deque())
                break
            parts[-1].append((word, number))
    # A later option replaces an earlier one.
    return [{option.name: option for option in _options(words)} for words in parts], ignored


def leading_options(words: Sequence[str]) -> tuple[Options, int]:
    """The options that sbatch's own command line starts with, and how many words they take."""
    count = 0
    while count < len(words) and re.match(r"-[^-]|--.", word := words[count]):
        if word.startswith("--"):
            count += 1 + ("=" not in word and NEEDS_VALUE.get(_spelled_out(word[2:], 0), False))
        else:
            # Short flags may be joined, and the first that needs a value takes the rest, or else the next word.
            needs = [NEEDS_VALUE.get(_SHORT.get(letter, ""), False) for letter in word[1:]]
            count += 1 + (needs[-1] and not any(needs[:-1]))
    try:
        return {each.name: each for each in _options(deque((word, 0) for word in words[:count]))}, count
    except InputError as error:
        raise InputError(str(error).replace("Line 0", "The command").replace(" on line 0", "")) from None


def from_environment(variables: Mapping[str, str]) -> Options:
    said = ((name, variables.get(f"SBATCH_{variable}")) for variable, name in _VARIABLES.items())
    return {name: SbatchOption(name, value, 0) for name, value in said if value is not None}


def _words(text: str, line: int) -> Iterator[str]:
    """A backslash escapes within either quote, and # starts a comment even within a word."""
    for match in _WORD.finditer(text):
        if text[match.end() : match.end() + 1] in ("'", '"'):
            raise InputError(f"Line {line} has a quote that is never closed.")
        bare = re.sub(rf"\\.|({_QUOTED})", lambda piece: piece[1][1:-1] if piece[1] else piece[0], match[1])
        if not (word := re.sub(r"\\(.?)", r"\1", bare)):
            return
        yield word


def _options(words: deque[tuple[str, int]]) -> Iterator[SbatchOption]:
    while words:
        word, line = words.popleft()
        if long := re.fullmatch(r"--([^=]+)(?:=(.*))?", word, re.DOTALL):
            name, value = _spelled_out(long[1], line), long[2]
        elif word.startswith("-") and word[1:2] in _SHORT:
            name, value = _SHORT[word[1]], word[2:] or None
            if value and not NEEDS_VALUE[name] and name != "no-kill":
                words.appendleft((f"-{value}", line))
        else:
            raise InputError(
                f"Line {line} has {quoted(word)}, which is no option, so sbatch would refuse it."
            )
        # A plugin's option is taken to own a word that follows it.
        if value is None and NEEDS_VALUE.get(name, bool(words) and not words[0][0].startswith("-")):
            if not words:
                raise InputError(f"{quoted(word)} on line {line} has no value.")
            value = words.popleft()[0]
        yield SbatchOption(_ALIASES.get(name, name), value or "", line)


def _spelled_out(name: str, line: int) -> str:
    """A name that is not Slurm's own stays as it is, since a site's plugins add options."""
    fitting = [name] if name in NEEDS_VALUE else [each for each in NEEDS_VALUE if each.startswith(name)]
    if len(fitting) > 1:
        meanings = display.listing([f"--{each}" for each in fitting], 8)
        raise InputError(f"--{name} on line {line} is the start of {meanings}, so sbatch would refuse it.")
    return fitting[0] if fitting else name
