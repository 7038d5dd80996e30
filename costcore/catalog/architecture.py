"""A real model, reduced to the counts that cost and memory depend on."""

from typing import Annotated, Self

from pydantic import model_validator

from costcore.base.documents import Inputs
from costcore.base.errors import InputError
from costcore.base.inputs import Quantity, Text

MAX_PARAMS = 1e14


class Architecture(Inputs):
    """A model's parameter counts and sizes. Links and files store these, so they open without the original config."""

    name: Annotated[str, Text("Model name", "", required=True)]
    params_total: Annotated[int, Quantity("Parameters", "", "whole", 100, MAX_PARAMS)]
    params_active: Annotated[int, Quantity("Active parameters", "", "whole", 100, MAX_PARAMS)]
    params_in_products: Annotated[int, Quantity("Weights in matrix products", "", "whole", 1, MAX_PARAMS)]
    attention_width: Annotated[int, Quantity("Layers × heads × head size", "", "whole", 0, 1e11)]
    layers: Annotated[int, Quantity("Layers", "", "whole", 1, 20_000)]
    hidden: Annotated[int, Quantity("Hidden size", "", "whole", 1, 1e6)]
    vocab: Annotated[int, Quantity("Vocabulary", "", "whole", 1, 1e8)]
    max_seq_len: Annotated[int | None, Quantity("Longest sequence", "", "whole", 1, 1e9)] = None
    note: Annotated[str, Text("Model note", "", longest=1000)] = ""
    # Layers that look back only `window` tokens are counted here, and not in `attention_width`.
    window_width: Annotated[int, Quantity("Windowed layers × heads × head size", "", "whole", 0, 1e11)] = 0
    window: Annotated[int, Quantity("Attention window", "", "whole", 0, 1e9)] = 0
    # Keys and values over all layers, as if none had a window.
    cache_width: Annotated[int | None, Quantity("Values cached for each token", "", "whole", 0, 1e12)] = None
    # Inputs + outputs of the linear layers that LoRA adapts: not embeddings, head, router or routed experts.
    adapter_width: Annotated[int | None, Quantity("Adapter weights per rank", "", "whole", 0, 1e12)] = None
    # These limit the parallel degrees. Models that an earlier release stored do not have them.
    heads: Annotated[int | None, Quantity("Attention heads", "", "whole", 1, 1e9)] = None
    kv_heads: Annotated[int | None, Quantity("Key-value heads", "", "whole", 1, 1e9)] = None
    experts: Annotated[int | None, Quantity("Experts", "", "whole", 1, 1e9)] = None
    experts_per_token: Annotated[int | None, Quantity("Experts per token", "", "whole", 1, 1e9)] = None
    has_vocabulary_head: bool = True
    approximate: bool = False  # true if the model's family is not known

    @model_validator(mode="after")
    def _active_within_total(self) -> Self:
        if self.params_active > self.params_total:
            raise InputError("A model cannot have more active parameters than parameters.")
        return self
