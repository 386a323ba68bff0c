"""A vector type for Numba, sized for the processor at hand.

One `Vector` spans several registers, as many as leave room for four running sums. LLVM splits it,
so kernels are written once for AVX-512, AVX2 and Arm. Arithmetic and comparisons work between two
vectors, or a vector and a number. Loads and stores take a flat position in a contiguous array.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from sortal.compute.runtime.processor import HOST

REGISTER_BYTES = HOST.register_bytes
VECTOR_BYTES = 256 if REGISTER_BYTES == 64 else 64
REGISTER_WORDS = REGISTER_BYTES // 4
LANES = VECTOR_BYTES // 4  # of 32 bits
DOUBLES = LANES // 2
_INT32 = ir.IntType(32)
_WORDS = ir.VectorType(_INT32, LANES)
_MANTISSA_BITS, _BIAS = 23, 127  # of a float32


class Vector(types.Type):
    def __init__(self, dtype: Any, count: int | None = None) -> None:
        self.dtype = dtype
        self.count = count or VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(name=f"Vector({dtype} x {self.count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def operation(typer: Callable[..., Any]) -> Any:
    """Declare an intrinsic. `typer` takes the argument types, and returns the result's type and
    a function from an `_Emitter` and the LLVM arguments to the LLVM result."""

    def declare(*kinds: Any) -> Any:
        result, emit = typer(*kinds)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = emit(_Emitter(context, builder), *values)
            return context.get_dummy_value() if result is types.void else value

        return result(*kinds), generate

    # Numba reads the number of arguments off the signature.
    by_count = {
        1: lambda _, a: declare(a),
        2: lambda _, a, b: declare(a, b),
        3: lambda _, a, b, c: declare(a, b, c),
        4: lambda _, a, b, c, d: declare(a, b, c, d),
        5: lambda _, a, b, c, d, e: declare(a, b, c, d, e),
    }
    return intrinsic(by_count[typer.__code__.co_argcount])


class _Emitter:
    """The few LLVM idioms that the operations share."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.ir = context, builder

    def shuffle(self, first: Any, second: Any, lanes: Any) -> Any:
        lanes = list(lanes)
        return self.ir.shuffle_vector(first, second, ir.VectorType(_INT32, len(lanes))(lanes))

    def broadcast(self, value: Any, kind: Any, vector: Vector) -> Any:
        """Return a vector as it is, and a number copied into every lane."""
        if isinstance(kind, Vector):
            return value
        number = self.context.cast(self.ir, value, kind, vector.dtype)
        empty = self.context.get_value_type(vector)(ir.Undefined)
        return self.shuffle(
            self.ir.insert_element(empty, number, _INT32(0)), empty, [0] * vector.count
        )

    def address(self, array: Any, kind: Any, position: Any, of: Any) -> Any:
        data = self.context.make_array(kind)(self.context, self.ir, array).data
        return self.ir.bitcast(self.ir.gep(data, [position]), of.as_pointer())

    def call(self, name: str, result: Any, *values: Any) -> Any:
        signature = ir.FunctionType(result, [value.type for value in values])
        return self.ir.call(cgutils.get_or_insert_function(self.ir.module, signature, name), values)

    def lanewise(self, name: str, vector: Vector, *values: Any) -> Any:
        full_name = f"llvm.{name}.v{vector.count}f{vector.dtype.bitwidth}"
        return self.call(full_name, values[0].type, *values)


def _vector_among(*kinds: Any) -> Vector:
    return next(kind for kind in kinds if isinstance(kind, Vector))


@operation
def lanes(array: Any) -> Any:
    """Return how many of the array's numbers fill a vector."""
    return types.intp, lambda emit, _: ir.IntType(64)(Vector(array.dtype).count)


@operation
def splat(array: Any, number: Any) -> Any:
    """Return a vector of the array's type with `number` in every lane."""
    vector = Vector(array.dtype)
    return vector, lambda emit, _, value: emit.broadcast(value, number, vector)


