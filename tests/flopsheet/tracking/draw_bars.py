"""Writes logs with the real tqdm on a simulated clock. Run it in the trainer's environment, with a folder.

Each function is one log, and is cut off where it calls `stop`.
"""

import sys
from pathlib import Path

import tqdm.std
from tqdm import tqdm as Bar

now = 0.0
tqdm.std.time = lambda: now
Bar.monitor_interval = 0
LOGS = []


class StopError(Exception):
    pass


def log(function):
    LOGS.append(function)
    return function


def spend(seconds):
    global now
    now += seconds


def stop(condition=True):
    if condition:
        sys.stderr.flush()
        raise StopError(sys.stderr.tell())


def loop(total, seconds, title=None, stop_at=None, postfix=None, **options):
    bar = Bar(range(total), title, **options)
    for step in bar:
        stop(step == stop_at)
        spend(seconds)
        if postfix:
            bar.set_postfix(postfix, refresh=False)


def prepare():
    loop(4, 5, "Loading checkpoint shards")
    loop(3000, 0.01, "Tokenizing train dataset", unit=" examples")
    loop(40, 0.5)


def trainer(total, seconds, stop_at=None, stop_in_evaluation=False):
    """Draws as the Hugging Face Trainer does, with an evaluation of 50 s every 100 steps."""
    bar = Bar(total=total)
    for step in range(1, total + 1):
        spend(seconds)
        bar.update()
        if step % 10 == 0:
            bar.write(str({"loss": 1.5, "learning_rate": 1e-5, "epoch": 3 * step / total}))
        stop(step == stop_at and not stop_in_evaluation)
        if step % 100 == 0:
            loop(100, 0.5, stop_at=60 if step == stop_at else None, leave=False)
            bar.write(str({"eval_loss": 1.4, "epoch": 3 * step / total}))
    bar.write(str({"train_runtime": total * (seconds + 0.5), "train_loss": 1.5}))
    bar.close()


@log
def trainer_in_evaluation():
    prepare()
    trainer(1000, 6, stop_at=300, stop_in_evaluation=True)


@log
def trainer_then_prediction():
    trainer(200, 6)
    loop(300, 0.5, stop_at=200)


@log
def trainer_with_two_stages():
    trainer(200, 6)
    prepare()
    trainer(900, 4, stop_at=50)


@log
def epochs_in_titles():
    prepare()
    for epoch in range(1, 6):
        loop(200, 3, f"Epoch {epoch}/5 [train]", stop_at=80 if epoch == 3 else None)
        loop(200, 0.1, f"Epoch {epoch}/5 [val]", postfix={"loss": 0.4})


@log
def epochs_in_lines():
    for epoch in range(1, 6):
        print(f"Epoch {epoch}/5")
        loop(200, 3, "Training", stop_at=80 if epoch == 3 else None, leave=False)
        loop(40, 0.5, "Validating", leave=False)
        print("train loss: 0.5, val loss: 0.6")


@log
def first_epoch_in_a_line():
    print("Epoch 1/5")
    loop(200, 3, stop_at=80, postfix={"loss": 0.4})


@log
def epochs_in_an_outer_bar():
    for epoch in Bar(range(5), "Epoch"):
        loop(200, 3, "Iteration", stop_at=80 if epoch == 2 else None)


@log
def first_epoch_in_an_outer_bar():
    for _ in Bar(range(5), "Epochs"):
        loop(200, 3, stop_at=80, leave=False)


@log
def titles_set_late():
    for epoch in range(1, 6):
        bar = Bar(range(200), unit="batch")
        for step in bar:
            stop((epoch, step) == (3, 80))
            bar.set_description(f"Epoch [{epoch}/5]")
            spend(3)


@log
def one_bar_for_all_epochs():
    bar = Bar(total=1000)
    for step in range(1000):
        stop(step == 480)
        bar.set_description(f"Epoch {step // 200 + 1}/5", refresh=False)
        spend(3)
        bar.update()


@log
def one_bar_with_epoch_lines():
    bar = Bar(total=1000, desc="steps")
    for step in range(1000):
        stop(step == 480)
        if step % 200 == 0:
            print(f"\nepoch {step // 200 + 1}/5")
        spend(3)
        bar.update()


@log
def diffusion_with_samples():
    loop(1000, 0.05, "Caching latents")
    bar = Bar(total=1000, desc="Steps")
    for step in range(1, 1001):
        spend(3)
        bar.update()
        bar.set_postfix(loss=0.1, lr=1e-4)
        if step % 240 == 0:
            loop(7, 0.1, "Loading pipeline components...")
            loop(30, 0.2, stop_at=20 if step == 480 else None)


@log
def unnumbered_epochs():
    for epoch in range(5):
        loop(200, 3, "Training", stop_at=80 if epoch == 2 else None)
        loop(40, 0.5, "Evaluating")


@log
def epochs_without_a_count():
    for epoch in range(5):
        loop(200, 3, f"Epoch {epoch}", stop_at=80 if epoch == 2 else None)


@log
def untitled_epochs():
    for epoch in range(5):
        loop(200, 3, stop_at=80 if epoch == 2 else None, postfix={"loss": 0.4})
        loop(40, 0.5)


def reinforce(title, stop_at):
    for step in Bar(range(200), title):
        loop(64, 3, "Processed prompts", leave=False)
        loop(16, 3, "Train epoch [1/1]", stop_at=8 if step == stop_at else None, postfix={"loss": 0.1})


@log
def inner_updates():
    reinforce("Episode [1/1]", 6)


@log
def inner_updates_under_an_untitled_bar():
    reinforce(None, 6)


@log
def first_inner_update():
    reinforce("Training Progress", 0)


@log
def first_inner_update_under_an_untitled_bar():
    reinforce(None, 0)


@log
def two_untitled_loops():
    for epoch in range(5):
        loop(400, 3, stop_at=80 if epoch == 2 else None)
        loop(500, 2)


@log
def two_loops_with_losses():
    loop(400, 3, postfix={"loss": 0.4})
    loop(100, 1, postfix={"loss": 0.4}, stop_at=50)


@log
def only_preparation():
    prepare()


@log
def only_a_long_untitled_job():
    loop(400, 3)


if __name__ == "__main__":
    for write in LOGS:
        with Path(sys.argv[1], f"{write.__name__}.log").open("w", encoding="utf-8") as file:
            sys.stdout = sys.stderr = file
            try:
                write()
                stop()
            except StopError as stopped:
                size = stopped.args[0]
            for bar in list(Bar._instances):
                bar.close()
            file.truncate(size)
