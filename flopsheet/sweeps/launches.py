"""What one command's words launch: nothing, a single run, a Hydra multirun, or something that cannot be seen."""

import re
from dataclasses import dataclass
from itertools import pairwise

from costcore.base.errors import quoted
from flopsheet.sweeps.shell_words import ONE, UNKNOWN, first_unknown, shown
from flopsheet.sweeps.slurm_options import takes_value

OVERRIDE = re.compile(r"~[\w./@-]+|[+~]{0,2}[\w.][\w./@-]*=.*", re.DOTALL)

_SET_UP = re.compile(
    r"""(:|\[|true|false|test|cd|pushd|popd|pwd|echo|printf|set|shopt|trap|wait|sleep|kill|pkill|jobs|disown|ulimit|umask
    |type|which|hash|command\ -v|module|ml|spack|pyenv|workon|activate|deactivate|virtualenv|pip3?|apt|apt-get|git
    |huggingface-cli|tensorboard|mkdir|mktemp|rmdir|rm|cp|mv|ln|ls|touch|chmod|chown|stat|cat|head|tail|tee|cut|tr|wc
    |sort|uniq|paste|shuf|grep|sed|jq|yq|bc|expr|seq|diff|md5sum|sha256sum|tar|zip|unzip|gzip|gunzip|rsync|scp|curl
    |wget|gsutil|rclone|mail|date|hostname|whoami|id|uname|uptime|printenv|basename|dirname|realpath|readlink|nproc
    |lscpu|free|df|du|ps|sync|clear|getent|ip|lfs|nvidia-smi|rocm-smi|nvcc|gcc|scontrol|squeue|sinfo|sacct|sstat|seff
    |scancel|sbcast|(env|exec|xargs)$|find(?!.*-exec)|awk(?!.*system)
    |(conda|mamba|micromamba|uv|poetry|pixi|pdm|pipenv|docker|singularity|apptainer|wandb|hf|dvc|ray|aws)
        \ (--version|(de)?activate|init|shell\S*|info|list|env|venv|config|create|install|pip|sync|build|pull|push|s3
        |download|auth|login|online|offline|disabled|start|stop|status)
    |python[\d.]*\ (-V|--version|-m\ (pip|venv|wandb\ login|torch.utils.collect_env)
        |-c(?=.*(print|assert|download))(?!.*(system|subprocess|train)))
    )(\ |$)""",
    re.VERBOSE | re.DOTALL,
)
# These start what follows them once, however many processes share the run.
_WRAPPER = re.compile(
    r"""((uv|conda|mamba|micromamba|poetry|pixi|pdm|pipenv|docker|podman|singularity|apptainer)(\ -\S+)*\ (run|exec)
    |srun|mpirun|mpiexec|horovodrun|torchrun|deepspeed|accelerate|python[\d.]*|env|exec|command|time|timeout|nohup
    |nice|setsid|stdbuf|sudo|taskset|numactl|xvfb-run)(\ |$)""",
    re.VERBOSE,
)
_WRAPPERS_OWN = re.compile(r"-.*|[\d.:,]+[a-zA-Z]?|\w+=.*")
# These launch work that is written elsewhere, or launch it any number of times.
_HIDING = re.compile(
    r"(ba|z|da)?sh|[^=]*\.(sh|bash|sbatch|slurm)|xargs|parallel|sbatch|qsub|bsub|make|agent|-exec|--multi-prog"
)
_PYTHON = re.compile(r"python[\d.]*|torchrun|accelerate|deepspeed")
_RUNNABLE = re.compile(rf"{_PYTHON.pattern}|{_HIDING.pattern}|.*\.py|-m|--multirun")
_QUOTED_LAUNCH = re.compile(rf"\b({_PYTHON.pattern}) |\.py | --multirun")
# Options by which a program, by custom, makes several runs of its own. After ":", srun and mpirun start another.
_SEVERAL = re.compile(
    r":$|--(seeds|(n|num|max)[-_]?(trials|runs|seeds|folds))(=|$)|(?i:\+*hydra\.mode=(?!(MULTI)?RUN$))"
)
# A Hydra config that, by its name, holds a search of its own, and may start it without -m.
_NAMED_SEARCH = re.compile(
    r"(-cn|--config-name)[ =]\S*(search|sweep|hpo|optuna)\S*$| \+*hparams?_search=(?!null)"
)
_LATER_NODE = re.compile(r"--(node|machine)[-_]rank[ =][1-9][0-9]*( |$)")
_AGENT = re.compile(r"\bwandb agent (?:\S+ )*?--count[ =]([1-9][0-9]{0,8})( |$)")
_MODULE = re.compile(r"(?!torch\.distributed|accelerate\.|cProfile$|pdb$)[A-Za-z_][\w.]*")
_MULTIRUN = re.compile(r"-m|--mu(l(t(i(r(un?)?)?)?)?)?|\+*hydra\.mode=(?!RUN$).*")


