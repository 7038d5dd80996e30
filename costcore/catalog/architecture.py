"""A real model, reduced to the counts that cost and memory depend on."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from costcore.base.documents import Inputs
from costcore.base.errors import InputError
from costcore.base.inputs import Quantity, Text
from costcore.formulas import Numbers
from costcore.formulas.samples import ForwardPass, Stage, forward_pass, positions_along

MAX_PARAMS = 1e14
_MAX_COUNT = 1e18


class SampleWork(Inputs):
    """What an image or audio model computes for one sample."""

    task: Literal["classifier", "contrastive", "diffusion", "speech"]
    # The reference input: a resolution in pixels, or the window in seconds.
    size: Annotated[float, Quantity("Input size", "", "number", 1, 1e5)]
    rounds_up: bool = False
    stages: tuple[Stage, ...] = Field(min_length=1, max_length=20)

    @model_validator(mode="after")
    def _check_stages(self) -> Self:
        for stage in self.stages:
            in_bounds = all(0 <= count <= _MAX_COUNT for count in stage)
            if not in_bounds or 0 < stage.stride < 0.01 or min(stage.flops, stage.activations) < 1:
                raise InputError("The model's counts for one sample are out of range.")
        return self

    @property
    def is_audio(self) -> bool:
        """Whether a sample is an audio clip. Otherwise it is a square image."""
        return self.task == "speech"

    @property
    def size_field(self) -> str:
        """The run's field that gives the size of a sample."""
        return "clip_seconds" if self.is_audio else "resolution"

    def forward(self, size: Numbers) -> ForwardPass:
        """Return the forward pass of one sample of this size."""
        growths = []
        for stage in self.stages:
            side, reference = (
                positions_along(each, stage.stride, self.rounds_up) for each in (size, self.size)
            )
            growths.append((side / reference) ** (1 if self.is_audio else 2))
        return forward_pass(self.stages, growths)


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
    sample: SampleWork | None = None  # None for a language model

    @classmethod
    def for_samples(
        cls, name: str, params: int, layers: int, hidden: int, adapter_width: int, note: str = "", **work: Any
    ) -> Self:
        """Return an image or audio model. `work` holds the fields of its `SampleWork`."""
        return cls.build(
            name=name[:120],
            params_total=params,
            params_active=params,
            params_in_products=params,
            layers=layers,
            hidden=hidden,
            adapter_width=adapter_width,
            attention_width=0,
            vocab=1,
            has_vocabulary_head=False,
            note=note,
            sample=work,
        )

    @model_validator(mode="after")
    def _active_within_total(self) -> Self:
        if self.params_active > self.params_total:
            raise InputError("A model cannot have more active parameters than parameters.")
        return self
