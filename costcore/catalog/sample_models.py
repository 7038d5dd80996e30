"""Counts ViT, CLIP and Whisper from a Hugging Face config. Keys and defaults are those of transformers 5.27."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from costcore.base.errors import InputError
from costcore.catalog.architecture import Architecture
from costcore.catalog.families import check_value
from costcore.formulas.samples import Stage

Config = Mapping[str, Any]

# Whisper's encoder has a position for every 20 ms. Assumption: speech has a token for every 0.3 s.
SECONDS_PER_POSITION, SECONDS_PER_TOKEN = 0.02, 0.3


class _Layers(NamedTuple):
    """A stack of transformer layers with biases, two LayerNorms and a plain MLP."""

    depth: int
    hidden: int
    inner: int

    @property
    def weights(self) -> int:
        """The weights in matrix products."""
        return self.depth * (4 * self.hidden**2 + 2 * self.hidden * self.inner)

    @property
    def params(self) -> int:
        """The weights, biases and norms."""
        return self.weights + self.depth * (9 * self.hidden + self.inner)

    @property
    def adapter_width(self) -> int:
        """The inputs and outputs of the linear layers."""
        return self.depth * (10 * self.hidden + 2 * self.inner)

    def stage(self, positions: int, stride: float = 0.0) -> Stage:
        """Return the forward pass over this many positions."""
        attention_flops = 4 * self.depth * self.hidden * positions**2
        activations = self.depth * (6 * self.hidden + self.inner) * positions
        return Stage(stride, 2 * self.weights * positions, attention_flops, activations)


def _product(inputs: int, outputs: int, positions: int = 1, stride: float = 0.0) -> Stage:
    return Stage(stride, 2 * inputs * outputs * positions, 0, outputs * positions)


def _size(config: Config, key: str, default: int) -> int:
    return int(check_value(key, config.get(key, default), "hidden", 0))


def _layers(config: Config, prefix: str, hidden: int) -> _Layers:
    return _Layers(
        _size(config, f"{prefix}num_hidden_layers", 12),
        _size(config, f"{prefix}hidden_size", hidden),
        _size(config, f"{prefix}intermediate_size", 4 * hidden),
    )


def _image_encoder(config: Config, prefix: str, patch: int) -> tuple[_Layers, int, dict[str, Any]]:
    """Return a ViT's layers, its parameters up to the final norm, and the fields of its `SampleWork`."""
    layers, patch = _layers(config, prefix, 768), _size(config, f"{prefix}patch_size", patch)
    resolution = _size(config, f"{prefix}image_size", 224)
    if patch > resolution:
        raise InputError("patch_size cannot exceed image_size.")
    patches, pixels = (resolution // patch) ** 2, _size(config, f"{prefix}num_channels", 3) * patch**2
    # Besides the patch embedding: the class token, a position for it and for each patch, and the final norm.
    params = layers.params + layers.hidden * (pixels + 1 + (patches + 1) + 2)
    stages = [_product(pixels, layers.hidden, patches, patch), layers.stage(patches, patch), layers.stage(1)]
    return layers, params, {"size": resolution, "stages": stages}


def _vit(config: Config, name: str, class_name: str) -> Architecture:
    layers, params, work = _image_encoder(config, "", patch=16)
    outputs = layers.hidden  # of the pooler
    if class_name.endswith("ForImageClassification"):
        outputs = _size(config, "num_labels", config.get("len(id2label)") or 2)
    params += layers.hidden + (layers.hidden + 1) * outputs
    if config.get("qkv_bias") is False:
        params -= 3 * layers.hidden * layers.depth
    work["stages"].append(_product(layers.hidden, outputs))
    return Architecture.for_samples(
        name, params, layers.depth, layers.hidden, layers.adapter_width, task="classifier", **work
    )


def _clip(config: Config, name: str, class_name: str) -> Architecture:
    if class_name not in ("", "CLIPModel"):
        raise InputError("Only CLIPModel, with both of its towers, is counted.")
    vision, params, work = _image_encoder(config, "vision_config.", patch=32)
    text, projection = _layers(config, "text_config.", 512), _size(config, "projection_dim", 512)
    tokens = _size(config, "text_config.max_position_embeddings", 77)
    params += text.params + text.hidden * (_size(config, "text_config.vocab_size", 49_408) + tokens + 2)
    # The norm before the image layers, both projections and the temperature.
    params += 2 * vision.hidden + (vision.hidden + text.hidden) * projection + 1
    work["stages"] += [text.stage(tokens), _product(vision.hidden + text.hidden, projection)]
    return Architecture.for_samples(
        name,
        params,
        layers=vision.depth + text.depth,
        hidden=vision.hidden,
        adapter_width=vision.adapter_width + text.adapter_width,
        note=f"Both towers are trained, and each caption is padded to {tokens} tokens.",
        task="contrastive",
        **work,
    )


def _whisper(config: Config, name: str, class_name: str) -> Architecture:
    if class_name not in ("", "WhisperModel", "WhisperForConditionalGeneration"):
        raise InputError("Only a Whisper with both an encoder and a decoder is counted.")
    hidden, vocab = _size(config, "d_model", 384), _size(config, "vocab_size", 51_865)
    mel_bins, frames = _size(config, "num_mel_bins", 80), _size(config, "max_source_positions", 1500)
    encoder, decoder = (
        _Layers(_size(config, f"{part}_layers", 4), hidden, _size(config, f"{part}_ffn_dim", 1536))
        for part in ("encoder", "decoder")
    )
    window = frames * SECONDS_PER_POSITION
    tokens = round(window / SECONDS_PER_TOKEN)
    embeddings = frames + _size(config, "max_target_positions", 448) + vocab
    convolutions = 3 * mel_bins + 3 * hidden + 2
    cross_attention = decoder.depth * (4 * hidden + 5)
    # Both stacks end in a norm, and self-attention's keys have no bias.
    others = 4 - encoder.depth - decoder.depth
    params = encoder.params + decoder.params + hidden * (embeddings + convolutions + cross_attention + others)

    width = decoder.depth * hidden
    stages = [
        _product(3 * mel_bins, hidden, 2 * frames),
        _product(3 * hidden, hidden, frames),
        encoder.stage(frames),
        _product(hidden, 2 * width, frames),  # cross-attention's keys and values
        decoder.stage(tokens, SECONDS_PER_TOKEN),
        # Cross-attention's queries and outputs, and the head.
        _product(hidden, 2 * width + vocab, tokens, SECONDS_PER_TOKEN),
        _product(2 * frames, width, tokens, SECONDS_PER_TOKEN),  # cross-attention's two products
    ]
    adapter_width = encoder.adapter_width + decoder.adapter_width + 8 * width
    work: dict[str, Any] = {"task": "speech", "size": window, "rounds_up": True, "stages": stages}
    return Architecture.for_samples(
        name, params, encoder.depth + decoder.depth, hidden, adapter_width, **work
    )


# By `model_type`. Each takes a config with dotted keys, the model's name and its class.
COUNTERS: dict[str, Callable[[Config, str, str], Architecture]] = {
    "vit": _vit,
    "clip": _clip,
    "whisper": _whisper,
}
