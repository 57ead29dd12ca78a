"""The data that the jobs work on. Each input is made once, on first use, and never timed."""

import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from math import isnan
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

import xla_prost
from bench import ROOT
from bench.generated_code import DESCRIPTORS

TRANSFORMER_LAYERS = 24


def transformer_file(cache: Path) -> Path:
    path = cache / f"transformer-{TRANSFORMER_LAYERS}-layers-jaxlib-{version('jaxlib')}.pb"
    if not path.exists():
        print(f"Compiling a transformer with JAX, once, into {path}", file=sys.stderr)
        cache.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        command = [sys.executable, "-m", "bench.transformer", str(partial), str(TRANSFORMER_LAYERS)]
        subprocess.run(command, cwd=ROOT, check=True)
        partial.replace(path)
    return path


@dataclass
class Inputs:
    module: bytes
    generated: Path
    built_instructions: int = 10_000
    literal_floats: int = 4_000_000
    huge_literal_floats: int = 25_000_000

    @cached_property
    def _pool(self) -> Any:
        pool = descriptor_pool.DescriptorPool()
        descriptors = (self.generated / DESCRIPTORS).read_bytes()
        for file in descriptor_pb2.FileDescriptorSet.FromString(descriptors).file:
            pool.Add(file)
        return pool

    def google_class(self, name: str) -> Any:
        return message_factory.GetMessageClass(self._pool.FindMessageTypeByName(f"xla.{name}"))

    def encode(self, type_name: str, /, **fields: object) -> bytes:
        return bytes(self.google_class(type_name)(**fields).SerializeToString())

    def _parse(self, module: bytes) -> Any:
        return self.google_class("HloModuleProto").FromString(module)

    @cached_property
    def instruction_count(self) -> int:
        return sum(len(c.instructions) for c in self._parse(self.module).computations)

    @cached_property
    def tenfold_module(self) -> bytes:
        """The module with its computations repeated 10 times."""
        module = self._parse(self.module)
        module.computations.extend(self._parse(self.module).computations[:] * 9)
        return bytes(module.SerializeToString())

    @cached_property
    def module_without_nans(self) -> bytes:
        """For `==`: protobuf-py holds that a NaN differs from itself, and stops at the first."""
        module = self._parse(self.module)
        for computation in module.computations:
            for instruction in computation.instructions:
                _zero_nans(instruction.literal)
        return bytes(module.SerializeToString())

    @cached_property
    def module_with_other_ending(self) -> bytes:
        """`module_without_nans`, but for one bit of the last instruction's id."""
        module = self._parse(self.module_without_nans)
        module.computations[-1].instructions[-1].id ^= 1
        return bytes(module.SerializeToString())

    @cached_property
    def json(self) -> str:
        return xla_prost.HloModuleProto.decode(self.module).to_json()

    @cached_property
    def text(self) -> str:
        return xla_prost.HloModuleProto.decode(self.module).to_text()

    @cached_property
    def instruction(self) -> bytes:
        return self.encode(
            "HloInstructionProto",
            name="multiply_add_fusion.12",
            opcode="fusion",
            shape={"element_type": "F32", "dimensions": [64, 128]},
            metadata={"op_name": "jit(step)/add", "stack_frame_id": 4},
            fusion_kind="kLoop",
            id=0x800000007,
            operand_ids=[0x800000005, 0x800000006],
            called_computation_ids=[7],
        )

    def array(self, floats: int) -> Any:
        return np.random.default_rng(0).random(floats, dtype=np.float32)

    def literal(self, floats: int) -> bytes:
        shape = {"element_type": "F32", "dimensions": [floats], "layout": {"minor_to_major": [0]}}
        # A packed field has the wire form of bytes, which spares a Python float per element.
        # u8s is field 3; its first byte is swapped for the tag of f32s, field 8.
        values = self.encode("LiteralProto", u8s=self.array(floats).astype("<f4").tobytes())
        return self.encode("LiteralProto", shape=shape) + bytes([8 << 3 | 2]) + values[1:]


def _zero_nans(literal: Any) -> None:
    for values in (literal.f32s, literal.f64s, literal.c64s, literal.c128s):
        if any(map(isnan, values)):
            values[:] = [0.0 if isnan(value) else value for value in values]
    for element in literal.tuple_literals:
        _zero_nans(element)
