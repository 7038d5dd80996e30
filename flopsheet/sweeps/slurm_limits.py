"""The most GPUs that Slurm gives a job with these options."""

import math
import re
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

import bracex

from flopsheet.sweeps.slurm_options import Options, SbatchOption, Unclear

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
    r"gpu(?:(?::(?P<type>[\w.+-]+))?[:=](?P<count>\d{1,7})(?P<kilo>[kK]?)|:(?=.*(?:[a-z]|[A-Z]\d))(?P<lone>[\w.+-]+))?",
    re.ASCII,
)
_HOSTS = re.compile(r"([\w.,-]|\[[0-9,-]+])+", re.ASCII)
_MAX_HOSTS = 10_000


class GpuCount(NamedTuple):
    gpus: int  # zero if the options ask for none
    doubt: str  # why the cluster may give the job more


def count_gpus(options: Options) -> GpuCount:
    """Return the GPUs that one part of a job asks for. Raises Unclear for a value that is not a count."""
    doubts: list[str] = []
    if (exclusive := options.get("exclusive")) and exclusive.value not in ("user", "mcs"):
        doubts.append(f"{exclusive} takes every GPU on the job's nodes, however many that is.")
    requests = _requests(options, doubts) or ({"": {}} if "ntasks-per-gpu" in options else {})
    totals = {kind: _total(per, options, doubts) for kind, per in requests.items()}
    # Types add up, and a request with no type speaks of the same GPUs.
    return GpuCount(max(totals.pop("", 0), sum(totals.values())), next(iter(doubts), ""))


def _requests(options: Options, doubts: list[str]) -> dict[str, dict[str, int]]:
    """For each type of GPU, how many are asked for per job, node, socket or task."""
    requests: dict[str, dict[str, int]] = defaultdict(dict)
    for option in (options[name] for name in _REQUESTS if name in options):
        per, unsaid = _REQUESTS[option.name]
        for entry in filter(None, option.value.split(",")):
            entry = unsaid + re.sub("^gres[:/]", "", entry)
            if re.match(r"(shard|mps)\b", entry):
                doubts.append(f"{option} asks for part of a GPU, and the cluster decides how large a part.")
            if re.match(r"(?!gpus?\b)\w", entry, re.IGNORECASE):
                continue
            if not (match := _ENTRY.fullmatch(entry)):
                raise Unclear.value_of(option)
            count = int(match["count"] or 1) * (1024 if match["kilo"] else 1)
            counts = requests[match["type"] or match["lone"] or ""]
            if counts.setdefault(per, count) != count:
                doubts.append(f"{option} is the second of two different counts of GPUs per {per}.")
                counts[per] = max(counts[per], count)
    return requests


def _total(per: dict[str, int], options: Options, doubts: list[str]) -> int:
    tasks, by_tasks = _number(options, "ntasks"), 0
    if per.get("task"):
        by_tasks = per["task"] * (tasks or _nodes(options, doubts) * _tasks_per_node(options, doubts))
    if per.get("job"):
        return max(per["job"], by_tasks)
    if not by_tasks and (tasks_per_gpu := _number(options, "ntasks-per-gpu")):
        by_tasks = math.ceil(tasks / tasks_per_gpu)
    per_node = per.get("node") or (per["socket"] * _sockets(options, doubts) if per.get("socket") else 0)
    if per_node and by_tasks and options.keys().isdisjoint(("nodes", "nodelist", "nodefile")):
        # Slurm takes as many nodes as the tasks' GPUs need.
        return per_node * math.ceil(by_tasks / per_node)
    return max(by_tasks, per_node and per_node * _nodes(options, doubts))


def _nodes(options: Options, doubts: list[str]) -> int:
    """Slurm takes the top of a range where it can, and never more nodes than tasks."""
    tasks, per_node = _number(options, "ntasks"), _number(options, "ntasks-per-node")
    if option := options.get("nodes"):
        sizes = [_count(size, option) for size in re.split("[-,]", option.value.partition(":")[0])]
        nodes = min(sizes) if _takes_fewest_nodes(options) else max(sizes)
        return min(nodes, tasks or nodes)
    nodes = _hosts(options["nodelist"], doubts) if "nodelist" in options else 1
    if option := options.get("nodefile"):
        doubts.append(f"{option} names its nodes in another file.")
    elif (option := options.get("constraint")) and "*" in option.value:
        doubts.append(f"{option} counts nodes by their features, and there is no --nodes.")
    if per_node:
        nodes = max(nodes, math.ceil(tasks / per_node))
    elif tasks > nodes:
        doubts.append(
            f"{options['ntasks']} has no --nodes beside it, so Slurm may use from {nodes:,} to {tasks:,} "
            "nodes, and GPUs are asked for on each."
        )
        nodes = tasks
    return min(nodes, tasks or nodes)


def _takes_fewest_nodes(options: Options) -> bool:
    """Return whether --use-min-nodes holds. A variable may turn it off, and tasks or hosts may need more nodes."""
    is_on = "use-min-nodes" in options and options["use-min-nodes"].value in ("", "1", "yes")
    return is_on and options.keys().isdisjoint(("ntasks", "nodelist", "nodefile"))


def _hosts(option: SbatchOption, doubts: list[str]) -> int:
    """The distinct names in a list such as gpu[01-04,07],big1."""
    if _HOSTS.fullmatch(option.value) and len(option.value) < 1000:
        # In a shell's braces that is {gpu{{01..04},07},big1,}, with a last comma so that one name is a list too.
        pattern = re.sub(r"\[(.*?)]", _as_braces, option.value)
        with suppress(bracex.ExpansionLimitException):
            return len(set(bracex.expand(f"{{{pattern},}}", limit=_MAX_HOSTS)) - {""}) or 1
    doubts.append(f"{option} is not a list of nodes that can be counted.")
    return 1


def _as_braces(numbers: re.Match[str]) -> str:
    listed = re.sub(r"(\d+)-(\d+)", r"{\1..\2}", numbers[1])
    return f"{{{listed}}}" if "," in listed else listed


def _tasks_per_node(options: Options, doubts: list[str]) -> int:
    if "ntasks-per-socket" in options and "ntasks-per-node" not in options:
        doubts.append(f"{options['ntasks-per-socket']} leaves the number of tasks to the cluster.")
    return _number(options, "ntasks-per-node") or 1


def _sockets(options: Options, doubts: list[str]) -> int:
    """Return the sockets asked for on each node. That is a minimum: a job's cores may spread over more."""
    option = options.get("sockets-per-node") or options.get("extra-node-info")
    if option is None:
        doubts.append(f"{options['gpus-per-socket']} has no --sockets-per-node beside it.")
        return 1
    sockets = _count(option.value.partition(":")[0], option)
    tasks = _number(options, "ntasks-per-node") or _number(options, "ntasks")
    if tasks > sockets or not options.keys().isdisjoint(("cpus-per-task", "cpus-per-gpu", "mincpus")):
        doubts.append(f"{option} is a minimum, and the job has GPUs on every socket that its cores are on.")
    return sockets


def _number(options: Options, name: str) -> int:
    return _count(options[name].value, options[name]) if name in options else 0


def _count(text: str, option: SbatchOption) -> int:
    if not (match := re.fullmatch(r"0*([1-9][0-9]{0,6})([kK]?)", text)):
        raise Unclear.value_of(option)
    return int(match[1]) * (1024 if match[2] else 1)
