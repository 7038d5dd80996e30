"""`python -m flopsheet.calibration` refits the constants and prints their left-out scores."""

import argparse
from dataclasses import asdict

from costcore.catalog.fitted import FITTED_FILE
from flopsheet.calibration.post_training_scores import (
    POST_TRAINING_FILE,
    fit_all,
    predict_post_training,
    scored,
)
from flopsheet.calibration.scores import LEFT_OUT_FILE, predict_left_out, score, to_csv
from flopsheet.files import atomic


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m flopsheet.calibration", description=__doc__)
    parser.add_argument("--write", action="store_true", help="store the result in the catalog")
    write = parser.parse_args().write
    constants, pretraining, post_training = fit_all().to_json(), predict_left_out(), predict_post_training()
    print(constants)
    for name, value in asdict(score(pretraining)).items():
        print(f"{name.replace('_', ' '):<24}{value:.3g}")
    for scores in scored(post_training).values():
        print(f"{scores.measure.name}: {scores.sentence}")
    if write:
        atomic.write(FITTED_FILE, constants + "\n")
        atomic.write(LEFT_OUT_FILE, to_csv(pretraining))
        atomic.write(POST_TRAINING_FILE, to_csv(post_training))


if __name__ == "__main__":
    main()
