"""Classifies one shell command: setup, a single run, a Hydra multirun, or work that cannot be counted."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from costcore.base.errors import quoted
from flopsheet.sweeps.shell_words import SINGLE_VALUE, UNKNOWN, find_unknown, show_word
from flopsheet.sweeps.slurm_programs import SRUN

OVERRIDE = re.compile(r"~[\w./@-]+|[+~]{0,2}[\w.][\w./@-]*=.*", re.DOTALL)

# Commands that launch no run.
_SETUP = re.compile(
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
# Wrappers start the rest of the command once, however many processes share the run.
_WRAPPER = re.compile(
    r"""((uv|conda|mamba|micromamba|poetry|pixi|pdm|pipenv|docker|podman|singularity|apptainer)(\ -\S+)*\ (run|exec)
    |srun|mpirun|mpiexec|horovodrun|torchrun|deepspeed|accelerate|python[\d.]*|env|exec|command|time|timeout|nohup
    |nice|setsid|stdbuf|sudo|taskset|numactl|xvfb-run)(\ |$)""",
    re.VERBOSE,
)
_WRAPPER_ARGUMENT = re.compile(r"-.*|[\d.:,]+[a-zA-Z]?|\w+=.*")
# These launch work that is defined elsewhere, or launch it any number of times.
_INDIRECT = re.compile(
    r"(ba|z|da)?sh|[^=]*\.(sh|bash|sbatch|slurm)|xargs|parallel|sbatch|qsub|bsub|make|agent|-exec|--multi-prog"
)
_PYTHON = re.compile(r"python[\d.]*|torchrun|accelerate|deepspeed")
_RUNNABLE = re.compile(rf"{_PYTHON.pattern}|{_INDIRECT.pattern}|.*\.py|-m|--multirun")
_QUOTED_LAUNCH = re.compile(rf"\b({_PYTHON.pattern}) |\.py | --multirun")
# Options that usually make a program start several runs. After ":", srun and mpirun start another program.
_SEVERAL_RUNS_OPTION = re.compile(
    r":$|--(seeds|(n|num|max)[-_]?(trials|runs|seeds|folds))(=|$)|(?i:\+*hydra\.mode=(?!(MULTI)?RUN$))"
)
# A Hydra config that is named like a search, which it may start without -m.
_SEARCH_CONFIG = re.compile(
    r"(-cn|--config-name)[ =]\S*(search|sweep|hpo|optuna)\S*$| \+*hparams?_search=(?!null)"
)
_WORKER_NODE = re.compile(r"--(node|machine)[-_]rank[ =][1-9][0-9]*( |$)")
_WANDB_AGENT = re.compile(r"\bwandb agent (?:\S+ )*?--count[ =]([1-9][0-9]{0,8})( |$)")
_MODULE = re.compile(r"(?!torch\.distributed|accelerate\.|cProfile$|pdb$)[A-Za-z_][\w.]*")
_MULTIRUN_FLAG = re.compile(r"-m|--mu(l(t(i(r(un?)?)?)?)?)?|\+*hydra\.mode=(?!RUN$).*")


@dataclass(frozen=True)
class Launch:
    """A command that starts work.

    Attributes:
        arguments: The words after the program, without Hydra's multirun flag.
        uncertainty: Why it may not run exactly once, as the rest of a sentence that starts with "It".
        runs: More than 1 for a W&B agent with a --count.
        words: The whole command, with its launcher's options.
        variables: The script's variables when the command starts.
    """

    line: int
    program: str
    arguments: list[str]
    uncertainty: str
    is_multirun: bool = False
    submits_jobs: bool = False
    runs: int = 1
    words: list[str] = field(default_factory=list)
    variables: dict[str, list[str]] = field(default_factory=dict)


def parse_launch(words: list[str], line: int, uncertainty: str) -> Launch | None:
    """Return what a command launches, or None if it launches no run. `uncertainty` comes from the control flow."""
    names = list(map(_strip_folder, words))
    start = _skip_wrappers(names)
    # After a wrapper, what looks like a command may be an option's value, as in `srun -J test python a.py`.
    runs_later = start and any(map(_RUNNABLE.fullmatch, names[start + 1 :]))
    if "--help" in words or (_is_setup(names[start:]) and not runs_later):
        return None
    python_target = _find_python_target(names, start)
    position = start if python_target is None else python_target
    agent = _WANDB_AGENT.search(" ".join(names[:40]))
    indirect = [
        name
        for name in names[:python_target]
        if _INDIRECT.fullmatch(name) and not (agent and name == "agent")
    ]
    has_unknown_wrapper = position > 0 and not _match_wrapper(names)
    if has_unknown_wrapper or names[0] == SINGLE_VALUE or any(map(_QUOTED_LAUNCH.search, words)):
        indirect.append(names[0])
    program = show_word([*indirect, words[position]][0]).removeprefix("./")
    arguments = words[position + 1 :]
    if is_argument(words[0]):  # pasted overrides, with no program
        program, arguments = "", words

    if source := find_unknown(names[:1]):
        uncertainty = f"runs {quoted(source)}, whose value is not in the file"
    elif indirect:
        uncertainty = f"launches work through {quoted(show_word(indirect[0]))}, which Flopsheet cannot follow"
    elif option := _find_several_runs_option(arguments):
        uncertainty = f"has {quoted(show_word(option))}, so it may make any number of runs"
    elif _WORKER_NODE.search(" ".join(words)):
        return None  # It joins the run that node 0 starts.

    is_multirun = any(
        # Other programs also have a -m, which takes a value.
        _MULTIRUN_FLAG.fullmatch(word) and (word != "-m" or is_argument(following) or UNKNOWN in following)
        for word, following in pairwise([*arguments, "-"])
    )
    if is_multirun:
        arguments = [word for word in arguments if not _MULTIRUN_FLAG.fullmatch(word)]
    submits_jobs = indirect[:1] == ["sbatch"] or any("launcher=submitit_slurm" in word for word in words)
    return Launch(
        line, program, arguments, uncertainty, is_multirun, submits_jobs, int(agent[1]) if agent else 1
    )


def is_argument(word: str) -> bool:
    """Return whether a word is an option or a Hydra override, and so cannot be a program."""
    return word.startswith("-") or bool(OVERRIDE.fullmatch(word) and not word.startswith("~/"))


def is_inline_script(words: list[str]) -> bool:
    """Return whether the command is `bash -c TEXT`, started exactly once."""
    match list(map(_strip_folder, words)):
        case [*wrappers, "bash" | "sh", flags, _] if re.fullmatch(r"-\w*c", flags):
            return not wrappers or bool(
                _match_wrapper(wrappers) and not any(map(_INDIRECT.fullmatch, wrappers))
            )
    return False


def _find_several_runs_option(arguments: list[str]) -> str | None:
    for previous, word in pairwise(["", *arguments]):
        # Each srun task is a separate run if its id is used for anything but its rank.
        runs_per_task = re.search("SLURM_(PROC|LOCAL)ID", show_word(word)) and "rank" not in previous + word
        if (
            runs_per_task
            or _SEVERAL_RUNS_OPTION.match(word)
            or _SEARCH_CONFIG.search(previous[:20] + " " + word[:200])
        ):
            return word
    return None


def _strip_folder(word: str) -> str:
    name = word.rpartition("/")[2]
    if "=" in word or UNKNOWN in name:
        return word
    return name


def _match_wrapper(names: list[str]) -> re.Match[str] | None:
    return _WRAPPER.match(" ".join(names[:5]))


def _is_setup(names: list[str]) -> bool:
    return bool(_SETUP.match(" ".join(names)))


def _skip_wrappers(names: list[str]) -> int:
    """Return the index of the first word after the wrappers and their options, or of the last wrapper."""
    start = 0
    while True:
        head = names[start : start + 5]
        wrapper = _match_wrapper(head)
        if not wrapper or _is_setup(head):
            return start
        index = start + len(wrapper[0].split())
        while index < len(names) and _WRAPPER_ARGUMENT.fullmatch(names[index]):
            option = SRUN.short_options.get(names[index].removeprefix("-"), names[index].removeprefix("--"))
            if names[start] == "srun" and SRUN.needs_value.get(option):
                index += 1
            index += 1
        if index >= len(names):
            return start
        start = index


def _find_python_target(names: list[str], start: int) -> int | None:
    """Return the index of the file or module that Python runs, if there is one."""
    after_python = False
    for index, name in enumerate(names):
        is_module = after_python and names[index - 1] in ("-m", "--module") and _MODULE.fullmatch(name)
        is_file = (
            name.endswith(".py") and "=" not in name and (after_python or "-m" not in names[start:index])
        )
        if is_module or is_file:
            return index
        after_python = after_python or bool(_PYTHON.fullmatch(name))
    return None
