"""The guard, with small programs in place of a launcher. `tests/slurm` has the real one."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from costcore import InputError
from flopsheet.files.questions import Question
from flopsheet.ledger.ledger import Ledger
from flopsheet.requests.guarded_command import prepare_command
from flopsheet.requests.store import RequestStore
from tests.flopsheet.requests.stores import amounts, asking
from tests.samples import ROOT

GUARD = [sys.executable, "-m", "flopsheet", "guard"]
SCRIPT = "#!/bin/bash\n#SBATCH --gpus=4\n#SBATCH --time=2:00:00\n#SBATCH --array=0-2\npython train.py\n"


@pytest.fixture
def store():
    return RequestStore(Ledger.at(None))


@pytest.fixture
def approved(store):
    """100 GPU-hours, for $200."""
    return store.submit_and_approve(asking(200)).id


@pytest.fixture
def script(tmp_path):
    (tmp_path / "train.sh").write_text(SCRIPT)
    return str(tmp_path / "train.sh")


@pytest.fixture
def sbatch(tmp_path, monkeypatch):
    """Return a function that installs a shell script with the given body as sbatch."""
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def install(body):
        (tmp_path / "sbatch").write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / "sbatch").chmod(0o755)

    return install


@pytest.mark.parametrize(
    "step", [None, RequestStore.decline, RequestStore.ask_for_changes, RequestStore.withdraw]
)
def test_only_an_approval_starts_anything(flopsheet, store, tmp_path, step):
    id_ = store.submit(asking(200)).id
    if step:
        step(store, id_)
    rejected = flopsheet("guard", id_, "--gpu-hours 1 -- touch", tmp_path / "ran")
    assert (rejected.status, "nothing was started" in rejected.err, (tmp_path / "ran").exists()) == (
        1,
        True,
        False,
    )


def test_six_racing_launches_cannot_overspend(store, approved, tmp_path):
    launch = [*GUARD, approved, "--gpu-hours", "30", "--", "touch"]
    racers = [subprocess.Popen([*launch, tmp_path / f"ran-{number}"], cwd=ROOT) for number in range(6)]
    assert sorted(racer.wait() for racer in racers) == [0, 0, 0, 1, 1, 1]
    assert (len(list(tmp_path.glob("ran-*"))), amounts(store, approved)) == (3, (0, 180, 20))


def test_the_last_hour_can_be_launched_and_no_more(flopsheet, store, approved):
    statuses = [
        flopsheet("guard", approved, f"--gpu-hours {hours} -- true").status for hours in (99, 1.1, 1, 0.1)
    ]
    assert statuses == [0, 1, 0, 1]
    flopsheet("request withdraw", approved).refused("close it instead")
    assert flopsheet("request release --launch 2 --json", approved).json["reserved_usd"] == 198
    assert flopsheet("request close --json", approved).json["reserved_usd"] == 0
    assert flopsheet("guard", approved, "--gpu-hours 1 -- true").status == 1


@pytest.mark.parametrize(("command", "status"), [("no-such-program", 127), ("/etc/passwd", 126)])
def test_a_command_that_cannot_start_releases_its_hours(flopsheet, store, approved, command, status):
    assert flopsheet("guard", approved, "--gpu-hours 60 --", command).status == status
    assert amounts(store, approved) == (0, 0, 200)
    assert [event.action for event in store.with_history(approved)[1]][-2:] == [
        "reserved",
        "released",
    ]


@pytest.mark.parametrize(("body", "status"), [("exit 7", 7), ("kill -9 $$", 137)])
def test_a_command_that_fails_keeps_its_hours_until_they_are_released(
    flopsheet, store, approved, body, status
):
    """A launcher may start three jobs, and fail at the fourth."""
    failed = flopsheet("guard", approved, "--gpu-hours 60 -- sh -c", Path(body))
    assert (failed.status, amounts(store, approved)) == (status, (0, 120, 80))
    flopsheet(failed.err.rpartition(": flopsheet ")[2])
    assert amounts(store, approved) == (0, 0, 200)


def test_the_words_reach_the_command_as_they_are(approved, tmp_path):
    words = ["$HOME; touch x", "--", "--lr", "-1e-3", "*", "--json", ""]
    echo = "import json, os, sys; print(json.dumps([os.environ['FLOPSHEET_TAG'], *sys.argv[1:]]))"
    printed = subprocess.check_output(
        [*GUARD, approved, "--gpu-hours=1", "--", sys.executable, "-c", echo, *words], cwd=ROOT
    )
    assert json.loads(printed) == [f"flopsheet:{approved}", *words]


def test_json_is_one_object_whatever_the_command_prints(flopsheet, approved):
    finished = flopsheet("guard", approved, "--json --gpu-hours 1 -- echo hello")
    assert (finished.json["gpu_hours"], "hello" in finished.err) == (1, True)


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_a_guard_that_is_stopped_keeps_the_hours_reserved(store, approved, number, status):
    command = [*GUARD, approved, "--gpu-hours=10", "--", "sh", "-c", "echo started; exec cat"]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as guard:
        assert guard.stdout.readline() == b"started\n"
        guard.send_signal(number)
        assert guard.wait(30) == status
    assert amounts(store, approved) == (0, 20, 180)


def test_closing_leaves_its_hours_to_a_command_that_still_runs(flopsheet, store, approved):
    flopsheet("guard", approved, "--gpu-hours 30 -- true")
    command = [*GUARD, approved, "--gpu-hours=10", "--", "sh", "-c", "echo started; exec cat"]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as guard:
        assert guard.stdout.readline() == b"started\n"
        assert store.close(approved).reserved_usd == 20


def test_hours_that_cannot_be_read_are_asked_for(flopsheet, store, approved, tmp_path):
    (tmp_path / "open.sh").write_text("#!/bin/bash\n#SBATCH --gpus=4\n")
    flopsheet("guard", approved, "-- python train.py").refused("--gpu-hours")
    flopsheet("guard", approved, "-- sbatch", tmp_path / "open.sh").refused("no time limit", "--gpu-hours")
    flopsheet("guard", approved, "--gpu-hours -3 -- true").refused("between")
    flopsheet("guard", approved, "--gpu-hours 3").refused("after --")
    assert amounts(store, approved) == (0, 0, 200)


@pytest.mark.parametrize(
    ("options", "variables", "hours"),
    [
        ("", {}, 3 * 4 * 2),
        ("-t 30 --array=1-10", {}, 10 * 4 * 0.5),
        ("-HG8 --time 60 --pars", {}, 3 * 8 * 1),
        ("-vJ name", {"SBATCH_TIMELIMIT": "1-0"}, 3 * 4 * 24),
        ("--time=60", {"SBATCH_TIMELIMIT": "1-0"}, 3 * 4 * 1),
    ],
)
def test_the_command_line_beats_the_environment_which_beats_the_script(
    script, monkeypatch, options, variables, hours
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    command = prepare_command(["/usr/bin/sbatch", *options.split(), script, "--gpus=99"], "flopsheet:k2")
    assert command.hours == hours
    assert command.words[-3:] == ["--comment=flopsheet:k2", script, "--gpus=99"]


def test_a_comment_of_the_users_own_stays(script):
    Path(script).write_text(
        SCRIPT.replace("#SBATCH", "#SBATCH --comment='lr scan flopsheet:old'\n#SBATCH", 1)
    )
    assert prepare_command(["sbatch", script], "flopsheet:k2").words[1] == "--comment=lr scan flopsheet:k2"


def test_quiet_is_removed_and_the_options_joined_to_it_are_kept(script):
    command = prepare_command(["sbatch", "-HQG8", "--exclude=", script], "flopsheet:k2")
    assert command.words == ["sbatch", "--hold", "--gpus=8", "--exclude=", "--comment=flopsheet:k2", script]
    assert command.hours == 3 * 8 * 2


@pytest.mark.parametrize("line", ["sbatch next.sh", "echo 'never closed\nsbatch next.sh"])
def test_a_script_that_submits_more_is_a_question(script, line):
    Path(script).write_text(f"{SCRIPT}{line}\n")
    with pytest.raises(Question, match="submits more jobs"):
        prepare_command(["sbatch", script], "flopsheet:k2")


@pytest.mark.parametrize(
    ("command", "hours"),
    [
        ("sbatch -N 8 --gres=gpu:8 -t 600 --wrap=true", 640),
        ("srun -lN8 -K1 --gres gpu:8 -t 600 python -G 1", 640),
        ("salloc -I60 -N 8 --gres=gpu:8 -t 600", 640),
        ("sbatch -n 4 --gres=gpu:8 -t 600 --wrap=true", 320),  # each task may get a node
        # The cluster may give these more, but never less.
        ("sbatch -N 8 --gres=gpu:8 -t 600 --exclusive --wrap=true", 640),
        ("sbatch --gpus-per-socket=4 -t 600 --wrap=true", 40),
        ("sbatch --gres=gpu:2 --gpus-per-node=8 -t 600 --wrap=true", 80),
        ("sbatch --gres=gpu:8 -w ./hosts -t 600 --wrap=true", 80),
        ("srun --num-nodes=2 --gpus=8 -t 600 true", 80),
    ],
)
def test_gpu_hours_raise_a_reservation_and_never_lower_it(command, hours):
    reserved = [prepare_command(command.split(), "flopsheet:k2", given).hours for given in (1, 1000)]
    assert reserved == [hours, 1000]


@pytest.mark.parametrize("options", ["--gres=gpu:1 --exclusive", "--gres=gpu:4 -n 4"])
def test_a_job_with_neither_a_gpu_count_nor_a_time_limit_is_rejected(options):
    with pytest.raises(InputError, match="Give it a --time"):
        prepare_command(f"sbatch {options} --wrap=true".split(), "flopsheet:k2", 8)


def test_too_few_gpu_hours_do_not_get_a_large_job_past_the_guard(flopsheet, store, approved, script, sbatch):
    sbatch("echo Submitted batch job 41")
    rejected = flopsheet("guard", approved, "--gpu-hours 1 -- sbatch -t 48:00:00 -a 1-32", script)
    assert (rejected.status, rejected.out, amounts(store, approved)) == (1, "", (0, 0, 200))
    assert "allows the job 6,144 GPU-hours" in rejected.err


@pytest.mark.parametrize(("given", "minutes", "reserved"), [(30, 150, 30), (1.5, 7, 1.5), (0.01, 1, 0.2)])
def test_a_job_with_no_time_limit_gets_the_one_that_is_reserved(given, minutes, reserved):
    command = prepare_command(["sbatch", "-G4", "-a0-2", "--wrap=true"], "flopsheet:k2", given)
    assert (command.words[-2], command.hours) == (f"--time={minutes}", reserved)


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("sbatch -G 8 -t 0 --wrap=true", "no time limit"),
        ("srun -G 8 -t UNLIMITED true", "no time limit"),
        ("salloc -G 8 : -G 1 -t 5", "no time limit"),
        ("sbatch -G 8 -t 2h --wrap=true", "not a Slurm time"),
        ("sbatch -G $N -t 60 --wrap=true", "cannot be read as a count"),
        ("sbatch no-such-script.sh", "cannot be read"),
        ("sbatch /dev/null", "only once"),
        ("srun --container-image img -G 8 -t 600 true", "may be its value"),
    ],
)
def test_what_cannot_be_bounded_is_rejected_even_with_gpu_hours(command, reason):
    with pytest.raises(InputError, match=reason):
        prepare_command(command.split(), "flopsheet:k2", 1)


@pytest.mark.parametrize(
    ("body", "status"), [("echo Submitted batch job 41", 0), ("echo '41;east'; exit 3", 3)]
)
def test_a_job_that_was_submitted_keeps_its_hours(flopsheet, approved, script, sbatch, body, status):
    sbatch(body)
    finished = flopsheet("guard", approved, "-- sbatch", script)
    assert (finished.status, "41" in finished.out) == (status, True)
    (launch,) = flopsheet("request show --json", approved).json["launches"]
    assert (launch["job"], launch["gpu_hours"], launch["usd"]) == ("41", 24, 48)


@pytest.mark.parametrize(
    ("options", "body", "reserved"),
    [
        ("", "echo Our site wants an account >&2; exit 1", 0),
        ("--wait", "echo sbatch: error: Batch job submission failed: Invalid account >&2; exit 1", 0),
        ("", "echo Batch job submission failed: Socket timed out on send/recv operation >&2; exit 1", 48),
        ("", "kill $$", 48),
        ("--wait", "echo Your job is number 41; exit 3", 48),
    ],
)
def test_hours_come_back_only_if_sbatch_surely_made_no_job(
    flopsheet, store, approved, script, sbatch, options, body, reserved
):
    sbatch(body)
    assert flopsheet("guard", approved, f"-- sbatch {options}", script).status
    assert amounts(store, approved) == (0, reserved, 200 - reserved)


def test_the_history_does_not_keep_a_commands_arguments(flopsheet, approved):
    flopsheet("guard", approved, "--gpu-hours 60 -- true --key=secret")
    history = flopsheet("request show", approved).out
    assert ("Launch 1: true" in history, "secret" in history) == (True, False)


def test_a_program_may_guard_from_any_thread(flopsheet, approved):
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(flopsheet, "guard", approved, "--gpu-hours 1 -- true").result().status == 0
