"""Parameter counts of a transformer, from a few building blocks. Families differ only in their config."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class TransformerConfig:
    """The sizes and options of a transformer, in terms that all model families share."""

    hidden: int
    layers: int
    heads: int
    vocab: int
    kv_heads: int = 0  # 0: one per head
    head_dim: int = 0  # 0: hidden / heads
    inner: int = 0  # 0: expansion × hidden
    expansion: float = 4.0
    gated: bool = True
    tied: bool = False
    max_seq_len: int = 0
    # Biases and norms
    qkv_bias: bool = False
    out_bias: bool = False
    mlp_bias: bool = False
    norm_vectors: int = 1  # 1 for RMSNorm, 2 for LayerNorm with a bias
    layer_norms: int = 2
    outer_norms: int = 1
    head_norms: bool = False  # queries and keys, per head
    projection_norms: bool = False  # queries and keys, over all heads
    attention_sinks: bool = False
    # Embeddings and head
    learned_positions: bool = False
    position_offset: int = 0
    token_types: int = 0
    embedding_dim: int = 0  # 0: hidden
    masked_lm_head: bool = False
    # Latent attention, used when kv_rank is set
    q_rank: int = 0
    kv_rank: int = 0
    nope_dim: int = 0
    rope_dim: int = 0
    value_dim: int = 0
    # Experts
    experts: int = 0
    experts_per_token: int = 0
    expert_inner: int = 0  # 0: inner
    shared_experts: int = 0
    shared_inner: int = 0
    leading_dense_layers: int = 0
    sparse_step: int = 1
    dense_layer_ids: tuple[int, ...] = ()
    # Encoder-decoder
    cross_attention: bool = False
    decoder_layers: int = 0  # 0: as many as the encoder has
    relative_buckets: int = 0
    shared_expert_gate: bool = False  # one more output, which weighs the shared expert
    expert_hidden: int = 0  # what routed experts read and write; 0: hidden
    vocabulary_head: bool = True
    # What may differ from layer to layer
    attentions: int = 1  # 2 with cross-attention; 0 where something else mixes the tokens
    mlps: int = 1
    kv_projections: int = 2  # 1 where keys serve as values; 0 where an earlier layer's are reused
    window: int = 0  # 0: the whole sequence


@dataclass(frozen=True)
class Block:
    """Parameter counts of part of a model: all, those used for one token, and those in its matrix products."""

    total: int = 0
    active: int = 0
    in_products: int = 0
    # As in Architecture.
    attention_width: int = field(default=0, compare=False)
    window_width: int = field(default=0, compare=False)
    adapter_width: int = field(default=0, compare=False)
    cache_width: int = field(default=0, compare=False)

    def __add__(self, other: "Block") -> "Block":
        return Block(**{name: size + getattr(other, name) for name, size in vars(self).items()})

    def __rmul__(self, copies: int) -> "Block":
        return Block(**{name: copies * size for name, size in vars(self).items()})


def vectors(size: int) -> Block:
    """Count parameters that are in no matrix product, such as norms, biases and embedding tables."""
    return Block(size, size, 0)


def linear(inputs: int, outputs: int, bias: bool = False, adapted: bool = True) -> Block:
    """Count a linear layer. `adapted` says whether LoRA adds an adapter to it."""
    weights = inputs * outputs
    adapter = inputs + outputs if adapted and weights else 0
    return Block(weights, weights, weights, adapter_width=adapter) + vectors(outputs if bias else 0)


def mlp(config: TransformerConfig, inner: int) -> Block:
    """Count a dense MLP with this intermediate size."""
    inward = 2 if config.gated else 1
    return inward * linear(config.hidden, inner, config.mlp_bias) + linear(
        inner, config.hidden, config.mlp_bias
    )


def routed_mlp(config: TransformerConfig, inner: int) -> Block:
    """Count a mixture-of-experts MLP: routed experts, shared experts and the router."""
    expert = mlp(replace(config, hidden=config.expert_hidden or config.hidden), inner)
    chosen = config.experts_per_token * expert
    routed = Block(config.experts * expert.total, chosen.active, chosen.in_products)
    shared = (
        mlp(config, config.shared_inner or config.shared_experts * inner)
        if config.shared_experts
        else Block()
    )
    if config.shared_expert_gate:
        shared += linear(config.hidden, 1, adapted=False)
    return routed + shared + linear(config.hidden, config.experts, config.mlp_bias, adapted=False)


def grouped_attention(config: TransformerConfig) -> tuple[Block, int]:
    """Count multi-head, grouped-query or multi-query attention, and return its heads × head size too."""
    head_dim = config.head_dim or config.hidden // config.heads
    queries, keys = config.heads * head_dim, (config.kv_heads or config.heads) * head_dim
    block = linear(config.hidden, queries, config.qkv_bias) + config.kv_projections * linear(
        config.hidden, keys, config.qkv_bias
    )
    block += linear(queries, config.hidden, config.out_bias) + Block(
        cache_width=2 * keys if config.kv_projections else 0
    )
    if config.head_norms:
        block += vectors(2 * head_dim if config.kv_projections else head_dim)
    if config.projection_norms:
        block += vectors(queries + keys)
    if config.attention_sinks:
        block += vectors(config.heads)
    return block, queries


def latent_attention(config: TransformerConfig) -> tuple[Block, int]:
    """Count DeepSeek's low-rank attention, and return its width too: the mean of the query and value widths."""
    queries, values = config.heads * (config.nope_dim + config.rope_dim), config.heads * config.value_dim
    squeeze = linear(config.hidden, config.q_rank, config.qkv_bias) + linear(
        config.hidden, config.kv_rank + config.rope_dim, config.qkv_bias
    )
    expand = linear(config.q_rank or config.hidden, queries) + linear(
        config.kv_rank, config.heads * config.nope_dim + values
    )
    output = linear(values, config.hidden, config.out_bias) + Block(
        cache_width=config.kv_rank + config.rope_dim
    )
    return squeeze + vectors(config.q_rank + config.kv_rank) + expand + output, (queries + values) // 2


