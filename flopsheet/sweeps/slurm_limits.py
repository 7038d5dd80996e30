"""The most GPUs and time that Slurm allows a job. The sweep reader and the launch guard both use this count."""

import math
import re
from collections import defaultdict
from contextlib import suppress

import bracex

from costcore.base.errors import InputError
from flopsheet.files.durations import parse_time_limit_minutes
from flopsheet.files.questions import Question
from flopsheet.sweeps.parsed_sweep import ask_gpu_hours
from flopsheet.sweeps.slurm_options import Options, SlurmOption

PLACEHOLDER = re.compile(r"[$`{<]")
NOT_A_COUNT = "cannot be read as a count. Slurm does not expand variables in directives."

# What each option counts GPUs per.
_GPU_OPTIONS = {
    "gpus": "job",
    "gpus-per-node": "node",
    "gres": "node",
    "gpus-per-socket": "socket",
    "gpus-per-task": "task",
    "tres-per-task": "task",
}
# A type with no count is one GPU, so it must look like a GPU model and not like a placeholder.
_GPU_ENTRY = re.compile(
    r"gpu(?:(?::(?P<type>[\w.+-]+))?[:=](?P<count>\d{1,7}[kK]?)|:(?=.*(?:[a-z]|[A-Z]\d))(?P<bare_type>[\w.+-]+))?",
    re.ASCII,
)
_HOST_LIST = re.compile(r"([\w.,-]|\[[0-9,-]+])+", re.ASCII)
_MAX_HOSTS = 10_000


def read_time_limits(components: list[Options]) -> list[int]:
    """Return each component's time limit in minutes, or 0 for none. One with no --time keeps the previous limit."""
    limits = []
    minutes = 0
    for options in components:
        if option := options.get("time"):
            if PLACEHOLDER.search(option.value):
                raise ask_gpu_hours(f"{option} {NOT_A_COUNT}")
            try:
                minutes = parse_time_limit_minutes(option.value) or 0
            except ValueError as error:
                raise InputError(f"{option} {error}.") from None
        limits.append(minutes)
    return limits


def count_gpus(components: list[Options]) -> tuple[list[int], Question | None]:
    """Return the GPUs that each component requests, and a Question if the cluster may allocate more.

    Raises:
        Question: A value is not a count.
    """
    questions: list[Question] = []
    gpus = [_GpuCounter(options, questions).count() for options in components]
    return gpus, next(iter(questions), None)


def count_nodes(components: list[Options]) -> list[int]:
    """Return the most nodes that Slurm may allocate to each component."""
    return [_GpuCounter(options, []).count_nodes() for options in components]


