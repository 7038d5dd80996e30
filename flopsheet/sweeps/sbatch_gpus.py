"""The most GPUs that Slurm gives a job with these options."""

import math
import re
from collections import defaultdict
from contextlib import suppress

import bracex

from flopsheet.sweeps.sbatch_options import Options, SbatchOption, Unclear

# What each option counts GPUs by, and what its entries leave unsaid.
_REQUESTS = {
    "gpus": ("job", "gpu:"),
    "gpus-per-node": ("node", "gpu:"),
    "gres": ("node", ""),
    "gpus-per-socket": ("socket", "gpu:"),
    "gpus-per-task": ("task", "gpu:"),
    "tres-per-task": ("task", ""),
}
# A type with no count is one GPU, so it must look like a model's name, and not like a placeholder.
_ENTRY = re.compile(
    r"gpu(?:(?::(?P<type>[\w.+-]+))?[:=](?P<count>\d{1,7})|:(?=.*(?:[a-z]|[A-Z]\d))(?P<lone>[\w.+-]+))?",
    re.ASCII,
)
_HOSTS = re.compile(r"([\w.,-]|\[[0-9,-]+])+", re.ASCII)
_MAX_HOSTS = 10_000


def gpus_of(options: Options) -> int:
    """Zero if it asks for none. Raises Unclear where the cluster decides."""
    if (exclusive := options.get("exclusive")) and exclusive.value not in ("user", "mcs"):
        raise Unclear(f"{exclusive} takes every GPU on the job's nodes, however many that is.")
    requests = _requests(options) or ({"": {}} if "ntasks-per-gpu" in options else {})
    totals = {kind: _total(per, options) for kind, per in requests.items()}
    # Types add up, and a request with no type speaks of the same GPUs.
    return max(totals.pop("", 0), sum(totals.values()))


def _requests(options: Options) -> dict[str, dict[str, int]]:
    """For each type of GPU, how many are asked for per job, node, socket or task."""
    requests: dict[str, dict[str, int]] = defaultdict(dict)
    for option in (options[name] for name in _REQUESTS if name in options):
        per, unsaid = _REQUESTS[option.name]
        for entry in filter(None, option.value.split(",")):
            entry = unsaid + re.sub("^gres[:/]", "", entry)
            if re.match(r"(shard|mps)\b", entry):
                raise Unclear(f"{option} asks for part of a GPU, and the cluster decides how large a part.")
            if re.match(r"(?!gpus?\b)\w", entry, re.IGNORECASE):
                continue
            if not (match := _ENTRY.fullmatch(entry)):
                raise Unclear.value_of(option)
            count, kind = int(match["count"] or 1), match["type"] or match["lone"] or ""
            if requests[kind].setdefault(per, count) != count:
                raise Unclear(f"{option} is the second of two different counts of GPUs per {per}.")
    return requests


def _total(per: dict[str, int], options: Options) -> int:
    if per.get("job"):
        return per["job"]
    per_node = per.get("node") or (per["socket"] * _sockets(options) if per.get("socket") else 0)
    tasks, by_tasks = _number(options, "ntasks"), 0
    if per.get("task"):
        by_tasks = per["task"] * (tasks or _nodes(options) * _tasks_per_node(options))
    elif tasks_per_gpu := _number(options, "ntasks-per-gpu"):
        by_tasks = math.ceil(tasks / tasks_per_gpu)
    if per_node and by_tasks and "nodes" not in options:
        # Slurm takes as many nodes as the tasks' GPUs need.
        return per_node * math.ceil(by_tasks / per_node)
    return max(by_tasks, per_node and per_node * _nodes(options))


def _nodes(options: Options) -> int:
    """Slurm takes the top of a range where it can, and never more nodes than tasks."""
    tasks, per_node = _number(options, "ntasks"), _number(options, "ntasks-per-node")
    if option := options.get("nodes"):
        sizes = [_count(size, option) for size in re.split("[-,]", option.value.partition(":")[0])]
        nodes = min(sizes) if "use-min-nodes" in options else max(sizes)
    elif option := options.get("nodefile"):
        raise Unclear(f"{option} names its nodes in another file.")
    elif (option := options.get("constraint")) and "*" in option.value:
        raise Unclear(f"{option} counts nodes by their features, and there is no --nodes.")
    elif "nodelist" in options or per_node or tasks <= 1:
        listed = _hosts(options["nodelist"]) if "nodelist" in options else 1
        nodes = max(listed, per_node and math.ceil(tasks / per_node))
    else:
        raise Unclear(
            f"{options['ntasks']} has no --nodes beside it, so Slurm may use from 1 to {tasks:,} nodes, "
            "and GPUs are asked for on each."
        )
    return min(nodes, tasks or nodes)


def _hosts(option: SbatchOption) -> int:
    """The distinct names in a list such as gpu[01-04,07],big1."""
    if _HOSTS.fullmatch(option.value) and len(option.value) < 1000:
        # In a shell's braces that is {gpu{{01..04},07},big1,}, with a last comma so that one name is a list too.
        pattern = re.sub(r"\[(.*?)]", _as_braces, option.value)
        with suppress(bracex.ExpansionLimitException):
            return len(set(bracex.expand(f"{{{pattern},}}", limit=_MAX_HOSTS)) - {""}) or 1
    raise Unclear(f"{option} is not a list of nodes that can be counted.")


def _as_braces(numbers: re.Match[str]) -> str:
    listed = re.sub(r"(\d+)-(\d+)", r"{\1..\2}", numbers[1])
    return f"{{{listed}}}" if "," in listed else listed


def _tasks_per_node(options: Options) -> int:
    if "ntasks-per-socket" in options and "ntasks-per-node" not in options:
        raise Unclear(f"{options['ntasks-per-socket']} leaves the number of tasks to the cluster.")
    return _number(options, "ntasks-per-node") or 1


def _sockets(options: Options) -> int:
    if option := options.get("sockets-per-node") or options.get("extra-node-info"):
        return _count(option.value.partition(":")[0], option)
    raise Unclear(f"{options['gpus-per-socket']} has no --sockets-per-node beside it.")


def _number(options: Options, name: str) -> int:
    return _count(options[name].value, options[name]) if name in options else 0


def _count(text: str, option: SbatchOption) -> int:
    if not (match := re.fullmatch(r"0*([1-9][0-9]{0,6})([kK]?)", text)):
        raise Unclear.value_of(option)
    return int(match[1]) * (1024 if match[2] else 1)