@operation
def load(array: Any, position: Any) -> Any:
    vector = Vector(array.dtype)

    def generate(emit: _Emitter, source: Any, at: Any) -> Any:
        address = emit.address(source, array, at, emit.context.get_value_type(vector))
        return emit.ir.load(address, align=1)

    return vector, generate


@operation
def store(array: Any, position: Any, vector: Any) -> Any:
    def generate(emit: _Emitter, target: Any, at: Any, value: Any) -> None:
        emit.ir.store(value, emit.address(target, array, at, value.type), align=1)

    return types.void, generate


@operation
def prefetch(array: Any, position: Any) -> Any:
    def generate(emit: _Emitter, source: Any, at: Any) -> None:
        address = emit.address(source, array, at, ir.IntType(8))
        emit.call("llvm.prefetch.p0", ir.VoidType(), address, _INT32(0), _INT32(2), _INT32(1))

    return types.void, generate


@operation
def where(mask: Any, chosen: Any, other: Any) -> Any:
    vector = _vector_among(chosen, other)
    return vector, lambda emit, test, a, b: emit.ir.select(
        test, emit.broadcast(a, chosen, vector), emit.broadcast(b, other, vector)
    )


@operation
def multiply_add(first: Any, second: Any, third: Any) -> Any:
    kinds = first, second, third
    vector = _vector_among(*kinds)
    return vector, lambda emit, *values: emit.lanewise(
        "fmuladd",
        vector,
        *(emit.broadcast(*pair, vector) for pair in zip(values, kinds, strict=True)),
    )


@operation
def root(vector: Any) -> Any:
    return vector, lambda emit, value: emit.lanewise("sqrt", vector, value)


@operation
def magnitude(vector: Any) -> Any:
    return vector, lambda emit, value: emit.lanewise("fabs", vector, value)


@operation
def rounded(vector: Any) -> Any:
    return vector, lambda emit, value: emit.lanewise("rint", vector, value)


@operation
def exponent(vector: Any) -> Any:
    """Return the base-2 logarithm, rounded down, of positive float32 lanes."""

    def generate(emit: _Emitter, value: Any) -> Any:
        biased = emit.ir.lshr(emit.ir.bitcast(value, _WORDS), _WORDS(_MANTISSA_BITS))
        return emit.ir.sitofp(emit.ir.sub(biased, _WORDS(_BIAS)), value.type)

    return vector, generate


@operation
def power_of_two(vector: Any) -> Any:
    """Raise 2 to whole numbers within 126 of 0, in float32 lanes."""

    def generate(emit: _Emitter, value: Any) -> Any:
        biased = emit.ir.add(emit.ir.fptosi(value, _WORDS), _WORDS(_BIAS))
        return emit.ir.bitcast(emit.ir.shl(biased, _WORDS(_MANTISSA_BITS)), value.type)

    return vector, generate


@operation
def to_float(vector: Any) -> Any:
    result = Vector(types.float32)
    return result, lambda emit, value: emit.ir.sitofp(value, emit.context.get_value_type(result))


@operation
def total(vector: Any) -> Any:
    """Add up the lanes of a vector of floats, pairwise."""

    def generate(emit: _Emitter, value: Any) -> Any:
        while half := value.type.count // 2:
            low, high = (emit.shuffle(value, value, range(at, at + half)) for at in (0, half))
            value = emit.ir.fadd(low, high)
        return emit.ir.extract_element(value, _INT32(0))

    return vector.dtype, generate


@operation
def bits(mask: Any) -> Any:
    """Return a comparison's result as an integer, lane 0 in its lowest bit."""
    return types.int64, lambda emit, value: emit.ir.zext(
        emit.ir.bitcast(value, ir.IntType(mask.count)), ir.IntType(64)
    )


@operation
def lowest_bit(number: Any) -> Any:
    return types.int64, lambda emit, value: emit.ir.cttz(value, ir.IntType(1)(1))


@operation
def count_bits(number: Any) -> Any:
    return types.int64, lambda emit, value: emit.ir.ctpop(value)