def embeddings_and_head(config: TransformerConfig) -> Block:
    """Count the token and position embeddings and the output head."""
    width = config.embedding_dim or config.hidden
    positions = config.max_seq_len + config.position_offset if config.learned_positions else 0
    block = vectors(config.vocab * width + (positions + config.token_types) * config.hidden)
    if config.vocabulary_head:
        # A tied head stores nothing new, but is still a matrix product.
        block += (
            Block(in_products=width * config.vocab)
            if config.tied
            else linear(width, config.vocab, adapted=False)
        )
    if width != config.hidden:
        block += 2 * linear(width, config.hidden, adapted=False)
    if config.masked_lm_head and config.vocabulary_head:
        output_biases = config.vocab if config.tied else 2 * config.vocab
        block += linear(config.hidden, config.hidden, bias=True, adapted=False) + vectors(
            2 * config.hidden + output_biases
        )
    return block


def stack(config: TransformerConfig, indices: Sequence[int]) -> Block:
    """Count the layers with these indexes."""
    attention, width = latent_attention(config) if config.kv_rank else grouped_attention(config)
    attention += Block(window_width=width) if config.window else Block(attention_width=width)
    inner = config.inner or round(config.expansion * config.hidden)
    routed = set(indices if config.experts else ()) - set(config.dense_layer_ids)
    sparse = sum(
        index >= config.leading_dense_layers and (index + 1) % config.sparse_step == 0 for index in routed
    )
    mlps = (len(indices) - sparse) * mlp(config, inner) + sparse * routed_mlp(
        config, config.expert_inner or inner
    )
    norms = vectors(config.layer_norms * config.norm_vectors * config.hidden)
    return len(indices) * (config.attentions * attention + norms) + config.mlps * mlps


def decoder_depth(config: TransformerConfig) -> int:
    """Return the number of decoder layers in an encoder-decoder model, and 0 for any other."""
    if not config.cross_attention:
        return 0
    return config.decoder_layers or config.layers


def around_layers(config: TransformerConfig) -> Block:
    """Count what is outside the main stack: embeddings, outer norms, the head and any separate decoder."""
    decoder = stack(
        replace(config, attentions=2, layer_norms=config.layer_norms + 1), range(decoder_depth(config))
    )
    relative_positions = (2 if config.cross_attention else 1) * config.relative_buckets * config.heads
    return (
        embeddings_and_head(config)
        + decoder
        + vectors(config.outer_norms * config.norm_vectors * config.hidden + relative_positions)
    )
