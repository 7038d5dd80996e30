import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from flopsheet.files.questions import Question
from flopsheet.sweeps import read_sweeps
from flopsheet.sweeps.parsed_sweep import as_sweeps
from tests.flopsheet.sweeps.reference_counts import bash_runs

PRICED = "--price 1 --budget 1e9 --json"
SWEEP = "python t.py -m a=1,2,3"
JOB = "#!/bin/bash\n#SBATCH --array=0-4\n#SBATCH --gres=gpu:2\n#SBATCH --time=3:00:00\n"


def runs(script):
    return sum(sweep.kept_runs for sweep in as_sweeps(read_sweeps(script, "script"), gpu_hours=1))


@pytest.mark.parametrize(
    "script",
    [
        f"{SWEEP}\npython t.py a=4",
        'GRID="a=1,2,3 b=1,2"\npython t.py -m $GRID',
        "S=0,1\nS+=,2\nexport S\npython t.py -m s=${S}",
        'G=(a=1,2 "b=[1, 2],[3]"\n# c=1,2\n)\nG+=(d=1,2,3)\npython t.py -m "${G[@]}"',
        "A=x B=1,2 C=y\nO=$A/$C-$A.$C\npython t.py -m out=$A/$C-$A b=$B c=$O,$O",
        "python t.py -m s=${SEEDS:-1,2,3} b=${1-1,2}",
        'E=\npython t.py -m s=${E:-1,2,3} b=0${E-,1,2} $E "c=1,2"',
        "python t.py -m a=1,\\\n2 \\\n  b=1,2 # c=1,2",
        "python t.py -m a=1,2 \\\n # b=1,2 \\\n",
        "python t.py -m a={1,2,3} b=\\[1,2\\],\\[3\\] 'c=\"1,2\"' d=x\\\\,y",
        "python t.py a=1,2 hydra.mode=MULTIRUN hydra_size=1,2,3",
        "python -u t.py --config-name big a=1,2 --multirun hydra.sweep.dir=$OUT",
        "python -m pkg.train -m a=1,2\npython -m pkg.train a=1",
        "for lr in 1 2 3; do for s in {1..4}; do python t.py --lr $lr; done; done",
        'for s in $(seq 0 2 8); do python t.py -m s=$s a=1,2 > "log$s" 2>&1 & done; wait',
        'for g in a=1 a=1,2 "a=1,2 b=1,2,3"; do python t.py -m $g; done',
        "N=30\nfor n in `seq $N`; do python t.py -m a=$(seq -s, $n); done",
        'F=("" --amp)\nfor f in "${F[@]}"; do python 2_t.py $f --mode agent; done\nfor f in ${F[@]}; do python 2_t.py; done',
        "L=1,2,3\nIFS=,\nfor s in $L; do python t.py s=$s; done",
        f"never() {{ {SWEEP}; }}\n{SWEEP}",
        'f() { local S=$1; shift; python t.py -m s=$S "$@"; }\nS=1,2\nf 1,2,3 a=1,2\nf 1\npython t.py -m s=$S',
        "f() { python t.py -m s=$S; return 0; }\nS=1\nS=1,2,3 f\nf",
        "S=1,2\n(S=1,2,3)\necho | S=1\nS=1,2,3,4 python t.py -m s=$S",
        f'CMD="{SWEEP}"\n$CMD\neval "$CMD b=1,2"\nbash -c "$CMD; $CMD"\necho $CMD',
        f"cd . && {SWEEP} && {SWEEP} | tee log || exit 1\nOUT=$({SWEEP})",
        f"set -euo pipefail\nIFS=$'\\n\\t'\nif [ ! -d . ]; then echo no; exit 1; fi\ncd . || exit\ntime {SWEEP}",
        f"cat <<END\n{SWEEP}\nEND\n{SWEEP} name=run_$(date +%s) dir=$HOME/x",
        "LRS=(1e-3 1e-4)\nsrun --ntasks=1 python t.py -m lr=${LRS[$SLURM_ARRAY_TASK_ID]} s=1,2",
        'LR=1\nif [ -n "$BIG" ]; then LR=2; fi\npython t.py -m lr=$LR s=1,2',
        "i=0\nfor s in 1 2; do i=$((i+1)); ((i++)); python t.py -m name=$i s=1,2; done",
        "N=3\nfor ((i = 0; i < N; i++)); do for ((j=i; j<=$N; j+=2)); do python t.py $i $j; done; done",
        'A=(a b c)\nfor i in "${!A[@]}"; do for ((j=0; j<${#A[@]}; ++j)); do python t.py -m a=${A[j]},x; done; done',
        'G=(a=1 a=1,2 a=1,2,3)\ni=1\npython t.py -m ${G[i+1]}\npython t.py -m "${G[$((i-1))]}"',
        "N=2+3\nfor s in $(seq 0 $((N * 2 / 3 - 1))); do python t.py $s; done",
        "for lr in $(seq 0.1 0.1 0.4) $(seq -w 8 10); do python t.py $lr; done",
        "for m in a/b c/d; do python t.py -m m=${m##*/} name=${m//\\//_} s=1,2; done",
        "for s in 1 2 3; do if python t.py $s; then echo ok; fi; done",
        "for s in 1 2; do if [ -f last ]; then python t.py --resume; else python t.py; fi; done",
        "for s in 1 2 3; do python t.py $s; if [ $? -ne 0 ]; then continue; fi; echo done; done",
        'L="torchrun --master_addr=$(hostname | cut -d. -f1)"\nsrun bash -c "$L t.py"\n$L t.py',
        "for n in 1 2; do python train_$n.py; done; python checkpoint_finetune.py",
        "for s in 1 2; do python t.py -m a=1,2 dir=$(cd . && pwd); done",
    ],
)
def test_counted_as_bash_and_hydra_do(script, tmp_path):
    assert runs(script) == bash_runs(script, tmp_path) > 0


