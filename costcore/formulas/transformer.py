"""Parameter counts of a transformer, from a few building blocks. Families differ only in a Layout."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple


@dataclass(frozen=True)
class Layout:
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
    """Parameters stored, used for each token, and used in a matrix product for each token."""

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


class Counts(NamedTuple):
    params: Block
    attention_width: int
    layers: int


def table(size: int) -> Block:
    """Norms, biases and look-ups: parameters that take part in no matrix product."""
    return Block(size, size, 0)


def linear(inputs: int, outputs: int, bias: bool = False, adapted: bool = True) -> Block:
    weights = inputs * outputs
    adapter = inputs + outputs if adapted and weights else 0
    return Block(weights, weights, weights, adapter_width=adapter) + table(outputs if bias else 0)


def mlp(m: Layout, inner: int) -> Block:
    inward = 2 if m.gated else 1
    return inward * linear(m.hidden, inner, m.mlp_bias) + linear(inner, m.hidden, m.mlp_bias)


def routed_mlp(m: Layout, inner: int) -> Block:
    expert = mlp(replace(m, hidden=m.expert_hidden or m.hidden), inner)
    chosen = m.experts_per_token * expert
    routed = Block(m.experts * expert.total, chosen.active, chosen.in_products)
    shared = mlp(m, m.shared_inner or m.shared_experts * inner) if m.shared_experts else Block()
    if m.shared_expert_gate:
        shared += linear(m.hidden, 1, adapted=False)
    return routed + shared + linear(m.hidden, m.experts, m.mlp_bias, adapted=False)


def grouped_attention(m: Layout) -> tuple[Block, int]:
    """Multi-head, grouped-query or multi-query attention, and its heads × head size."""
    head_dim = m.head_dim or m.hidden // m.heads
    queries, keys = m.heads * head_dim, (m.kv_heads or m.heads) * head_dim
    block = linear(m.hidden, queries, m.qkv_bias) + m.kv_projections * linear(m.hidden, keys, m.qkv_bias)
    block += linear(queries, m.hidden, m.out_bias) + Block(cache_width=2 * keys if m.kv_projections else 0)
    if m.head_norms:
        block += table(2 * head_dim if m.kv_projections else head_dim)
    if m.projection_norms:
        block += table(queries + keys)
    if m.attention_sinks:
        block += table(m.heads)
    return block, queries


def latent_attention(m: Layout) -> tuple[Block, int]:
    """DeepSeek's low-rank attention. Its key and value sizes differ, so the width is their mean."""
    queries, values = m.heads * (m.nope_dim + m.rope_dim), m.heads * m.value_dim
    squeeze = linear(m.hidden, m.q_rank, m.qkv_bias) + linear(m.hidden, m.kv_rank + m.rope_dim, m.qkv_bias)
    expand = linear(m.q_rank or m.hidden, queries) + linear(m.kv_rank, m.heads * m.nope_dim + values)
    output = linear(values, m.hidden, m.out_bias) + Block(cache_width=m.kv_rank + m.rope_dim)
    return squeeze + table(m.q_rank + m.kv_rank) + expand + output, (queries + values) // 2


def embeddings_and_head(m: Layout) -> Block:
    width = m.embedding_dim or m.hidden
    positions = m.max_seq_len + m.position_offset if m.learned_positions else 0
    block = table(m.vocab * width + (positions + m.token_types) * m.hidden)
    if m.vocabulary_head:
        # A tied head stores nothing new, but is still a matrix product.
        block += Block(in_products=width * m.vocab) if m.tied else linear(width, m.vocab, adapted=False)
    if width != m.hidden:
        block += 2 * linear(width, m.hidden, adapted=False)
    if m.masked_lm_head and m.vocabulary_head:
        output_biases = m.vocab if m.tied else 2 * m.vocab
        block += linear(m.hidden, m.hidden, bias=True, adapted=False) + table(2 * m.hidden + output_biases)
    return block


def stack(m: Layout, indices: Sequence[int]) -> Block:
    """The layers with these numbers."""
    attention, width = latent_attention(m) if m.kv_rank else grouped_attention(m)
    attention += Block(window_width=width) if m.window else Block(attention_width=width)
    inner = m.inner or round(m.expansion * m.hidden)
    routed = set(indices if m.experts else ()) - set(m.dense_layer_ids)
    sparse = sum(index >= m.leading_dense_layers and (index + 1) % m.sparse_step == 0 for index in routed)
    mlps = (len(indices) - sparse) * mlp(m, inner) + sparse * routed_mlp(m, m.expert_inner or inner)
    norms = table(m.layer_norms * m.norm_vectors * m.hidden)
    return len(indices) * (m.attentions * attention + norms) + m.mlps * mlps


def decoder_depth(m: Layout) -> int:
    return (m.decoder_layers or m.layers) if m.cross_attention else 0


def around_layers(m: Layout) -> Block:
    """Embeddings, outer norms and head, and the decoder of an encoder-decoder."""
    decoder = stack(replace(m, attentions=2, layer_norms=m.layer_norms + 1), range(decoder_depth(m)))
    relative_positions = (2 if m.cross_attention else 1) * m.relative_buckets * m.heads
    return (
        embeddings_and_head(m)
        + decoder
        + table(m.outer_norms * m.norm_vectors * m.hidden + relative_positions)
    )


def count(m: Layout) -> Counts:
    """A model whose layers are all alike."""
    params = around_layers(m) + stack(m, range(m.layers))
    return Counts(params, params.attention_width, m.layers + decoder_depth(m))
