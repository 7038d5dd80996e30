"""Refit the estimator's constants, and print their accuracy on held-out organizations."""

import argparse

import pandas as pd

from costcore.catalog import DATA
from costcore.catalog.fitted import FITTED_FILE
from flopsheet.calibration.cross_validation import (
    predict_images,
    predict_layouts,
    predict_post_training,
    predict_pretraining,
)
from flopsheet.calibration.fitting import fit_all, fit_images
from flopsheet.calibration.scores import (
    PREDICTIONS_TABLE,
    describe_scores,
    score_predictions,
)
from flopsheet.files import atomic


def main() -> None:
    """Print the constants and their scores, and store them if asked."""
    parser = argparse.ArgumentParser(prog="python -m flopsheet.calibration", description=__doc__)
    parser.add_argument("--write", action="store_true", help="store the result in the catalog")
    args = parser.parse_args()
    constants = fit_images(fit_all()).to_json()
    predictions = [*predict_pretraining(), *predict_layouts(), *predict_post_training(), *predict_images()]
    print(constants, *describe_scores(score_predictions(predictions)).values(), sep="\n\n")
    if args.write:
        atomic.write(FITTED_FILE, constants + "\n")
        text = pd.DataFrame(predictions).to_csv(index=False, float_format="%.5g", lineterminator="\n")
        atomic.write(DATA / f"{PREDICTIONS_TABLE}.csv", text)


if __name__ == "__main__":
    main()