WORDS = st.lists(
    st.sampled_from(
        ["a=1,2", "b=$X", '"c=${Y}"', "$G", "d=$X,$Y", "'e=range(3)'", "f={1,2}", '"${A[@]}"', "g=$i"]
    ),
    min_size=1,
    max_size=3,
).map(" ".join)
SIMPLE = WORDS.map("python t.py -m {}".format) | st.sampled_from(
    [
        *(
            "python t.py a=1",
            "X=1,2,3",
            "X+=,7",
            "Y=$X",
            "export Y=5",
            'G="h=1,2 j=$X"',
            "A+=(k=1,2)",
            "A[0]=m=1,2,3",
        ),
        *(
            "f",
            "X=8,9 f",
            "echo $X",
            "false",
            "true",
            "exit 0",
            "break",
            "continue",
            "return",
            "read X",
            "unset G",
        ),
        *("local X=1,2", "[ -f nothing ]"),
    ]
)
FORMS = [
    *(
        "{}\n{}",
        "{}; {}",
        "{{ {}; }} && {{ {}; }}",
        "{{ {}; }} || {{ {}; }}",
        "( {} )\n{}",
        "{{ {}; }} | cat\n{}",
    ),
    *("for i in 1 2,3; do {}; done\n{}", "for i in {{1..3}}; do {}\n{}; done", "g() {{ {}; }}\ng\n{}"),
    *("for ((i=0; i<2; i++)); do {}; done\n{}", "if [ -f nothing ]; then {}; else {}; fi"),
    *("if {}; then {}; fi", "for j in 1 2; do {}\nfor k in 1; do {}; done\nf; done"),
    *("if [ -f nothing ]; then {}; fi\n{}", "case $X in 1) {};; esac\n{}", "while false; do {}; done\n{}"),
]
SCRIPTS = st.recursive(
    SIMPLE, lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner), max_leaves=6
)


