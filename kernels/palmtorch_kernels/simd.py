"""A few vector instructions for Numba, which has no byte shuffle and no vector variables.

A vector is `LANES` integers or `FLOAT_LANES` floats, which LLVM splits into the registers that the
processor has. Positions count elements of the flat array, and are not checked. An intrinsic's
first parameter is Numba's own, and callers leave it out.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.datamodel.models import PrimitiveModel
from numba.extending import intrinsic, register_model

LANES = 64
FLOAT_LANES = 16
TABLE_BYTES = 16
LOOKS_UP_ZERO = 0x80

Lowering = tuple[Any, Callable[..., ir.Value]]


class Vector(types.Type):
    def __init__(self, element: Any) -> None:
        self.bits = element.bitwidth
        if element == types.float32:
            self.llvm_type = ir.VectorType(ir.FloatType(), FLOAT_LANES)
        else:
            self.llvm_type = ir.VectorType(ir.IntType(self.bits), LANES)
        super().__init__(f"Vector({self.llvm_type})")


@register_model(Vector)
class _VectorModel(PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm_type)


def _address(context: Any, builder: Any, kind: Any, arguments: Any, to: Any) -> Any:
    array, position, *_ = arguments
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [position]), to.as_pointer())


def _pick(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    """The given lanes of `first` followed by `second`."""
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(first, second, mask)


@intrinsic
def zeros_like(_: Any, array: Any) -> Lowering:
    vector = Vector(array.dtype)
    return vector(array), lambda *_: ir.Constant(vector.llvm_type, None)


@intrinsic
def load(_: Any, array: Any, position: Any) -> Lowering:
    vector = Vector(array.dtype)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> ir.Value:
        return builder.load(_address(context, builder, array, values, vector.llvm_type), align=1)

    return vector(array, types.intp), lower


@intrinsic
def store(_: Any, array: Any, position: Any, vector: Vector) -> Lowering:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = _address(context, builder, array, values, vector.llvm_type)
        builder.store(values[2], address, align=1)

    return types.void(array, types.intp, vector), lower


@intrinsic
def add(_: Any, total: Vector, addend: Vector) -> Lowering:
    """The sum, as wide as `total`."""

    def lower(_: Any, builder: Any, __: Any, values: Any) -> ir.Value:
        narrow = addend.bits < total.bits
        wide = builder.sext(values[1], total.llvm_type) if narrow else values[1]
        return builder.add(values[0], wide)

    return total(total, addend), lower


def _call(builder: Any, name: str, result: Any, values: Any) -> ir.Value:
    """One of LLVM's own functions, in its version for the first value's type of vector."""
    title = f"llvm.{name}.v{LANES}i{values[0].type.element.width}"
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, title), values)


@intrinsic
def add_clamped(_: Any, total: Vector, addend: Vector) -> Lowering:
    """The signed sum of equally wide vectors, which stops at the ends of their range."""

    def lower(_: Any, builder: Any, __: Any, values: Any) -> ir.Value:
        return _call(builder, "sadd.sat", total.llvm_type, values)

    return total(total, addend), lower


@intrinsic
def add_scaled(_: Any, total: Vector, values: Vector, scale: Any) -> Lowering:
    """`total + values * scale` for floats, fused where the processor can."""

    def lower(_: Any, builder: Any, __: Any, given: Any) -> ir.Value:
        first = builder.insert_element(given[1], given[2], ir.IntType(32)(0))
        scales = _pick(builder, first, first, [0] * FLOAT_LANES)
        product = builder.fmul(given[1], scales, flags=["contract"])
        return builder.fadd(given[0], product, flags=["contract"])

    return total(total, values, types.float32), lower


@intrinsic
def maximum(_: Any, first: Vector, second: Vector) -> Lowering:
    def lower(_: Any, builder: Any, __: Any, values: Any) -> ir.Value:
        return builder.select(builder.icmp_signed(">", *values), *values)

    return first(first, second), lower


@intrinsic
def absolute(_: Any, vector: Vector) -> Lowering:
    def lower(_: Any, builder: Any, __: Any, values: Any) -> ir.Value:
        negated = builder.sub(ir.Constant(vector.llvm_type, None), values[0])
        return builder.select(builder.icmp_signed(">", values[0], negated), values[0], negated)

    return vector(vector), lower


def _shift(name: str) -> Any:
    """Makes `shift(vector, bits)`, where `bits` must be a constant."""

    @intrinsic(prefer_literal=True)
    def shift(_: Any, vector: Vector, bits: Any) -> Lowering:
        by = ir.Constant(vector.llvm_type, [bits.literal_value] * LANES)
        return vector(vector, bits), lambda _, builder, __, x: getattr(builder, name)(x[0], by)

    return shift


def _reduction(name: str) -> Any:
    """Makes `reduce(vector)`, whose result is only as wide as one lane."""

    @intrinsic
    def reduce(_: Any, vector: Vector) -> Lowering:
        def lower(_: Any, builder: Any, __: Any, values: Any) -> ir.Value:
            return _call(builder, f"vector.reduce.{name}", vector.llvm_type.element, values)

        return types.Integer.from_bitwidth(vector.bits)(vector), lower

    return reduce


shift_left, shift_right = _shift("shl"), _shift("ashr")
highest, total = _reduction("smax"), _reduction("add")

# Bytes at a time, and LLVM's name, for each instruction set that can look bytes up in a table.
_SHUFFLES = {
    "+avx512bw": (64, "llvm.x86.avx512.pshuf.b.512"),
    "+avx2": (32, "llvm.x86.avx2.pshuf.b"),
    "+ssse3": (16, "llvm.x86.ssse3.pshuf.b.128"),
    "+neon": (16, "llvm.aarch64.neon.tbl1.v16i8"),
}


def _shuffle(builder: Any, table: Any, indexes: Any, width: int, name: str) -> ir.Value:
    register = ir.VectorType(ir.IntType(8), width)
    instruction = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(register, [register, register]), name
    )
    repeated = _pick(builder, table, table, [lane % TABLE_BYTES for lane in range(width)])
    parts = [
        builder.call(instruction, [repeated, _pick(builder, indexes, indexes, [*lanes])])
        for lanes in (range(start, start + width) for start in range(0, LANES, width))
    ]
    while len(parts) > 1:
        both = list(range(2 * parts[0].type.count))
        parts = [_pick(builder, parts[i], parts[i + 1], both) for i in range(0, len(parts), 2)]
    return parts[0]


def _look_up_each_lane(builder: Any, table: Any, indexes: Any) -> ir.Value:
    zeros = found = ir.Constant(indexes.type, None)
    for lane in map(ir.IntType(32), range(LANES)):
        index = builder.and_(builder.extract_element(indexes, lane), ir.IntType(8)(TABLE_BYTES - 1))
        found = builder.insert_element(found, builder.extract_element(table, index), lane)
    return builder.select(builder.icmp_signed("<", indexes, zeros), zeros, found)


@intrinsic
def look_up(_: Any, tables: Any, position: Any, indexes: Vector) -> Lowering:
    """Each lane's entry in the 16-byte table at `position`; 0 where the lane's top bit is set."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> ir.Value:
        table_type = ir.VectorType(ir.IntType(8), TABLE_BYTES)
        table = builder.load(_address(context, builder, tables, values, table_type), align=1)
        _triple, _processor, features = context.codegen().magic_tuple()
        for feature, instruction in _SHUFFLES.items():
            if feature in features.split(","):
                return _shuffle(builder, table, values[2], *instruction)
        return _look_up_each_lane(builder, table, values[2])

    return indexes(tables, types.intp, indexes), lower
