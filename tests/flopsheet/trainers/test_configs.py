"""Each trainer's keys, defaults and batch arithmetic. The expected values are worked out by hand."""

import json
import shutil

import pytest
from pytest import approx

from tests.samples import expected

ZERO_3 = json.dumps({"train_batch_size": "auto", "zero_optimization": {"stage": 3}})
ACCELERATE = (
    "compute_environment: LOCAL_MACHINE\ndistributed_type: FSDP\nnum_processes: 16\nfsdp_config: {a: 1}\n"
)
AXOLOTL = "base_model: Qwen/Qwen3-8B\nmicro_batch_size: 2\ngradient_accumulation_steps: 4\n"
FACTORY = "model_name_or_path: Qwen/Qwen3-8B\nbf16: true\ndo_train: true\n"
TRL = "model_name_or_path: Qwen/Qwen3-8B\n"
TUNE = """
model: {_component_: torchtune.models.qwen2_5.qlora_qwen2_5_1_5b_instruct}
optimizer: {_component_: torch.optim.AdamW}
size: 3
batch_size: ${size}
gradient_accumulation_steps: 2
epochs: 2
"""
TITAN = '[model]\nname = "qwen3"\nflavor = "0.6B"\n\n[training]\nlocal_batch_size = 4\n'
NANOTRON = """
model:
  model_config: {hidden_size: 576, intermediate_size: 1536, num_hidden_layers: 30, num_attention_heads: 9,
    num_key_value_heads: 3, vocab_size: 49152, tie_word_embeddings: true}
parallelism: {dp: 4, tp: 3, pp: 2}
tokens: {sequence_length: 1024, micro_batch_size: 2, batch_accumulation_per_replica: 5, train_steps: 100}
"""
MEGATRON = (
    "pretrain_gpt.py --num-layers 32 --hidden-size 4096 --num-attention-heads 32 --swiglu --ffn-hidden-size 11008 "
    "--vocab-size 32000 --untie-embeddings-and-output-weights --seq-length 4096 --micro-batch-size 2 --bf16 "
)
VERL = "python3 -m verl.trainer.main_ppo actor_rollout_ref.model.path=Qwen/Qwen3-8B "
ALIASES = "a: &a [1]\n" + "".join(f"{b}: &{b} [{f'*{a},' * 20}]\n" for a, b in ("ab", "bc", "cd", "de"))
DATA = "--examples 1000 --tokens-per-example 100"
LENGTHS = "--prompt-tokens 100 --response-tokens 200"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes texts to files with neutral names, and returns their paths."""
    monkeypatch.chdir(tmp_path)

    def write(*texts):
        paths = [tmp_path / f"file{index}" for index in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return paths

    return write


@pytest.fixture
def inspect(flopsheet, write):
    def inspect(text, options="", *others):
        outcome = flopsheet("inspect --json", *write(text, *others), options)
        assert outcome.status == 0, outcome.err
        return outcome.json

    return inspect


def values_of(found):
    return {value["setting"]: (value["value"], value["source"]) for value in found["values"]}


@pytest.mark.parametrize("row", expected("trainers"))
def test_published_configs_under_another_name(flopsheet, tmp_path, row):
    copy = shutil.copy(row["path"], tmp_path / "file")
    found = flopsheet("inspect --json", [str(copy)], "" if row["gpus"] else "--gpus 8").json
    keys = {"global_batch_on_8": "batch_sequences", "response_cap": "max_response_tokens"}
    for column in row.keys() - {"file", "path", "source", "note"}:
        text = row[column] or ("8" if column == "gpus" else "")
        wanted = int(text) if text.isdigit() else {"": None, "yes": True, "no": False}.get(text, text)
        assert found[keys.get(column, column)] == wanted, column


@pytest.mark.parametrize(
    ("text", "options", "wanted"),
    [
        (AXOLOTL, "--gpus 4", {"trainer": "axolotl", "batch_sequences": 32, "seq_len": 512, "epochs": 1}),
        (AXOLOTL + "rl: dpo", f"--gpus 4 {DATA}", {"batch_sequences": 64, "steps": 32, "tokens": 200_000}),
        (AXOLOTL + "adapter: lora\nlora_r: 4\nload_in_4bit: true", "", {"method": "qlora", "lora_rank": 4}),
        (AXOLOTL + "adapter: lora\nload_in_8bit: true", "", {"method": "lora"}),
        (AXOLOTL + "max_steps: 10\npad_to_sequence_len: true", "--gpus 1", {"tokens": 10 * 8 * 512}),
        (AXOLOTL + "max_steps: 10", f"--gpus 1 {DATA}", {"steps": 10, "tokens": 10 * 8 * 100}),
        (AXOLOTL + "max_steps: 10", f"--gpus 1 {DATA} --passes 2", {"steps": 250, "tokens": 200_000}),
        (AXOLOTL + "dp_shard_size: 4\ntensor_parallel_size: 2", "", {"gpus": 8, "batch_sequences": 32}),
        (AXOLOTL + "micro_batch_size: 3", "--gpus 1", {"batch_sequences": 12}),
        (AXOLOTL, "--gpus 1 --examples 10 --tokens-per-example 9000", {"tokens": 10 * 512}),
        (
            FACTORY + "stage: sft",
            "--gpus 2",
            {"trainer": "llamafactory", "method": "lora", "batch_sequences": 16},
        ),
        (FACTORY + "stage: pt", "", {"workload": "pretrain", "method": "lora", "packing": True}),
        (FACTORY + "stage: pt", "--examples 10 --tokens-per-example 9000", {"tokens": 3 * 10 * 9000}),
        (FACTORY + "stage: ppo\nppo_buffer_size: 2", "--gpus 2", {"batch_sequences": 32, "seq_len": None}),
        (TRL, f"--gpus 3 {DATA}", {"trainer": "trl", "workload": "sft", "steps": 3 * 42, "recompute": True}),
        (TRL + "max_length: null\nmax_steps: -1", "", {"seq_len": None, "epochs": 3}),
        (TRL + "beta: 0.0\nnum_generations: 4", "--gpus 2", {"workload": "grpo", "batch_sequences": 16}),
        (TRL, "--gpus 2 --workload grpo", {"samples_per_prompt": 8, "max_response_tokens": 512}),
        (TRL + "beta: 0.5\nteacher_model_name_or_path: Qwen/Qwen3-32B", "", {"workload": "distill"}),
        (TRL + "loss_type: sigmoid", "", {"workload": "dpo"}),
        (
            FACTORY + "stage: sft\ndataset: a,b\nmax_samples: 100",
            DATA,
            {"examples": 200, "tokens": 3 * 200 * 100},
        ),
        (AXOLOTL + "datasets: [{path: a, split: 'train[:50]'}]", DATA, {"examples": 50}),
        (AXOLOTL + "adapter: lorra", f"--gpu h100 --gpus 1 {DATA}", {"needs": ["--method"]}),
        (
            VERL,
            "--examples 1024 --prompt-tokens 5000 --response-tokens 5000",
            {"tokens": 30 * 1024 * (512 + 512)},
        ),
        (TRL + "total_episodes: 6400", "--gpus 8", {"workload": "ppo", "steps": 100}),
        # 120 optimizer steps of 16 responses: each rollout of 48 is used twice, so there are 20 rollouts.
        (
            TRL + "num_generations: 4\nsteps_per_generation: 3\nnum_iterations: 2\nmax_steps: 120",
            f"--gpus 2 {LENGTHS}",
            {"batch_sequences": 48, "steps": 20, "tokens": 20 * 48 * 300},
        ),
        (
            TUNE,
            "--gpus 2",
            {"trainer": "torchtune", "method": "qlora", "lora_rank": 8, "batch_sequences": 12},
        ),
        (TUNE + "max_steps_per_epoch: 50", f"--gpus 2 {DATA}", {"steps": 100, "tokens": 100 * 12 * 100}),
        (TUNE + "max_steps_per_epoch: 500", f"--gpus 2 {DATA}", {"steps": 2 * 83, "tokens": 200_000}),
        (TUNE + "output_dir: /tmp/lora_single_device", "", {"gpus": 1, "batch_sequences": 6}),
        (TITAN, "--gpus 16", {"model": "qwen3 0.6B", "recompute": None, "tokens": 10_000 * 64 * 2048}),
        (TITAN + "[parallelism]\ntensor_parallel_degree = 4", "--gpus 16", {"batch_sequences": 16}),
        (TITAN + "global_batch_size = 128", "--gpus 16", {"batch_sequences": 128}),
        (NANOTRON, "", {"gpus": 24, "batch_sequences": 40, "params": 134_515_008, "model": None}),
        ("checkpoint_dir: c/microsoft/phi-2\ntrain: {global_batch_size: 8}", "", {"gpus": 1, "epochs": 5}),
        (
            "model_name: pythia-6.9b\ntrain: {micro_batch_size: 2, max_steps: 5}",
            "",
            {"tokens": 3e12, "seq_len": 2048},
        ),
        (
            f"torchrun --nproc_per_node 8 --nnodes 2 {MEGATRON} --tensor-model-parallel-size 4 --train-samples 800",
            "",
            {"gpus": 16, "batch_sequences": 8, "steps": 100, "params": 6_738_415_616},
        ),
        (
            VERL,
            f"--examples 2048 {LENGTHS}",
            {"workload": "ppo", "gpus": 8, "steps": 60, "tokens": 30 * 2048 * 300},
        ),
        (VERL + "algorithm.adv_estimator=rloo +actor_rollout_ref.rollout.n=5", "", {"batch_sequences": 5120}),
        (VERL + "trainer.total_training_steps=50", f"--examples 1024 {LENGTHS}", {"steps": 30}),
    ],
)
def test_a_trainers_arithmetic(inspect, text, options, wanted):
    found = inspect(text, options)
    assert {key: found[key] for key in wanted} == wanted


@pytest.mark.parametrize(
    ("script", "wanted"),
    [
        (
            "trl dpo --model_name_or_path Qwen/Qwen3-8B --num_processes 2",
            {"workload": "dpo", "batch_sequences": 32},
        ),
        ("trl sft --model-name-or-path=gpt2 --packing --use_peft True", {"packing": True, "lora_rank": 16}),
        ("trl sft --model_name_or_path gpt2 --beta 1 --packing false", {"workload": "sft", "packing": False}),
        ("accelerate launch --multi_gpu ex/grpo.py --model_name_or_path gpt2", {"workload": "grpo"}),
        (
            "CUDA_VISIBLE_DEVICES=0,2,3 llamafactory-cli train --model_name_or_path gpt2 --stage sft",
            {"gpus": 3},
        ),
        ("llamafactory-cli train --model_name_or_path gpt2", {"trainer": "llamafactory", "method": "lora"}),
        ("python train_reward_sft.py --model_name_or_path gpt2", {"workload": "sft"}),
        ("python a.py --model_name_or_path gpt2 --no_gradient_checkpointing", {"recompute": False}),
        ("deepspeed --include localhost:0,1,4 a.py --model_name_or_path gpt2", {"gpus": 3}),
        (
            "MODEL_PATH=${MODEL_PATH:-Qwen/Qwen3-4B}\n" + VERL + "actor_rollout_ref.model.path=$MODEL_PATH",
            {"model": "Qwen/Qwen3-4B"},
        ),
        ("litgpt finetune_lora microsoft/phi-2 --devices 2", {"model": "microsoft/phi-2", "method": "lora"}),
        (
            "#!/bin/bash\n#SBATCH -N 4\n#SBATCH --gpus-per-node=4\npython prepare.py\n"
            f'CMD="{MEGATRON} --train-iters 10"\nsrun bash -c "torchrun --nproc_per_node $(nproc) $CMD"',
            {"gpus": 16, "batch_sequences": 32, "needs": ["--gpu"]},
        ),
        (
            "#!/bin/bash\n#SBATCH --nodes=3\n#SBATCH --gres=gpu:a100:8\n"
            "srun accelerate launch --num_processes $((SLURM_NNODES * 8)) sft.py --model_name_or_path gpt2 "
            "--packing --max_steps 5",
            {"gpus": 24, "needs": []},
        ),
    ],
)
def test_launch_commands(inspect, script, wanted):
    found = inspect(script)
    assert {key: found[key] for key in wanted} == wanted


@pytest.mark.parametrize(
    ("words", "option"),
    [
        ("--train-iters $1", "--steps"),
        ("--train-iters 9 --global-batch-size $(cat size)", "--batch-sequences"),
        ("--train-iters 9 --hidden-size ${WIDTH}", "--model"),
        ("--train-iters 9 --recompute-granularity $MODE", "--recompute"),
        ("--train-iters $STEPS", "--steps"),
        ("--train-iters 9 --micro-batch-size 0", "--micro-batch"),
    ],
)
def test_a_value_that_is_not_in_the_script_is_asked_for(inspect, words, option):
    script = f'if [ -n "$DEBUG" ]; then STEPS=5; else STEPS=5000; fi\npython {MEGATRON} {words}'
    assert option in inspect(script, "--gpu h100 --gpus 8")["needs"]


def test_a_script_is_never_run(inspect, tmp_path):
    inspect(f"touch a\npython {MEGATRON} --train-iters $(touch b)")
    assert [path.name for path in tmp_path.iterdir()] == ["file0"]


def test_side_files_give_the_gpus_and_the_sharding(inspect):
    found = inspect(TRL, "", ACCELERATE)
    assert (found["gpus"], found["batch_sequences"], values_of(found)["ZeRO stage"][0]) == (16, 128, "3")
    assert values_of(inspect(AXOLOTL + "deepspeed: elsewhere.json", "", ZERO_3))["ZeRO stage"] == (
        "3",
        "zero_optimization.stage",
    )


def test_a_script_brings_in_the_files_that_it_names_and_overrides_them(inspect, tmp_path):
    (tmp_path / "configs").mkdir()
    (tmp_path / "configs" / "a.yaml").write_text(AXOLOTL + "deepspeed: configs/ds.json\nnum_epochs: 7")
    (tmp_path / "configs" / "ds.json").write_text(ZERO_3)
    found = inspect("axolotl train configs/a.yaml --micro-batch-size 5 --num-processes 2")
    assert (found["batch_sequences"], found["epochs"], values_of(found)["ZeRO stage"][0]) == (40, 7, "3")
    assert found["notes"] == []


def test_a_missing_side_file_is_named_and_its_name_gives_the_stage(inspect):
    found = inspect(AXOLOTL + "deepspeed: deepspeed_configs/zero2.json")
    assert values_of(found)["ZeRO stage"] == ("2", "name of the deepspeed file")
    assert "'deepspeed_configs/zero2.json', which was not read" in found["notes"][0]


def test_a_side_files_content_counts_and_not_its_name(inspect):
    values = values_of(inspect(AXOLOTL + "deepspeed: z2_offload.json", "", ZERO_3))
    assert (values["ZeRO stage"][0], "Offload" in values) == ("3", False)
    values = values_of(inspect(AXOLOTL + "deepspeed: /az1/zero3_no_offload.json"))
    assert (values["ZeRO stage"][0], "Offload" in values) == ("3", False)
    assert values_of(inspect(f"python {MEGATRON}", "", ZERO_3))["ZeRO stage"][0] == "3"


@pytest.mark.parametrize(
    ("script", "config", "wanted"),
    [
        (
            "axolotl preprocess a.yml\naxolotl train a.yml\naxolotl merge-lora a.yml",
            AXOLOTL,
            {"trainer": "axolotl"},
        ),
        ("NGPU=32 CONFIG_FILE=./a.toml ./run_train.sh --training.steps 7", TITAN, {"gpus": 32, "steps": 7}),
        (
            "tune run --nproc_per_node 4 lora_finetune_distributed --config a/b epochs=9",
            TUNE,
            {"gpus": 4, "epochs": 9},
        ),
        ("trl sft --config a.yaml --max_seq_length 4096", TRL + "max_length: 512", {"seq_len": 4096}),
    ],
)
def test_a_script_is_read_with_its_config(inspect, script, config, wanted):
    found = inspect(script, "", config)
    assert {key: found[key] for key in wanted} == wanted


def test_each_value_has_its_key_or_is_a_default(inspect):
    values = values_of(inspect(AXOLOTL))
    assert (values["Micro-batch"], values["Sequence length"]) == (
        ("2", "micro_batch_size"),
        ("512", "default"),
    )


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (AXOLOTL + "relora_steps: 100\nlearning_rate: 1e-4\nwandb_project: a", "cost: relora_steps."),
        (AXOLOTL + "optimizer: adafactor", "cost: optimizer."),
        (AXOLOTL + "rl: kto", "priced as DPO"),
        (FACTORY + "stage: dpo\npref_loss: orpo", "priced as DPO"),
        (TRL + "resume_from_checkpoint: out/500", "from step 0"),
        (VERL + "reward_model.enable=True", "reward_model.enable"),
        (f"python {MEGATRON} --rampup-batch-size 16 16 100 $EXTRA", "rampup_batch_size"),
        (f"python {MEGATRON} $EXTRA".replace("--bf16", ""), "'$EXTRA' on line 1"),
        (f"python {MEGATRON}".replace("--bf16", ""), "fp32"),
    ],
)
def test_what_is_not_modeled_is_named(inspect, text, named):
    assert named in " ".join(inspect(text)["notes"])


@pytest.mark.parametrize(
    "text",
    [
        AXOLOTL + "hf_token: hf_s3cret\nmystery: hf_s3cret",
        AXOLOTL
        + "mystery: 1\ndeepspeed: https://me:s3cret@host/ds.json\ndatasets: [{path: 'https://host/a?sig=s3cret'}]",
        "python a.py --model_name_or_path gpt2 $(curl -u me:s3cret x) --hub_token s3cret== --api_key -s3cret --mystery",
    ],
)
def test_a_secret_in_a_config_is_never_repeated(flopsheet, write, tmp_path, text):
    old, new = write(AXOLOTL, text)
    options = f"--gpu h100 --gpus 1 {DATA}"
    printed = (
        flopsheet("estimate --save run.json", new, options).out + flopsheet("diff", old, new, options).out
    )
    assert "mystery" in printed
    assert "s3cret" not in printed + (tmp_path / "run.json").read_text()


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        (["base_model: a\nsequence_len: [1\nadapter: lora\n"], ["line 3", "not valid YAML"]),
        (["[model]\nname = 'a'\nflavor = \n"], ["line 3", "not valid TOML"]),
        (["#!/bin/sh\npython a.py --num-layers '2\n"], ["Line 2"]),
        ([AXOLOTL + "---\n" + AXOLOTL], ["second YAML document", "line 5"]),
        (["colors: [red, green]"], ["Axolotl", "Megatron-LM", "verl"]),
        (["Dear team, it's done."], ["Axolotl"]),
        ([ZERO_3], ["DeepSpeed file describes no run", "Axolotl"]),
        ([ACCELERATE], ["accelerate file describes no run"]),
        (["axolotl train missing.yaml"], ["'missing.yaml'"]),
        ([AXOLOTL, TRL], ["several runs"]),
        (["for lr in 1 2; do trl sft --model_name_or_path gpt2 --learning_rate $lr; done"], ["sweep"]),
        (["python -m verl.trainer.fsdp_sft_trainer data.train_batch_size=8"], ["verl's SFT"]),
        ([AXOLOTL + "a: 0x" + "f" * 5000], ["too long"]),
        (["[model]\nname = 'a'\n" + "a." * 20_000 + "b = 1"], ["nested too deeply"]),
        ([AXOLOTL + "rl: ebft"], ["EBFT is not modeled"]),
        ([AXOLOTL + "#" * 1_000_001], ["1 MB"]),
        ([AXOLOTL + "a: " + "[" * 50 + "]" * 50], ["40 levels"]),
        (['{"base_model": "a", "b": ' + '{"b": ' * 50 + "1" + "}" * 51], ["40 levels"]),
        ([AXOLOTL + ALIASES], ["100,000"]),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(flopsheet, write, texts, words):
    flopsheet("estimate", *write(*texts), f"--gpu h100 --gpus 1 {DATA}").refused(*words)


def test_everything_that_is_missing_is_asked_for_at_once(flopsheet, write):
    (path,) = write("base_model: acme/Mystery-7B-v2\nsequence_len: 2048")
    flopsheet("estimate", path).refused(
        "--model",
        "says 7B",
        "--gpu,",
        "--gpus",
        "--examples",
        "--tokens-per-example",
        "2,048 is only the cap",
    )
    assert flopsheet("estimate", path, f"--params 7B --gpu a100 --gpus 8 {DATA}").status == 0


@pytest.mark.parametrize(
    ("text", "answers", "typed"),
    [
        (
            AXOLOTL + "rl: dpo\nadapter: lora\nlora_r: 64\nnum_epochs: 2\noptimizer: paged_adamw_8bit",
            f"--gpus 4 {DATA}",
            "--model qwen3-8b --workload dpo --method lora --lora-rank 64 --passes 2 --seq-len 512 --micro-batch 4 "
            "--batch-sequences 64 --recompute off --optimizer adamw-8bit --zero 0",
        ),
        (
            FACTORY + "stage: ppo",
            f"--gpus 2 --examples 800 {LENGTHS}",
            "--model qwen3-8b --workload ppo --method lora --lora-rank 8 --passes 3 --prompts-per-step 16 "
            "--max-response-tokens 1024 --ppo-epochs 4 --micro-batch 8 --recompute on",
        ),
        (
            f"python {MEGATRON} --train-iters 500 --global-batch-size 256 --use-distributed-optimizer",
            "--gpus 64",
            "--model llama-2-7b --steps 500 --batch-sequences 256 --seq-len 4096 --micro-batch 2 --zero 1 "
            "--recompute off --optimizer adamw --tp 1 --pp 1",
        ),
    ],
)
def test_a_config_costs_what_the_same_run_costs_when_typed(flopsheet, write, text, answers, typed):
    from_file = flopsheet("estimate --json --gpu h100", *write(text), answers).json
    by_hand = flopsheet("estimate --json --gpu h100", answers, typed).json
    for key in ("likely", "high", "expected_memory_bytes", "layout"):
        assert from_file[key] == approx(by_hand[key])
    assert from_file["origins"]["batch"]["kind"] == "file"


def test_options_override_the_file_and_keep_its_batch(flopsheet, write):
    options = f"--gpu h100 --gpus 4 {DATA} --micro-batch 1 --params 1B --tokens 5M"
    result = flopsheet("estimate --json", *write(AXOLOTL), options).json
    assert (result["layout"]["micro_batch"], result["layout"]["accumulation"]) == (1, 8)
    assert result["flops"] == approx(6 * 1e9 * 5e6)
    assert "Changed from the file: Model, Micro-batch and Epochs." in flopsheet("estimate file0", options).out