@given(body=SCRIPTS)
def test_any_script_is_counted_right_or_asked_about(body, tmp_path):
    script = f"X=1 Y=1,2 G= i=0\nA=(l=1)\nf() {{ python t.py -m z=$X; }}\n{body}\npython t.py -m x=$X y=$Y"
    try:
        counted = runs(script)
    except Question as question:
        assert "Line" in str(question)  # noqa: PT017
    else:
        assert counted == bash_runs(script, tmp_path)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("python t.py -m a=$XS", "'$XS'"),
        ("python t.py -m a=$(cat seeds)", "cat seeds"),
        ('python t.py -m a=1,2 "$@"', "'$@'"),
        ("python t.py $MORE", "'$MORE'"),
        ("S=1,2; [ -f x ] && S=1; python t.py -m s=$S", "'$S'"),
        ("S=1,2; S=${S%,*}; python t.py -m s=$S", "${S%,*}"),
        ("S=1,2; source my_env.sh; python t.py -m s=$S", "'$S'"),
        ("python t.py -m --config-name grid", "from a config"),
        ("python t.py -m search=optuna", "names a config"),
        ("python t.py hparams_search=optuna", "hparams_search"),
        ("python t.py -m --config-name lr_sweep seed=1,2", "'lr_sweep'"),
        ("python t.py -m -cn big hydra/sweeper=optuna", "n_trials"),
        ("python t.py a=1,2", "no -m"),
        ("python t.py -m a=1,", "grammar"),
        ("python t.py -m a=1, 2", "'2' is not"),
        ("python t.py -m 'a=interval(0,1)'", "Optuna"),
        ("python t.py -m hydra/sweeper=nevergrad a=1,2", "rules of its own"),
        ("python t.py -m a='1,2", "never closed"),
        ("python other.py", "'other.py'"),
        (f"for f in configs/*.yaml; do {SWEEP}; done", "loop"),
        (f"for ((i=0; i<N; i++)); do {SWEEP}; done", "loop"),
        (f"while read s; do {SWEEP}; done < seeds", "loop"),
        (f"for s in 1 2; do [ -f $s ] && continue; {SWEEP}; done", "continue"),
        (f"if [ $GO ]; then {SWEEP}; fi", "inside the if"),
        (f"test -f done || {SWEEP}", "test"),
        (f"{SWEEP} || {SWEEP}", "fails"),
        (f"exit 0; {SWEEP}", "exit"),
        (f"{SWEEP} > log b=1,2", "redirection"),
        (f"seq 3 | xargs -I@ {SWEEP}", "'xargs'"),
        (f"seq 3 | xargs -I@ bash -c '{SWEEP}'", "'xargs'"),
        (f"parallel {SWEEP} ::: 1 2", "'parallel'"),
        (f"find . -name '*.yaml' -exec {SWEEP} \\;", "'-exec'"),
        (f"on_each_gpu {SWEEP}", "'on_each_gpu'"),
        (f"$LAUNCHER {SWEEP}", "'$LAUNCHER'"),
        (f"echo {SWEEP} | bash", "'bash'"),
        ('eval "$CMD"', "'$CMD'"),
        ("source more_sweeps.sh", "'more_sweeps.sh'"),
        ("./more.sh", "'more.sh'"),
        ("python <<END\nimport t\nEND", "'python'"),
        ("dvc repro", "'dvc'"),
        ("sbatch job", "'sbatch'"),
        ("wandb agent team/x/1", "'agent'"),
        ("f() { f; }; f", "too deeply"),
        (f"for a in 1 2; do [ -f $a ] && continue; for b in 1; do :; done; {SWEEP}; done", "continue"),
        (f"for c in $(cd configs && ls); do {SWEEP}; done", "loop"),
        (f"for ((i=0; i<3; i++)); do read i; {SWEEP}; done", "loop"),
        ("if [ $A ]; then if [ $B ]; then python t.py; fi; else python t.py; fi", "inside the if"),
        (f"ssh node '{SWEEP}'", "'ssh'"),
        ("python t.py --seeds 1 2 3", "'--seeds'"),
        ("srun bash -c 'python t.py --seed $SLURM_PROCID'", "SLURM_PROCID"),
        ("for s in 1 2; do sbatch <<END\n#SBATCH -a 0-9\npython t.py\nEND\ndone", "submit 2 jobs"),
        ("#PBS -J 0-9", "job array"),
        ("source vars.sh; python t.py -m s=${SEEDS:-1}", "SEEDS"),
        ("python -c 'import exp; exp.run(1)'", "another program"),
        ("python t.py -m gpu=$SLURM_JOB_GPUS", "SLURM_JOB_GPUS"),
        ("mpirun -n 1 python t.py : -n 1 python t.py", "':'"),
    ],
)
def test_a_question_names_the_line_and_the_cause(line, words):
    with pytest.raises(Question, match="Line 2") as asked:
        runs(f"{SWEEP}\n{line}\n")
    assert (asked.value.field, words in str(asked.value)) == ("runs", True)


@pytest.mark.parametrize(
    "line",
    [
        "module purge; module load cuda/12; ml gcc",
        'source ~/.bashrc; . .venv/bin/activate; source "$CONDA/etc/profile.d/conda.sh"',
        'eval "$(conda shell.bash hook)"; conda activate x; pip install -e .; uv sync',
        "python -m pip install x; python --version; python -c 'import torch; print(torch.__version__)'",
        'export MASTER_ADDR=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)',
        'cd "$(dirname "$0")"; mkdir -p logs; srun -n 1 nvidia-smi; wandb login; trap "echo bye; exit 0" TERM',
        'for f in *.tar; do tar xf "$f"; done; [ -d x ] || mkdir x; command -v python',
        "export $(grep -v '^#' .env | xargs); env | sort; exec > log 2>&1",
        "python prepare_data.py --out data; python make_plots.py; python t.py --help",
        'IP=$(srun -N 1 -w "$HEAD" hostname --ip-address); srun --nodelist $HEAD ray start --head',
    ],
)
def test_setting_up_asks_nothing(line):
    assert runs(f"{line}\n{SWEEP}\n") == 3


