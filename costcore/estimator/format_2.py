"""Migrates the record of a measurement that has only its GPU, its model and perhaps some settings."""

from typing import Any

from costcore.estimator.conditions import MODEL_FIELDS, Conditions

# The settings that such a record lists under `work`, if it has any. One that it omits was not stated.
_LISTED = (
    *("method", "micro_batch", "packing", "recompute", "offload", "tokens_per_example", "seq_len"),
    *("batch_tokens", "batch_sequences", "prompts_per_step", "samples_per_prompt", "prompt_tokens"),
    *("response_tokens", "max_response_tokens", "overlap"),
)


def whole_conditions(stored: dict[str, Any], run: dict[str, Any]) -> dict[str, Any]:
    """Return the record with every condition. Those that it did not keep are the run's own."""
    recorded = {field: value for field, value in stored.items() if field != "work"}
    own = [*MODEL_FIELDS, "gpu", "peak_tflops"]
    if stored.get("work"):
        try:
            recorded |= dict(stored["work"])
        except (TypeError, ValueError):
            return stored  # Validation reports it.
        own += _LISTED
    conditions = {field: run[field] for field in Conditions.model_fields if field in run and field not in own}
    # The memory of a custom GPU was not recorded.
    conditions["memory_gb"] = stored.get("peak_tflops") and (run.get("memory_gb") or 80.0)
    if not run.get("workload"):
        conditions["workload"] = "pretrain" if run.get("method", "full") == "full" else "sft"
    return conditions | recorded
