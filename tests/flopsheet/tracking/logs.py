"""Generated logs in each format, with a known time for every step."""

import io
import json
import re
from datetime import datetime, timedelta

from costcore import Scenario
from flopsheet.tracking.inputs import TrackInputs
from flopsheet.tracking.plans import plan_without_request
from flopsheet.tracking.progress import Progress
from flopsheet.tracking.reader import read_log
from flopsheet.tracking.report import TrackReport

START = datetime(2026, 3, 2, 9)


def read(text):
    return read_log(io.BytesIO(text if isinstance(text, bytes) else text.encode()), "train.log")


def to_forecast(content):
    """Read a log, and build everything that is shown about it."""
    tracked = TrackInputs(reading=read(content), gpus=8, budget=5)
    report = TrackReport(Progress(tracked, plan_without_request(tracked, Scenario(gpu_hours=1))))
    return (
        report.sentence,
        report.inputs,
        report.forecast.calculation,
        json.dumps(report.as_dict(), allow_nan=False),
    )


def _stamp(clock):
    return f"{START + timedelta(seconds=clock):%F %T}"


def _swift_time(clock):
    minutes, seconds = divmod(round(clock), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    return re.sub("^(0[dhm] )+", "", f"{days}d {hours}h {minutes}m {seconds}s")


def bar(step, total, clock, seconds, title=""):
    rate = "?it/s" if seconds is None else f"{seconds:5.2f}s/it" if seconds > 1 else f"{1 / seconds:5.2f}it/s"
    hours, rest = divmod(int(clock), 3600)
    elapsed = f"{f'{hours}:' if hours else ''}{rest // 60:02}:{rest % 60:02}"
    return f"\r{title}{100 * step // total:3}%|█▊   | {step}/{total} [{elapsed}<00:10, {rate}]"


def sweep(total, seconds, title="", until=None, postfix="", first=0):
    """One pass of a bar, drawn at every tenth step."""
    steps = range(first, (until or total) + 1, 10)
    drawn = "".join(bar(step, total, step * seconds, seconds if step else None, title) for step in steps)
    return drawn.replace("]", f"{postfix}]") + "\n" if postfix else drawn + "\n"


# From a step, its seconds, the clock at its end and the total. A step has 64,000 tokens, on 8 GPUs.
LINES = {
    "hf-trainer-stdout": lambda step, seconds, clock, total: bar(step, total, clock, seconds),
    "megatron-lm": lambda step, seconds, clock, total: (
        f" [{_stamp(clock)}] iteration {step:8}/{total:8} | consumed samples: {64 * step:9} | "
        f"elapsed time per iteration (ms): {1000 * seconds:.1f} | global batch size:    64 | lm loss: 2.1E+00 |\n"
    ),
    "torchtitan": lambda step, seconds, clock, total: (
        f"[rank0]:[titan] {_stamp(clock)},{int(clock % 1 * 1000):03} - root - INFO - \x1b[31mstep: {step:2}  "
        f"\x1b[32mloss:  7.1  \x1b[33mmemory: 30.1GiB(31%)  \x1b[34mtps: {8000 / seconds:,.0f}  \x1b[35mmfu: N/A\x1b[39m\n"
    ),
    "nanogpt": lambda step, seconds, clock, total: (
        f"iter {step}: loss {clock % 7:.4f}, time {1000 * seconds:.2f}ms, mfu 16.1%\n"
    ),
    "nanochat": lambda step, seconds, clock, total: (
        f"step {step:05}/{total:05} (1.00%) | loss: {clock % 7:.6f} | lrm: 1.00 | dt: {1000 * seconds:.2f}ms | "
        f"tok/sec: {32_000 / seconds:,.0f} | mfu: 48.1 | total time: 0.10m\r\n"
    ),
    "verl": lambda step, seconds, clock, total: (
        f"\x1b[36m(TaskRunner pid=1)\x1b[0m step:{step} - actor/pg_loss:np.float64({clock % 7}) - "
        f"timing_s/gen:{0.6 * seconds} - timing_s/update_actor:{0.4 * seconds} - timing_s/step:np.float64({seconds}) - "
        f"perf/total_num_tokens:64000 - perf/throughput:{8000 / seconds}\n"
    ),
    "torchtune": lambda step, seconds, clock, total: (
        f"Step {step} | loss:{clock % 7} lr:2e-05 tokens_per_second_per_gpu:{8000 / seconds} \n"
        + bar(step, total // 2, clock, seconds, f"1|{step}|Loss: 1.5: ")
        + "\n"
    ),
    "llama-factory": lambda step, seconds, clock, total: (
        f'{{"current_steps": {step}, "total_steps": {total}, "loss": {clock % 7:.4f}, "lr": 0.0001, "epoch": 0.1, '
        f'"percentage": 1.0, "elapsed_time": "{timedelta(seconds=int(clock))}", "remaining_time": "2:59:06"}}\n'
    ),
    "ms-swift": lambda step, seconds, clock, total: (
        f"{{'loss': {clock % 7:.4f}, 'learning_rate': 1e-05, 'epoch': 0.02, 'global_step/max_steps': '{step}/{total}', "
        f"'percentage': '2.08%', 'elapsed_time': '{_swift_time(clock)}', 'remaining_time': '3h 55m 0s'}}\n"
    ),
    "nemo": lambda step, seconds, clock, total: (
        f"Training epoch {step // 70}, iteration {step % 70}/{total - 1} | lr: 0.0002 | global_batch_size: 64 | "
        f"global_step: {step} | reduced_train_loss: {clock % 7:.3f} | train_step_timing in s: {seconds:.4g} | "
        f"consumed_samples: {64 * step}\n"
    ),
    "maxtext": lambda step, seconds, clock, total: (
        f"I{START + timedelta(seconds=clock):%m%d %T.%f} 1400 metric_logger.py:200] completed step: {step}, "
        f"seconds: {seconds:.3f}, TFLOP/s/device: 300.000, Tokens/s/device: {8000 / seconds:.3f}, loss: 2.710\n"
    ),
    "llm.c": lambda step, seconds, clock, total: (
        f"step {step:4}/{total} | loss {clock % 7:.6f} (+nanz)| norm 3.1000 (+nanz)| lr 1.00e-05 | "
        f"{1000 * seconds:.2f} ms | 44.0% bf16 MFU | {64_000 / seconds:.0f} tok/s\n"
    ),
    "modded-nanogpt": lambda step, seconds, clock, total: (
        f"step:{step}/{total} train_time:{1000 * clock:.0f}ms step_avg:{1000 * clock / step:.2f}ms\n"
    ),
    "olmo-core": lambda step, seconds, clock, total: (
        f"{_stamp(clock)}.{int(clock % 1 * 1000):03}\tnode1:0\tolmo_core.train.callbacks.console_logger:70\tINFO\t"
        f"[step={step}/{total},epoch=1,eta=19h59m]\n    throughput/device/TPS={8000 / seconds:,.0f}\n"
    ),
    "deepspeed": lambda step, seconds, clock, total: (
        f"[{_stamp(clock)},{int(clock % 1 * 1000):03}] [INFO] [timer.py:260:stop] epoch=0/micro_step={4 * step}/"
        f"global_step={step}, RunningAvgSamplesPerSec=8.8889, CurrSamplesPerSec={64 / seconds:.4f}, MemAllocated=2GB\n"
    ),
    # The iteration that ends a step takes longer, because it runs the optimizer.
    "litgpt": lambda step, seconds, clock, total: (
        f"Epoch 1 | iter {2 * step - 1} step {step - 1} | loss train: 2.684, val: n/a | iter time: {400 * seconds:.2f} ms\n"
        f"Epoch 1 | iter {2 * step} step {step} | loss train: {clock % 7:.3f}, val: n/a | iter time: {600 * seconds:.2f} ms (step)\n"
    ),
    "timm": lambda step, seconds, clock, total: (
        f"Train: {step // 200} [{step % 200:4}/200 ({step % 200 // 2:3}%)]  Loss: {clock % 7:.3f} (6.50)  "
        f"Time: {seconds:.3f}s, 2133.33/s  (9.999s, 2133.33/s)  LR: 1.000e-04  Data: 0.010 (0.012)\n"
    ),
}
BANNERS = {
    "hf-trainer-stdout": "  Total optimization steps = {total:,}\n",
    "megatron-lm": "  encoder_seq_length ...... 9\n  seq_length ........ 1000\n  world_size ........ 8\n",
    "torchtitan": "local batch size 8, global batch size 64, sequence length 1000, total steps {total} (warmup 2)\n",
    "nanogpt": "max_iters = 600000\nOverriding: max_iters = {total}\ntokens per iteration will be: 64,000\n",
    "nanochat": "Distributed world size: 8\nTotal batch size 64,000 => gradient accumulation steps: 2\n",
    "verl": "Total training steps: {total}\n",
    "torchtune": "epochs: 2\n",
    "maxtext": "Config param steps: {total}\nConfig param warmup_steps: 5\n",
    "llm.c": "batch_size B=8 * seq_len T=1000 * num_processes=8 and total_batch_size=64000\n",
    "olmo-core": "Training for {total:,} steps\n",
    "deepspeed": "[INFO] [logging.py:96:log_dist] [Rank 0] DeepSpeed info: version=0.14.0, git-hash=unknown\n",
    "timm": "Scheduled epochs: {epochs}. LR stepped per epoch.\n",
}
# The formats whose clock starts with each launch, and those that never state their total steps.
ELAPSED = ("hf-trainer-stdout", "llama-factory", "ms-swift", "modded-nanogpt")
NO_TOTAL = ("deepspeed", "litgpt")


def launch(name, times, first=1, total=1000, clock=0.0, banner=True, pauses=None):
    """`times` has each step's seconds. `pauses` has those spent before some steps, outside them."""
    lines = [BANNERS.get(name, "").format(total=total, epochs=total // 200)] if banner else []
    clock = 0.0 if name in ELAPSED else clock
    for step, seconds in enumerate(times, start=first):
        clock += seconds + (pauses or {}).get(step, 0)
        lines.append(LINES[name](step, seconds, clock, total))
    return "".join(lines)


def smoothed(times, total, first=1):
    """A bar as tqdm draws it: from 0, with moving averages of its steps and of its time."""
    lines, clock, steps, seconds = [bar(0, total, 0, None)], 0.0, 0.0, 0.0
    for step, took in enumerate(times, start=first):
        clock += took
        steps, seconds = 0.7 * steps + 0.3 * (first if step == first else 1), 0.7 * seconds + 0.3 * took
        lines.append(bar(step, total, clock, seconds / steps))
    return "".join(lines)