@pytest.mark.parametrize(
    "command",
    [
        "$ python t.py -m a=range(3) b=choice(x,y) c=${d.e}",
        "a=1,2,3 b.c=1,2 -m",
        "python t.py -m a=1,2,3 \\  \n b=1,2",
        "my-train a=1,2,3 c=/x/y.py -m b=1,2",
        "srun -J test conda run -n ml python t.py -m a=1,2,3 b=1,2",
        "CUDA_VISIBLE_DEVICES=0,1 nohup env A=1,2 uv run t.py -m a=1,2,3 b=1,2 &",
        "srun -m cyclic -p gpu apptainer exec --nv x.sif $PYTHON t.py -m a=1,2,3 b=1,2",
        "python -m torch.distributed.run --nproc_per_node 8 -m pkg.train -m a=1,2,3 b=1,2",
        "for s in {1..6}; do accelerate launch t.py -m resnet --seed $s; done",
        "!python t.py -m a=1,2,3 b=1,2",
        "for s in {1..6}; do srun -J test ./train $s; done",
        "for s in {1..6}; do for n in 0 1; do torchrun --node_rank $n t.py $s & done; done",
        "for gpu in 0 1; do wandb agent --count 3 team/x/1 & done",
    ],
)
def test_ways_to_write_six_runs(command):
    assert runs(command) == 6


def test_zsh_is_not_split_as_bash_would():
    assert runs("#!/bin/zsh\nfor s in 1 2 3; do python t.py $s; done") == 3
    with pytest.raises(Question, match="loop"):
        runs("#!/bin/zsh\nS=(1 2 3)\nfor s in $S; do python t.py $s; done")


def test_a_long_loop_is_counted_to_its_end():
    assert runs("for i in {1..60}; do for j in {1..50}; do python t.py --i $i --j $j; done; done") == 3000


def test_a_script_is_never_run(tmp_path):
    assert runs(f"touch {tmp_path}/a\nX=$(touch {tmp_path}/b)\neval touch {tmp_path}/c\n{SWEEP}") == 3
    assert not list(tmp_path.iterdir())


def test_what_is_assumed_or_left_out_is_noted():
    (sweep,) = as_sweeps(read_sweeps("python t.py -m s=${S:-1,2}\npython plot.py", "script"))
    assert "$S is assumed to be unset" in sweep.note
    assert "'plot.py', on line 2, is not counted" in sweep.note


@pytest.mark.parametrize("second", [SWEEP, "python t.py -m a=$XS"])
def test_a_typed_count_is_the_whole_scripts(second, flopsheet, tmp_path):
    (script := tmp_path / "s.sh").write_text(f"{SWEEP} b=1,2\n{second}\n")
    result = flopsheet("sweep", script, PRICED, "--gpu-hours 2 --runs 7").json
    assert (result["runs"], result["gpu_hours"]) == (7, 14)


@pytest.mark.parametrize(
    ("body", "runs_per_task"),
    [
        ("", 1),
        ("srun python t.py $(sed -n ${SLURM_ARRAY_TASK_ID}p grid.txt)\npython evaluate.py", 1),
        (SWEEP, 3),
        (f"for s in 1 2; do srun {SWEEP} s=$s; done; python t.py", 7),
    ],
)
def test_a_jobs_launches_multiply_its_runs_and_not_its_ceiling(body, runs_per_task, flopsheet, tmp_path):
    (script := tmp_path / "job").write_text(JOB + body)
    by_ceiling = flopsheet("sweep", script, PRICED).json
    assert (by_ceiling["runs"], by_ceiling["gpu_hours"]) == (5 * runs_per_task, approx(5 * 2 * 3))
    assert flopsheet("sweep", script, PRICED, "--gpu-hours 2").json["gpu_hours"] == 5 * runs_per_task * 2


def test_a_jobs_unknown_launches_matter_only_when_runs_are_priced(flopsheet, tmp_path):
    (script := tmp_path / "job").write_text(JOB + "srun bash inner.sh")
    assert flopsheet("sweep", script, PRICED).json["gpu_hours"] == 5 * 2 * 3
    flopsheet("sweep", script, PRICED, "--gpu-hours 2").refused("Line 5", "--runs")


def test_a_job_that_requeues_itself_has_no_ceiling(flopsheet, tmp_path):
    (script := tmp_path / "job").write_text(JOB + "trap 'scontrol requeue $SLURM_JOB_ID' USR1\npython t.py")
    flopsheet("sweep", script, PRICED).refused("Line 5 requeues", "--gpu-hours")


def test_a_job_that_submits_jobs_has_no_ceiling(flopsheet, tmp_path):
    (script := tmp_path / "job").write_text(JOB + 'python t.py\nsbatch "$0"')
    flopsheet("sweep", script, PRICED, "--runs 10").refused("Line 6 submits more jobs", "--gpu-hours")
    assert flopsheet("sweep", script, PRICED, "--runs 10 --gpu-hours 2").json["gpu_hours"] == 20