@dataclass(frozen=True)
class Command:
    line: int
    overrides: list[str]  # and any other words after the program, except the one that makes it a multirun
    doubt: str  # why its count cannot be read from the text
    program: str = ""
    multirun: bool = True
    submits_jobs: bool = False
    runs: int = 1  # more for a W&B agent with a count


def command_of(words: list[str], line: int, doubt: str) -> Command | None:
    """None for a line that only sets things up. `doubt` completes "Line 3 ...", if it is not sure to run once."""
    names = list(map(_name, words))
    start = _past_wrappers(names)
    # After a wrapper, what looks like a command may be an option's value, as in `srun -J test python a.py`.
    if _sets_up(names[start:]) and not (start and any(map(_RUNNABLE.fullmatch, names[start + 1 :]))):
        return None
    if "--help" in words:
        return None
    in_python = _python_program(names, start)
    place = start if in_python is None else in_python
    # Pasted overrides come with no program.
    arguments = words if is_argument(words[0]) else words[place + 1 :]
    multirun = any(
        # Other programs have a -m too, which takes a value.
        _MULTIRUN.fullmatch(word) and (word != "-m" or is_argument(after) or UNKNOWN in after)
        for word, after in pairwise([*arguments, "-"])
    )
    agent = _AGENT.search(" ".join(names[:40]))
    hiding = next(
        (name for name in names[:in_python] if _HIDING.fullmatch(name) and not (agent and name == "agent")),
        None,
    )
    if any(map(_QUOTED_LAUNCH.search, words)) or (place > 0 and not _wraps(names)):
        hiding = hiding or names[0]
    if source := first_unknown(names[:1]):
        doubt = f"runs {quoted(source)}, whose value is not in the file"
    elif hiding or names[0] == ONE:
        doubt = f"launches work through {quoted(shown(hiding or names[0]))}, which is not run to be counted"
    elif sign := _sign_of_several(arguments):
        doubt = f"has {quoted(shown(sign))}, so it may make any number of runs"
    elif _LATER_NODE.search(" ".join(words)):
        return None  # it joins the run that node 0 starts
    return Command(
        line,
        [word for word in arguments if not (multirun and _MULTIRUN.fullmatch(word))],
        doubt and f"Line {line} {doubt}.",
        program="" if arguments is words else shown(hiding or words[place]).removeprefix("./"),
        multirun=multirun,
        submits_jobs=hiding == "sbatch" or any("launcher=submitit_slurm" in word for word in words),
        runs=int(agent[1]) if agent else 1,
    )


def _sign_of_several(arguments: list[str]) -> str | None:
    for before, word in pairwise(["", *arguments]):
        # Each of srun's tasks makes a run of its own if its number is anything but its rank.
        by_task = re.search("SLURM_(PROC|LOCAL)ID", shown(word)) and "rank" not in before + word
        if by_task or _SEVERAL.match(word) or _NAMED_SEARCH.search(f"{before[:20]} {word[:200]}"):
            return word
    return None


def is_argument(word: str) -> bool:
    return word.startswith("-") or bool(OVERRIDE.fullmatch(word) and not word.startswith("~/"))


def inner_script(words: list[str]) -> str | None:
    """The text in `bash -c TEXT`, where that is started once."""
    names = list(map(_name, words[:-1]))
    if len(names) < 2 or names[-2] not in ("bash", "sh") or not re.fullmatch(r"-\w*c", names[-1]):
        return None
    once = len(names) == 2 or (_wraps(names) and not any(map(_HIDING.fullmatch, names[:-2])))
    return words[-1] if once else None


def _name(word: str) -> str:
    """A program, without its folder."""
    name = word.rpartition("/")[2]
    return word if "=" in word or UNKNOWN in name else name


def _wraps(names: list[str]) -> re.Match[str] | None:
    return _WRAPPER.match(" ".join(names[:5]))


def _sets_up(names: list[str]) -> bool:
    return bool(_SET_UP.match(" ".join(names)))


def _past_wrappers(names: list[str]) -> int:
    """The place of the first word that is no wrapper or option, or else of the last wrapper."""
    start = 0
    while not _sets_up(names[start : start + 5]) and (wrapper := _wraps(names[start : start + 5])):
        at = start + len(wrapper[0].split())
        while at < len(names) and _WRAPPERS_OWN.fullmatch(names[at]):
            at += 2 if names[start] == "srun" and takes_value(names[at]) else 1
        if at >= len(names):
            break
        start = at
    return start


def _python_program(names: list[str], start: int) -> int | None:
    """The place of the file or module that Python runs."""
    python = False
    for place, name in enumerate(names):
        is_module = python and names[place - 1] in ("-m", "--module") and _MODULE.fullmatch(name)
        is_file = name.endswith(".py") and "=" not in name and (python or "-m" not in names[start:place])
        if is_module or is_file:
            return place
        python = python or bool(_PYTHON.fullmatch(name))
    return None
