"""`python -m flopsheet.calibration` refits the constants and prints their left-out scores."""

import argparse
from dataclasses import asdict

from costcore.catalog.fitted import FITTED_FILE
from flopsheet.calibration.evidence import benchmarks, published_runs
from flopsheet.calibration.runs import fit_constants
from flopsheet.calibration.scores import LEFT_OUT_FILE, predict_left_out, score, to_csv


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m flopsheet.calibration", description=__doc__)
    parser.add_argument("--write", action="store_true", help="store the result in the catalog")
    write = parser.parse_args().write
    constants = fit_constants(published_runs(), benchmarks()).to_json()
    predictions = predict_left_out()
    print(constants)
    for name, value in asdict(score(predictions)).items():
        print(f"{name.replace('_', ' '):<24}{value:.3g}")
    if write:
        FITTED_FILE.write_text(constants + "\n", encoding="utf-8")
        LEFT_OUT_FILE.write_text(to_csv(predictions), encoding="utf-8")


if __name__ == "__main__":
    main()
