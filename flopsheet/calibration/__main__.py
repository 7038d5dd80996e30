"""Refit the estimator's constants, and print their accuracy on held-out organizations."""

import argparse

import pandas as pd

from costcore.catalog import DATA
from costcore.catalog.fitted import FITTED_FILE
from flopsheet.calibration.cross_validation import predict_post_training, predict_pretraining
from flopsheet.calibration.post_training import fit_all
from flopsheet.calibration.scores import (
    POST_TRAINING_TABLE,
    PRETRAINING_TABLE,
    describe_scores,
    score_predictions,
)
from flopsheet.files import atomic


def main() -> None:
    """Print the constants and their scores, and store them if asked."""
    parser = argparse.ArgumentParser(prog="python -m flopsheet.calibration", description=__doc__)
    parser.add_argument("--write", action="store_true", help="store the result in the catalog")
    args = parser.parse_args()
    constants = fit_all().to_json()
    pretraining, post_training = list(predict_pretraining()), list(predict_post_training())
    print(constants, *describe_scores(score_predictions(pretraining + post_training)).values(), sep="\n\n")
    if args.write:
        atomic.write(FITTED_FILE, constants + "\n")
        for table, predictions in ((PRETRAINING_TABLE, pretraining), (POST_TRAINING_TABLE, post_training)):
            text = pd.DataFrame(predictions).to_csv(index=False, float_format="%.6g", lineterminator="\n")
            atomic.write(DATA / f"{table}.csv", text)


if __name__ == "__main__":
    main()
