"""How accuracy is scored, and the fitted constants, as the lines of "Show calculation"."""

from costcore.base.calculation import Step
from costcore.base.display import number, percent, times
from costcore.catalog.fitted import fitted
from flopsheet.calibration.scores import stored_scores


def list_steps() -> list[Step]:
    """Return the pretraining scores with their formulas, then every fitted constant."""
    pretraining, scaling, fit = stored_scores()["run"], stored_scores()["scaling"], fitted()
    trainer, rollout, peak = fit.trainer, fit.rollout, fit.peak
    run_count = len(pretraining.runs)
    widest = max(prediction.high / prediction.low for prediction in pretraining.predictions)
    families = ", ".join(f"{family} {percent(mfu)}" for family, mfu in fit.family_mfu.items())
    return [
        Step(
            "Median error",
            percent(pretraining.median_error),
            "median of |predicted / reported − 1|",
            source="every constant is refitted without the run's organization; a run that reports only "
            "step time is predicted without restarts or downtime",
        ),
        Step(
            "Median bias",
            percent(pretraining.median_bias),
            "median of (predicted / reported − 1)",
            source=f"{sum(pretraining.ratios < 1)} of {run_count} runs are underestimated",
        ),
        Step(
            "Inside the range",
            percent(pretraining.coverage),
            "runs inside / runs",
            f"{round(pretraining.coverage * run_count)} / {run_count}",
            f"the widest range spans {times(widest)}",
        ),
        Step(
            "Scaling error",
            percent(scaling.median_error),
            "median of |predicted / measured speed − 1|",
            source=f"{len(scaling.predictions)} points of fixed-batch series; "
            f"the worst is {percent(scaling.worst_error)}",
        ),
        Step(
            "Default MFU on one node",
            f"for a 7B model: {families}",
            source="fitted to whole runs; it is lower on GPUs with less memory bandwidth per FLOP, "
            "especially for small models",
        ),
        Step(
            "Mixtures of experts",
            f"MFU × {number(fit.sparse_speed)}^(share of inactive weights)",
            source="fitted to whole runs",
        ),
        Step(
            "fp8",
            f"MFU × {number(fit.fp8_gain)}",
            source="the median gain of benchmarks run in both precisions",
        ),
        Step(
            "Communication",
            f"each doubling of GPUs adds {percent(fit.scaling.per_doubling)} and "
            f"{number(1000 * fit.scaling.latency_s)} ms per step; {percent(fit.scaling.exposed_share)} of the "
            "gradient exchange is not overlapped",
            source="fitted to the scaling series",
        ),
        Step(
            "Fine-tuning speed",
            f"matrix multiplications run at {percent(trainer.utilisation)} of peak; a layer takes at least "
            f"{number(1000 * trainer.floor_s)} ms per micro-batch, up to {number(trainer.sharing)}× that on many "
            f"GPUs and {number(trainer.experts)}× with experts",
            source="fitted to ordinary fine-tunes, along with the costs of dequantizing, updating and offloading",
        ),
        Step(
            "Peak memory",
            f"{number(peak.per_layer)} bytes per token, layer and unit of width; {number(peak.per_logit)} per logit; "
            f"{number(peak.per_width / 1e6)} MB of workspace per unit of width",
            source="fitted to the peaks of fine-tunes; weights, gradients and optimizer state are counted exactly",
        ),
        Step(
            "RL step time",
            f"{number(1000 * rollout.layer_s)} ms per layer and generated token; scoring and training take "
            f"{number(rollout.trainer_slowdown)}× a fine-tune's time; {number(rollout.fixed_s)} s of fixed overhead",
            source="fitted to published RL steps",
        ),
        *(
            Step(
                f"Range for {evidence}",
                f"{number(low)} to {number(high)} × likely",
                source="Student's 80% interval around the log errors on held-out organizations",
            )
            for evidence, (low, high) in fit.ranges.items()
        ),
        Step(
            "Caveat",
            "errors on new runs may be larger",
            source="dozens of candidate models were compared on these same runs",
        ),
    ]
