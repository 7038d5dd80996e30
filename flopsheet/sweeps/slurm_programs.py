"""The options and environment variables of sbatch, srun and salloc."""

import re
from dataclasses import dataclass
from typing import Self

# Every option is listed, since Slurm accepts any unambiguous prefix. "A:" gives the short form. "=" marks a required
# value, which may be the next word. "?" marks a short option whose optional value must be in the same word.
_SBATCH_OPTIONS = """
    A:account= acctg-freq= a:array= batch= bb= bbf= b:begin= D:chdir= cluster= cluster-constraint= M:clusters=
    comment= consolidate-segments C:constraint= container= container-id= context= contiguous S:core-spec=
    cores-per-socket= cpu-freq= cpus-per-gpu= c:cpus-per-task= deadline= delay-boot= d:dependency=
    m:distribution= e:error= x:exclude= exclusive export= export-file= extra= B:extra-node-info= get-user-env
    gid= gpu-bind= gpu-freq= G:gpus= gpus-per-node= gpus-per-socket= gpus-per-task= gres= gres-flags= h:help
    hint= H:hold ignore-pbs i:input= J:job-name= kill-on-invalid-dep= L:licenses= mail-type= mail-user=
    mcs-label= mem= mem-bind= mem-per-cpu= mem-per-gpu= mincpus= network= nice k:no-kill? no-requeue F:nodefile=
    w:nodelist= N:nodes= n:ntasks= ntasks-per-core= ntasks-per-gpu= ntasks-per-node= ntasks-per-socket=
    ntasks-per-tres= oom-kill-step open-mode= o:output= O:overcommit s:oversubscribe parsable p:partition=
    power= prefer= priority= profile= propagate q:qos= Q:quiet reboot requeue reservation= resv-ports segment=
    signal= sockets-per-node= spread-job spread-segments stepmgr switches= tasks-per-node= test-only
    thread-spec= threads-per-core= t:time= time-min= tmp= tres-bind= tres-per-task= uid= usage use-min-nodes
    v:verbose V:version W:wait wait-all-nodes= wckey= workdir= wrap=
"""
# srun and salloc add these to sbatch's options. An entry here replaces one with the same name or letter.
_SRUN_OPTIONS = """
    accel-bind= bcast bcast-exclude= compress cpu-bind= cpu_bind= X:disable-status epilog= exact het-group=
    I:immediate? jobid= K:kill-on-bad-exit? l:label mpi= msg-timeout= multi-prog Z:no-allocate overlap
    E:preserve-env prolog= pty quit-on-interrupt r:relative= send-libs slurmd-debug= task-epilog= task-prolog=
    T:threads= u:unbuffered W:wait= x11
"""
_SALLOC_OPTIONS = "bell I:immediate? K:kill-command? no-bell no-shell W:wait= x11"

# The variables that change what a job may use. Each program puts its own prefix before these names.
_SHARED_VARIABLES = {
    "CONSTRAINT": "constraint",
    "CPUS_PER_GPU": "cpus-per-gpu",
    "EXCLUSIVE": "exclusive",
    "GPUS": "gpus",
    "GPUS_PER_NODE": "gpus-per-node",
    "GPUS_PER_SOCKET": "gpus-per-socket",
    "GPUS_PER_TASK": "gpus-per-task",
    "GRES": "gres",
    "TIMELIMIT": "time",
    "TRES_PER_TASK": "tres-per-task",
    "USE_MIN_NODES": "use-min-nodes",
}
_SBATCH_VARIABLES = {"SBATCH_ARRAY_INX": "array", "SBATCH_IGNORE_PBS": "ignore-pbs", "SBATCH_WAIT": "wait"}
# If two variables set one option, the later one here wins.
_SRUN_VARIABLES = {
    "SLURM_JOB_NUM_NODES": "nodes",
    "SLURM_NPROCS": "ntasks",
    "SLURM_NTASKS": "ntasks",
    "SLURM_NTASKS_PER_GPU": "ntasks-per-gpu",
    "SLURM_NTASKS_PER_TRES": "ntasks-per-gpu",
    "SLURM_NTASKS_PER_NODE": "ntasks-per-node",
    "SLURM_NSOCKETS_PER_NODE": "sockets-per-node",
    "SRUN_CPUS_PER_TASK": "cpus-per-task",
}


@dataclass(frozen=True)
class Program:
    """What one Slurm program accepts."""

    name: str
    needs_value: dict[str, bool]  # for every long option
    short_options: dict[str, str]  # letter -> long name
    letters_with_value: frozenset[str]  # short options that take the rest of their word
    variables: dict[str, str]  # environment variable -> long name

    @classmethod
    def declare(cls, name: str, options: str, prefix: str, variables: dict[str, str]) -> Self:
        """Return a program that has these options and variables, and those that all three share."""
        declared = re.findall(r"(?:(\w):)?([\w-]+)([=?]?)", _SBATCH_OPTIONS + options)
        shared = {prefix + suffix: option for suffix, option in _SHARED_VARIABLES.items()}
        return cls(
            name,
            needs_value={option: mark == "=" for _, option, mark in declared},
            short_options={letter: option for letter, option, _ in declared if letter},
            letters_with_value=frozenset(letter for letter, _, mark in declared if letter and mark),
            variables={"SLURM_HOSTFILE": "nodefile", **shared, **variables},
        )


SBATCH = Program.declare("sbatch", "", "SBATCH_", _SBATCH_VARIABLES)
SRUN = Program.declare("srun", _SRUN_OPTIONS, "SLURM_", _SRUN_VARIABLES)
SALLOC = Program.declare("salloc", _SALLOC_OPTIONS, "SALLOC_", {})
PROGRAMS = {program.name: program for program in (SBATCH, SRUN, SALLOC)}
