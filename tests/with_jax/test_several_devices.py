"""Programs for several devices. JAX fixes their number as it starts, so these get a new process."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import jax
import numpy as np
import pytest
from jax.extend import backend, mlir
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxlib import xla_client

import xla_prost.jax
from xla_prost import hlo
from xla_prost.options import compile_options

X = np.arange(8, dtype=np.float32)


def use_four_devices():
    jax.config.update("jax_num_cpu_devices", 4)


@pytest.fixture(scope="module")
def on_four_devices():
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, initializer=use_four_devices) as pool:
        yield lambda function, *arguments: pool.submit(function, *arguments).result()


def lowered(devices, manual=False):
    mesh, rows = Mesh(jax.devices()[:devices], ("rows",)), PartitionSpec("rows")
    sharding = NamedSharding(mesh, rows)

    def total(x):
        return jax.lax.with_sharding_constraint(x * 2, sharding).sum()

    if manual:
        total = jax.shard_map(
            lambda x: jax.lax.psum((x * 2).sum(), "rows"),
            mesh=mesh,
            in_specs=rows,
            out_specs=PartitionSpec(),
        )
    return jax.jit(total, in_shardings=sharding).lower(X)


def compile_for(replicas, partitions):
    client = backend.get_backend()
    executable = client.compile_and_load(
        mlir.hlo_to_stablehlo(bytes(xla_prost.jax.module(lowered(partitions)))),
        xla_client.DeviceList(tuple(client.devices()[: replicas * partitions])),
        xla_client.CompileOptions.ParseFromString(bytes(compile_options(replicas, partitions))),
    )
    return len(executable.local_devices()), executable.hlo_modules()[0].to_string()


def run_on_one(devices, manual, optimised):
    stage = lowered(devices, manual)
    module = xla_prost.jax.module(stage.compile() if optimised else stage)
    assert hlo.check(module) == []
    return xla_prost.jax.run(module, X)


@pytest.mark.parametrize(("replicas", "partitions"), [(4, 1), (1, 4), (2, 2)])
def test_xla_compiles_for_replicas_and_partitions(on_four_devices, replicas, partitions):
    devices, text = on_four_devices(compile_for, replicas, partitions)
    assert devices == 4
    assert f"entry_computation_layout={{(f32[{8 // partitions}]{{0}})" in text


@pytest.mark.parametrize(
    ("devices", "manual", "optimised"),
    [(4, False, False), (1, False, True), (1, True, False), (1, True, True)],
)
def test_what_one_device_can_compute_runs(on_four_devices, devices, manual, optimised):
    assert on_four_devices(run_on_one, devices, manual, optimised) == 56


@pytest.mark.parametrize(("manual", "optimised"), [(False, True), (True, False), (True, True)])
def test_one_devices_part_of_a_program_is_refused(on_four_devices, manual, optimised):
    with pytest.raises(ValueError, match="one device"):
        on_four_devices(run_on_one, 4, manual, optimised)
