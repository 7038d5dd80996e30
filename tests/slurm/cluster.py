"""A real Slurm with accounting and fake GPUs, in namespaces of its own and a temporary folder."""

import os
import shutil
import stat
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

NAME = "testbed"
ACCOUNTS = ("language", "vision")
NODES = tuple(f"gpu{number:02}" for number in range(1, 10))
GPUS = {"a100": 8, "h100": 8}  # on each node
PATIENCE_SECONDS = 90

_PATH = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"
_PROGRAMS = (
    *("unshare", "nsenter", "ip", "hostname", "munged", "mariadbd", "mariadb-admin", "mariadb-install-db"),
    *("slurmdbd", "slurmctld", "slurmd", "sbatch"),
)
_UNSHARE = ["unshare", "--net", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
# The first process of the namespaces. All the others end with it, and it ends when its input is closed,
# even if the tests are killed. With 127.0.0.1 alone, Slurm cannot resolve any address.
_INIT = "hostname localhost && ip link set lo up && ip address add 127.0.0.2/8 dev lo && echo ready && read"

_SLURM_CONF = """\
ClusterName={name}
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
MailProg=/bin/true
MessageTimeout=60
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=localhost
AccountingStoragePass={folder}/munge.socket
AccountingStorageTRES=gres/gpu,gres/gpu:a100,gres/gpu:h100
JobRequeue=1
KillWait=1
AccountingStoreFlags=job_comment
GresTypes=gpu
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
{nodes}
PartitionName=main Nodes=ALL Default=YES MaxTime=UNLIMITED
"""
_SLURMDBD_CONF = """\
DbdHost=localhost
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
PidFile={folder}/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
"""


def why_absent():
    """Why no Slurm can be started here, or None."""
    if missing := [name for name in _PROGRAMS if not shutil.which(name, path=_PATH)]:
        return f"not installed: {', '.join(missing)}"
    if subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode:
        return "this user may not make a network namespace"
    return None


class Cluster:
    def __init__(self, folder, init_pid):
        self.folder = folder
        spaces = {"net": "net", "uts": "uts", "mount": "mnt", "pid": "pid_for_children"}
        self._enter = [
            "nsenter",
            *(f"--{flag}=/proc/{init_pid}/ns/{name}" for flag, name in spaces.items()),
            f"--wd={folder}",
        ]

    def _environment(self):
        # Slurm's commands take options from these.
        theirs = ("SLURM", "SBATCH_", "SALLOC_", "SRUN_", "SACCT_", "SQUEUE_")
        kept = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
        return kept | {"PATH": _PATH, "SLURM_CONF": str(self.folder / "slurm.conf"), "TZ": "UTC"}

    def attempt(self, *command, stdin=""):
        """Runs any program where it can reach the cluster, and nothing else."""
        return subprocess.run(
            [*self._enter, *map(str, command)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env=self._environment(),
            timeout=PATIENCE_SECONDS,
        )

    def run(self, *command, stdin=""):
        """What the program prints. It must succeed."""
        finished = self.attempt(*command, stdin=stdin)
        assert finished.returncode == 0, f"{command}\n{stdin}\n{finished.stderr}"
        return finished.stdout

    def output(self, *command):
        """What the program prints, byte for byte."""
        return subprocess.check_output(
            [*self._enter, *command], env=self._environment(), timeout=PATIENCE_SECONDS
        )

    def submit(self, script, *options):
        """The new job's id."""
        return self.run("sbatch", "--parsable", *options, stdin=script).strip()

    def show(self, job):
        """The controller's record of each task or part of a job."""
        lines = self.run("scontrol", "--oneliner", "show", "job", job).splitlines()
        return [dict(word.split("=", 1) for word in line.split() if "=" in word) for line in lines]

    def wait_until(self, condition, what):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := condition()):
            assert time.monotonic() < deadline, f"Gave up waiting for {what}.\n{self._log_ends()}"
            time.sleep(0.1)
        return result

    def _log_ends(self):
        logs = sorted(self.folder.glob("*.log"))
        return "\n".join(f"== {log.name}\n{log.read_text(errors='replace')[-1500:]}" for log in logs)

    def _spawn(self, name, *command):
        with (self.folder / f"{name}.log").open("w") as log:
            return subprocess.Popen(
                [*self._enter, *command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self._environment(),
            )

    def _configure(self):
        folder = self.folder
        gres = ",".join(f"gpu:{kind}:{count}" for kind, count in GPUS.items())
        nodes = "\n".join(
            f"NodeName={node} NodeHostname=localhost Port={7000 + place} Sockets=2 CoresPerSocket=32 "
            f"ThreadsPerCore=1 RealMemory=512000 Gres={gres}"
            for place, node in enumerate(NODES)
        )
        for kind, count in GPUS.items():
            for number in range(count):
                os.mknod(folder / f"{kind}-{number}", stat.S_IFCHR | 0o600, os.makedev(1, 3))
        files = {
            "slurm.conf": _SLURM_CONF.format(name=NAME, folder=folder, nodes=nodes),
            "slurmdbd.conf": _SLURMDBD_CONF.format(folder=folder),
            "gres.conf": "".join(
                f"Name=gpu Type={kind} File={folder}/{kind}-[0-{count - 1}]\n" for kind, count in GPUS.items()
            ),
            "munge.key": os.urandom(64).hex(),
        }
        for name, text in files.items():
            (folder / name).write_text(text)
            (folder / name).chmod(0o600)

    def _start(self, daemons):
        """Each daemon needs the one before it. `daemons` gathers their processes."""
        folder = self.folder

        def start(name, *command):
            daemons.append(self._spawn(name, *command))

        def wait_for(name, *probe):
            self.wait_until(lambda: self.attempt(*probe).returncode == 0, name)

        munge_files = (f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed"))
        start("munge", "munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *munge_files)
        wait_for("munge", "munge", "--no-input", f"--socket={folder}/munge.socket")

        # slurmdbd keeps its procedures in the system tables, and without them loses accounts in silence.
        self.run("mariadb-install-db", "--no-defaults", "--user=root", f"--datadir={folder}/database")
        start(
            "mariadb",
            *("mariadbd", "--no-defaults", "--user=root", "--skip-grant-tables", "--bind-address=127.0.0.1"),
            *(f"--datadir={folder}/database", f"--socket={folder}/mariadb.socket", f"--tmpdir={folder}"),
            *("--innodb-flush-log-at-trx-commit=0", "--innodb-log-file-size=16M"),
        )
        wait_for("MariaDB", "mariadb-admin", "--no-defaults", f"--socket={folder}/mariadb.socket", "ping")

        start("slurmdbd", "slurmdbd", "-D")
        wait_for("slurmdbd", "sacctmgr", "show", "cluster")
        self.run("sacctmgr", "--immediate", "add", "cluster", NAME)
        for account in ACCOUNTS:
            self.run("sacctmgr", "--immediate", "add", "account", account)
            self.run("sacctmgr", "--immediate", "add", "user", "root", f"account={account}")

        start("slurmctld", "slurmctld", "-D")
        for node in NODES:
            start(node, "slurmd", "-D", "-N", node)
        self.wait_until(
            lambda: self.attempt("sinfo", "-hN", "-o", "%t").stdout.split() == ["idle"] * len(NODES),
            "idle nodes",
        )


@contextmanager
def started():
    with ExitStack() as stack:
        # A socket's path must be short, which pytest's own temporary folders are not.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        daemons = []
        stack.callback(lambda: [daemon.wait(PATIENCE_SECONDS) for daemon in daemons])
        init = stack.enter_context(
            subprocess.Popen(
                [*_UNSHARE, "bash", "-c", _INIT],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={"PATH": _PATH},
            )
        )
        assert init.stdout.readline() == b"ready\n", "The namespace's network could not be set up."
        cluster = Cluster(folder, init.pid)
        cluster._configure()
        cluster._start(daemons)
        yield cluster