class _GpuCounter:
    """Counts one component's GPUs, and adds to `questions` wherever the cluster may allocate more."""

    def __init__(self, options: Options, questions: list[Question]) -> None:
        self.options = options
        self.questions = questions

    def count(self) -> int:
        """Return the number of GPUs, or 0 if the options request none."""
        if self._get("exclusive", "user") not in ("user", "mcs"):
            self._ask("exclusive", "takes every GPU on the job's nodes, however many that is.")
        requests = self._read_requests()
        if not requests and self._has("ntasks-per-gpu"):
            return self._total({})
        totals = {gpu_type: self._total(gpus_per) for gpu_type, gpus_per in requests.items()}
        # Types add up, and a request with no type refers to the same GPUs.
        return max(totals.pop("", 0), sum(totals.values()))

    def _ask(self, name: str, reason: str) -> None:
        self.questions.append(ask_gpu_hours(f"{self.options[name]} {reason}"))

    def _has(self, *names: str) -> bool:
        return any(name in self.options for name in names)

    def _get(self, name: str, default: str = "") -> str:
        return self.options[name].value if name in self.options else default

    def _number(self, name: str) -> int:
        """Return an option's value as a count, or 0 if it is not given."""
        if name not in self.options:
            return 0
        return _parse_count(self._get(name), self.options[name])

    def _read_requests(self) -> dict[str, dict[str, int]]:
        """Return, for each GPU type, how many are requested per job, node, socket and task."""
        requests: dict[str, dict[str, int]] = defaultdict(dict)
        for name, unit in _GPU_OPTIONS.items():
            for entry in filter(None, self._get(name).split(",")):
                entry = re.sub("^gres[:/]", "", entry)
                if name.startswith("gpus"):
                    entry = "gpu:" + entry
                if re.match(r"(shard|mps)\b", entry):
                    self._ask(name, "requests part of a GPU, and the cluster decides how large a part.")
                if re.match(r"(?!gpus?\b)\w", entry, re.IGNORECASE):
                    continue  # another resource
                match = _GPU_ENTRY.fullmatch(entry)
                if not match:
                    raise ask_gpu_hours(f"{self.options[name]} {NOT_A_COUNT}")
                count = _parse_count(match["count"] or "1", self.options[name], minimum=0)
                gpus_per = requests[match["type"] or match["bare_type"] or ""]
                if gpus_per.setdefault(unit, count) != count:
                    self._ask(name, f"conflicts with another count of GPUs per {unit}.")
                    gpus_per[unit] = max(gpus_per[unit], count)
        return requests

    def _total(self, gpus_per: dict[str, int]) -> int:
        """Return the job's GPUs of one type."""
        tasks = self._number("ntasks")
        task_gpus = gpus_per.get("task", 0)
        if task_gpus:
            task_gpus *= tasks or self.count_nodes() * self._count_tasks_per_node()
        if gpus_per.get("job"):
            return max(gpus_per["job"], task_gpus)
        if not task_gpus and self._has("ntasks-per-gpu"):
            task_gpus = math.ceil(tasks / self._number("ntasks-per-gpu"))
        per_node = gpus_per.get("node")
        if not per_node and gpus_per.get("socket"):
            per_node = gpus_per["socket"] * self._count_sockets()
        if not per_node:
            return task_gpus
        if task_gpus and not self._has("nodes", "nodelist", "nodefile"):
            # Slurm takes as many nodes as the tasks' GPUs need.
            return per_node * math.ceil(task_gpus / per_node)
        return max(task_gpus, per_node * self.count_nodes())

    def count_nodes(self) -> int:
        """Return the most nodes that Slurm allocates: the top of a range, but never more nodes than tasks."""
        tasks, tasks_per_node = self._number("ntasks"), self._number("ntasks-per-node")
        if self._has("nodes"):
            listed = re.split("[-,]", self._get("nodes").partition(":")[0])
            sizes = [_parse_count(size, self.options["nodes"]) for size in listed]
            # A variable can turn --use-min-nodes off, and tasks or named hosts may need more than the minimum.
            prefers_fewest = self._get("use-min-nodes", "no") in ("", "1", "yes")
            if prefers_fewest and not self._has("ntasks", "nodelist", "nodefile"):
                return min(sizes)
            return min(max(sizes), tasks or max(sizes))
        nodes = self._count_hosts()
        if self._has("nodefile"):
            self._ask("nodefile", "lists its nodes in another file.")
        elif "*" in self._get("constraint"):
            self._ask("constraint", "counts nodes by their features, and there is no --nodes.")
        if tasks_per_node:
            nodes = max(nodes, math.ceil(tasks / tasks_per_node))
        elif tasks > nodes:
            self._ask(
                "ntasks",
                f"has no --nodes with it, so Slurm may use {nodes:,} to {tasks:,} nodes, each with its own GPUs.",
            )
            nodes = tasks
        return min(nodes, tasks or nodes)

    def _count_hosts(self) -> int:
        """Return the number of distinct names in a --nodelist such as gpu[01-04,07],big1, or 1 with no list."""
        if not self._has("nodelist"):
            return 1
        hosts = self._get("nodelist")
        if len(hosts) < 1000 and _HOST_LIST.fullmatch(hosts):
            # As shell braces, that is {gpu{{01..04},07},big1,}. The last comma makes one name a list too.
            braced = re.sub(r"\[(.*?)]", _to_braces, hosts)
            with suppress(bracex.ExpansionLimitException):
                return len(set(bracex.expand("{" + braced + ",}", limit=_MAX_HOSTS)) - {""}) or 1
        self._ask("nodelist", "is not a list of nodes that can be counted.")
        return 1

    def _count_tasks_per_node(self) -> int:
        if self._has("ntasks-per-socket") and not self._has("ntasks-per-node"):
            self._ask("ntasks-per-socket", "leaves the number of tasks to the cluster.")
        return self._number("ntasks-per-node") or 1

    def _count_sockets(self) -> int:
        """Return the sockets requested on each node. That is a minimum: a job's cores may spread over more."""
        option = self.options.get("sockets-per-node") or self.options.get("extra-node-info")
        if option is None:
            self._ask("gpus-per-socket", "has no --sockets-per-node with it.")
            return 1
        sockets = _parse_count(option.value.partition(":")[0], option)
        tasks = self._number("ntasks-per-node") or self._number("ntasks")
        if tasks > sockets or self._has("cpus-per-task", "cpus-per-gpu", "mincpus"):
            self._ask(option.name, "is a minimum, and the job gets GPUs on every socket where it has cores.")
        return sockets


def _to_braces(brackets: re.Match[str]) -> str:
    numbers = re.sub(r"(\d+)-(\d+)", r"{\1..\2}", brackets[1])
    return "{" + numbers + "}" if "," in numbers else numbers


def _parse_count(text: str, option: SlurmOption, minimum: int = 1) -> int:
    """Return a count such as 8, or 1k for 1,024."""
    match = re.fullmatch(r"0*([0-9]{1,7})([kK]?)", text)
    if not match or int(match[1]) < minimum:
        raise ask_gpu_hours(f"{option} {NOT_A_COUNT}")
    return int(match[1]) * (1024 if match[2] else 1)
