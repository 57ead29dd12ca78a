"""Compiles a sharded transformer training step with JAX and saves the optimised module.

Run as `python -m bench.transformer OUTPUT LAYERS`, so that JAX stays out of every timed process.
"""

import sys
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import AxisType, NamedSharding, PartitionSpec

BATCH, LENGTH, WIDTH, HEADS, VOCABULARY = 8, 32, 128, 8, 512

Layer = dict[str, jax.Array]
Weights = tuple[jax.Array, list[Layer]]


def normalise(x: jax.Array, scale: jax.Array) -> jax.Array:
    centred = x - x.mean(-1, keepdims=True)
    return centred * jax.lax.rsqrt(jnp.square(centred).mean(-1, keepdims=True) + 1e-6) * scale


def attend(x: jax.Array, layer: Layer) -> jax.Array:
    query, key, value = (
        (x @ layer[name]).reshape(BATCH, LENGTH, HEADS, -1) for name in ("query", "key", "value")
    )
    scores = jnp.einsum("bqhd,bkhd->bhqk", query, key) * (WIDTH // HEADS) ** -0.5
    attention = jax.nn.softmax(jnp.where(jnp.tri(LENGTH, dtype=bool), scores, -1e9))
    return jnp.einsum("bhqk,bkhd->bqhd", attention, value).reshape(x.shape) @ layer["output"]


def loss(weights: Weights, tokens: jax.Array) -> jax.Array:
    embedding, layers = weights
    x = embedding[tokens]
    for layer in layers:
        x += attend(normalise(x, layer["attention_scale"]), layer)
        x += jax.nn.gelu(normalise(x, layer["feed_forward_scale"]) @ layer["up"]) @ layer["down"]
    log_odds = jax.nn.log_softmax(x @ embedding.T)
    return -jnp.take_along_axis(log_odds[:, :-1], tokens[:, 1:, None], axis=-1).mean()


def train_step(weights: Weights, mean: Weights, variance: Weights, tokens: jax.Array) -> Any:
    value, gradient = jax.value_and_grad(loss)(weights, tokens)
    mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
    variance = jax.tree.map(lambda v, g: 0.99 * v + 0.01 * g * g, variance, gradient)
    weights = jax.tree.map(
        lambda w, m, v: w - 1e-3 * m / (jnp.sqrt(v) + 1e-8), weights, mean, variance
    )
    return value, weights, mean, variance


def optimised_module(layers: int) -> bytes:
    mesh = jax.make_mesh((2, 4), ("data", "model"), axis_types=(AxisType.Auto, AxisType.Auto))

    def array(shape: tuple[int, ...], *axes: str | None, dtype: Any = jnp.float32) -> Any:
        sharding = NamedSharding(mesh, PartitionSpec(*axes))  # type: ignore[no-untyped-call]
        return jax.ShapeDtypeStruct(shape, dtype, sharding=sharding)  # type: ignore[no-untyped-call]

    layer = {
        "attention_scale": array((WIDTH,)),
        "query": array((WIDTH, WIDTH), "data", "model"),
        "key": array((WIDTH, WIDTH), "data", "model"),
        "value": array((WIDTH, WIDTH), "data", "model"),
        "output": array((WIDTH, WIDTH), "model", "data"),
        "feed_forward_scale": array((WIDTH,)),
        "up": array((WIDTH, 4 * WIDTH), "data", "model"),
        "down": array((4 * WIDTH, WIDTH), "model", "data"),
    }
    weights = (array((VOCABULARY, WIDTH), "model"), [layer] * layers)
    tokens = array((BATCH, LENGTH), "data", dtype=jnp.int32)
    compiled = jax.jit(train_step).lower(weights, weights, weights, tokens).compile()
    executable: Any = compiled.runtime_executable()
    return bytes(executable.hlo_modules()[0].as_serialized_hlo_module_proto())


if __name__ == "__main__":
    jax.config.update("jax_platforms", "cpu")  # type: ignore[no-untyped-call]
    jax.config.update("jax_num_cpu_devices", 8)  # type: ignore[no-untyped-call]
    Path(sys.argv[1]).write_bytes(optimised_module(int(sys.argv[2])))