@operation
def replace_if(cells: Any, position: Any, expected: Any, new: Any) -> Any:
    """In one indivisible step, put `new` in an int32 cell if it holds `expected`; say if it did."""

    def generate(emit: _Emitter, array: Any, at: Any, old: Any, value: Any) -> Any:
        pairs = (old, expected), (value, new)
        values = (emit.context.cast(emit.ir, *pair, types.int32) for pair in pairs)
        outcome = emit.ir.cmpxchg(emit.address(array, cells, at, _INT32), *values, "seq_cst")
        return emit.ir.extract_value(outcome, 1)

    return types.boolean, generate


@operation
def add_pair_products(sums: Any, first: Any, second: Any) -> Any:
    """Read each 32-bit lane as two int16, and add their two products to the lane of `sums`.

    LLVM knows this pattern as one instruction (vpdpwssd) or two (pmaddwd, smlal).
    """

    def generate(emit: _Emitter, running: Any, a: Any, b: Any) -> Any:
        halves, wide = (ir.VectorType(ir.IntType(width), 2 * LANES) for width in (16, 32))
        factors = (emit.broadcast(a, first, sums), emit.broadcast(b, second, sums))
        products = emit.ir.mul(*(emit.ir.sext(emit.ir.bitcast(f, halves), wide) for f in factors))
        even, odd = (emit.shuffle(products, products, range(at, 2 * LANES, 2)) for at in (0, 1))
        return emit.ir.add(running, emit.ir.add(even, odd))

    return sums, generate


@operation
def transpose_square(words: Any, starts: Any, offset: Any, tile: Any, position: Any) -> Any:
    """Copy a register of int32 from each `starts[i] + offset` into column `i` of `tile`.

    `starts` gives REGISTER_WORDS positions; the square lands at `position` in rows of LANES.
    """
    size = REGISTER_WORDS
    register, index = ir.VectorType(_INT32, size), ir.IntType(64)

    def generate(
        emit: _Emitter, source: Any, places: Any, shift: Any, target: Any, at: Any
    ) -> None:
        def row(number: int) -> Any:
            start = emit.ir.load(emit.address(places, starts, index(number), index))
            address = emit.address(source, words, emit.ir.add(start, shift), register)
            return emit.ir.load(address, align=1)

        rows = [row(number) for number in range(size)]
        interleaved = [lane // 2 + lane % 2 * size for lane in range(2 * size)]
        for _ in range(size.bit_length() - 1):  # log2(size) perfect shuffles make a transpose
            rows = [
                emit.shuffle(rows[number], rows[number + size // 2], half)
                for number in range(size // 2)
                for half in (interleaved[:size], interleaved[size:])
            ]
        for number, value in enumerate(rows):
            place = emit.ir.add(at, index(number * LANES))
            emit.ir.store(value, emit.address(target, tile, place, register), align=1)

    return types.void, generate


def _define(function: Any, build: Callable[[Any, Any, Any], Any], compares: bool = False) -> None:
    """Teach Numba a function of two float vectors, either of which may be a number."""

    @type_callable(function)
    def result_type(_: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            if not isinstance(left, Vector) and not isinstance(right, Vector):
                return None
            vector = _vector_among(left, right)
            return Vector(types.boolean, vector.count) if compares else vector

        return typer

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Number)
    @lower_builtin(function, Vector, types.Boolean)
    @lower_builtin(function, types.Number, Vector)
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emit, vector = _Emitter(context, builder), _vector_among(*signature.args)
        pairs = zip(values, signature.args, strict=True)
        return build(builder, *(emit.broadcast(value, kind, vector) for value, kind in pairs))


def lesser(first: Any, second: Any) -> Any:
    """Return the smaller of each pair of lanes. Only kernels can call this."""


def greater(first: Any, second: Any) -> Any:
    """Return the larger of each pair of lanes. Only kernels can call this."""


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.lt, lambda builder, a, b: builder.fcmp_ordered("<", a, b), compares=True)
_define(operator.le, lambda builder, a, b: builder.fcmp_ordered("<=", a, b), compares=True)
_define(operator.gt, lambda builder, a, b: builder.fcmp_ordered(">", a, b), compares=True)
_define(operator.ge, lambda builder, a, b: builder.fcmp_ordered(">=", a, b), compares=True)
_define(lesser, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define(greater, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
