"""sbatch directives that need no Slurm to check, or that Debian's Slurm is too old for. See also tests/slurm."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from costcore import InputError
from flopsheet.sweeps import sbatch
from flopsheet.sweeps.slurm_programs import SBATCH


def read(*directives):
    return sbatch.read_directives(
        "#!/bin/bash\n" + "".join(f"#SBATCH {directive}\n" for directive in directives)
    )


@pytest.mark.parametrize(
    ("directives", "gpus"),
    [
        ("--nodes=2 --tasks-per-node=8 --gpus-per-task=1", 16),
        ("--gres=gres/gpu:a100=2", 2),
        ("--gres=gpu:1g.10gb:2,tmp:100G,gpumem:20g", 2),
        ("--gres=gpu:2080ti", 1),
        ("-n 8 --tres-per-task=cpu=4,gres/gpu=1", 8),
        ("-n 8 --ntasks-per-gpu=2", 4),
        ("-n 8 --ntasks-per-gpu=2 --gres=gpu:2", 4),
        ("-N 2 --sockets-per-node=2 --gpus-per-socket=2", 8),
        ("-B 2:8:1 --gpus-per-socket=2", 4),
        ("-w gpu[01-04] --gres=gpu:8", 32),
        ("-w r[1-2]n[08-10],r1n08,big --gres=gpu", 7),
        ("-w gpu[01-04] -N 2 --gres=gpu:8", 16),
        ("-N 2,4,8 --gres=gpu:1", 8),
        ("-N 2-4 --use-min-nodes --gres=gpu:1", 2),
        ("-N 2-4 --use-min-nodes -n 200 --gres=gpu:1", 4),
        ("--gpus=1k", 1024),
        ("-N 4 -n 2 --gres=gpu:2", 4),
        ("-N 2 --ntasks-per-node=4 --gpus-per-task=1 --gres=gpu:a100:4", 8),
        ("--gres=gpu:4 --gpus-per-node=4 -N 2", 8),
        ("-n 64 --gpus=8", 8),
        (r"--comment a\ --gpus=8", 8),  # A backslash does not escape a space.
        (r"--gpus=8 \ --gpus=1", 8),  # An empty word ends the line.
        (r"-J 'it\'s' --gpus=2 # --gpus=4", 2),
        ("--container-image img --gpus=2 --x11", 2),
    ],
)
def test_gpus(directives, gpus):
    job = read(directives, "-t 60")
    assert (job.ceiling_gpu_hours, job.hours_question) == (gpus, None)


@pytest.mark.parametrize(
    "directives",
    [
        "--gres=gpu:$N",
        "--gres=gpu:NUM_GPUS",
        "--gres=$GRES",
        "--gpus={{gpus}}",
        "-G=2",
        "--gres=gpu:1 --nodes=${NODES}",
        "--gres=gpu:1 --time=$LIMIT",
        "--gres=gpu:1 --exclusive",
        "--gres=gpu:1 --ntasks=8",
        "--gres=gpu:1 --nodefile=hosts",
        "--gres=gpu:1 -w ./hosts",
        "--gres=gpu:1 -w n[0-999][0-999]",
        "--gres=gpu:1 -C [a*2&b*2]",
        "--gres=gpu:1 --gpus-per-node=2",
        "--gres=gpu:1 --num-nodes=4",
        "--gres=shard:2",
        "--gpus-per-socket=1",
        "--gpus-per-socket=1 --sockets-per-node=1 -c 64",
        "--gres=gpu:1 -w gpu01 -n 200",
    ],
)
def test_what_the_script_leaves_open_is_asked_by_its_line(directives):
    job = read("-a 1-3 -t 60", directives)
    assert (job.grid_size, job.ceiling_gpu_hours) == (3, None)
    assert "line 3" in str(job.hours_question)


@pytest.mark.parametrize(("directives", "lack"), [("-t 60", "GPUs"), ("-G 1", "time"), ("-G 1 -t 0", "time")])
def test_no_gpus_or_no_limit_is_not_zero(directives, lack):
    assert lack in str(read(directives).hours_question)


@pytest.mark.parametrize("line", ["#SBATCH --array=0-$N", "#SBATCH --aray=0-9", "#PBS -t 0-9"])
def test_an_array_that_cannot_be_read_is_not_one_run(line):
    job = sbatch.read_directives(f"#SBATCH -G 1 -t 60\n{line}\n")
    with pytest.raises(InputError, match="line 2") as asked:
        job.as_sweep(gpu_hours=1)
    assert asked.value.field == "runs"
    assert job.as_sweep(runs=10, gpu_hours=1).runs == 10


def test_the_parts_of_a_heterogeneous_job_add_up():
    assert read("-G 2 -t 60", "hetjob", "-N 2", "hetjob", "-G 3 -t 120").ceiling_gpu_hours == 2 + 3 * 2


def test_lines_that_slurm_ignores_are_reported():
    job = sbatch.read_directives("#!/bin/sh\n#SBATCH--arr=0-9\n  #SBATCH -a 0-1\nset -e\n#SBATCH -a 1\n")
    assert job.grid_size == 10
    assert "2 #SBATCH lines" in job.notes[-1]


def test_a_script_pasted_with_an_indent_is_read():
    assert sbatch.read_directives("    #!/bin/sh\n    #SBATCH -a 0-9\n\n    true\n").grid_size == 10


OPTION = st.builds(
    "--{}={}".format,
    st.sampled_from([name for name in SBATCH.needs_value if name.startswith(("g", "n", "t", "ar", "so"))]),
    st.sampled_from(["0", "2", "gpu", "9999999"]) | st.text("0129-,:%[]gpu$k'\\ ²", max_size=8),
)


@given(st.lists(OPTION | st.just("hetjob"), max_size=6))
def test_any_directives_give_a_ceiling_a_question_or_an_error(directives):
    try:
        job = read(*directives)
    except InputError:
        return
    assert bool(job.ceiling_gpu_hours) != bool(job.hours_question)
