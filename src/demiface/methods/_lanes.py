"""The vector instructions of the patch kernels, as portable LLVM IR.

A vector holds one value for each of LANES gallery photos. A tile is ROWS such vectors, for consecutive probe
patches against one gallery patch; it stays in registers from its first product to its last sum.
Indices count 32-bit words from the start of a contiguous array, and nothing here checks them.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import models, register_model

LANES = 16
# As many sums as fit in the registers. Numba keys its cache by these same CPU features.
ROWS = 10 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 5

_WORD = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_WORDS = ir.VectorType(_WORD, LANES)
_HALF_WORDS = ir.VectorType(ir.IntType(16), 2 * LANES)
_PRODUCTS = ir.VectorType(_WORD, 2 * LANES)
_NEVER_NAN = ("nnan", "nsz")

Lowered = tuple[Any, Callable[..., Any]]
# Numba's stubs count the typing context among a caller's arguments.
intrinsic: Callable[..., Any] = extending.intrinsic


class _TileType(types.Type):
    def __init__(self) -> None:
        super().__init__("demiface.Tile")


_TILE = _TileType()


@register_model(_TileType)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, tile: _TileType) -> None:
        super().__init__(manager, tile, ir.ArrayType(_FLOATS, ROWS))


class _Emitter:
    """Short names for the IR that the intrinsics below share."""

    def __init__(self, context: Any, builder: ir.IRBuilder) -> None:
        self.context, self.builder = context, builder

    def address(self, array_type: Any, array: ir.Value, index: ir.Value) -> ir.Value:
        return self.step(self.context.make_array(array_type)(self.context, self.builder, array).data, index)

    def step(self, address: ir.Value, words: ir.Value | int) -> ir.Value:
        return self.builder.gep(address, [_WORD(words) if isinstance(words, int) else words])

    def load(self, address: ir.Value, kind: ir.VectorType) -> ir.Value:
        return self.builder.load(self.builder.bitcast(address, kind.as_pointer()), align=4)

    def store(self, vector: ir.Value, address: ir.Value) -> None:
        self.builder.store(vector, self.builder.bitcast(address, vector.type.as_pointer()), align=4)

    def pick(self, vector: ir.Value, lanes: list[int]) -> ir.Value:
        return self.builder.shuffle_vector(vector, vector, _WORDS(lanes))

    def broadcast(self, address: ir.Value, kind: ir.VectorType) -> ir.Value:
        first = self.builder.insert_element(kind(ir.Undefined), self.builder.load(address), _WORD(0))
        return self.pick(first, [0] * LANES)

    def call(self, name: str, *vectors: ir.Value) -> ir.Value:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(vectors))
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return self.builder.call(function, vectors)

    def least(self, one: ir.Value, other: ir.Value) -> ir.Value:
        return self.builder.select(self.builder.fcmp_ordered("<", one, other, flags=_NEVER_NAN), one, other)

    def add_squared_difference(self, total: ir.Value, one: ir.Value, other: ir.Value) -> ir.Value:
        difference = self.builder.fsub(one, other)
        return self.call("fmuladd", difference, difference, total)

    def add_pair_products(self, total: ir.Value, one: ir.Value, other: ir.Value) -> ir.Value:
        """Each word is two int16. LLVM turns this shape into pmaddwd, or vpdpwssd where there is VNNI."""
        builder = self.builder
        products = builder.mul(
            *(builder.sext(builder.bitcast(v, _HALF_WORDS), _PRODUCTS) for v in (one, other))
        )
        even, odd = (self.pick(products, list(range(first, 2 * LANES, 2))) for first in (0, 1))
        return builder.add(total, builder.add(even, odd))

    def rows(self, tile: ir.Value) -> list[ir.Value]:
        return [self.builder.extract_value(tile, row) for row in range(ROWS)]

    def tile(self, rows: list[ir.Value]) -> ir.Value:
        return cgutils.pack_array(self.builder, rows)


@intrinsic
def squared_costs(_: Any, probe: Any, row: Any, photos: Any, at: Any) -> Lowered:
    """Squared distances from the probe's patches, `row` onwards, to the LANES patches at `photos[at]`.

    `probe` is (words, patches) and the gallery's patches are (words, LANES). Float32 words are the values.
    Of int32 words the first is the squared norm, and the rest are pairs of values, times −2 in the probe.
    """
    whole = probe.dtype == types.int32
    kind = _WORDS if whole else _FLOATS

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        emit = _Emitter(context, builder)
        ours, theirs = emit.address(probe, *arguments[:2]), emit.address(photos, *arguments[2:])
        shape = context.make_array(probe)(context, builder, arguments[0]).shape
        words, patches = cgutils.unpack_tuple(builder, shape)

        def operands(word: ir.Value) -> list[tuple[ir.Value, ir.Value]]:
            gallery = emit.load(emit.step(theirs, builder.mul(word, word.type(LANES))), kind)
            first = emit.step(ours, builder.mul(word, patches))
            return [(gallery, emit.broadcast(emit.step(first, row), kind)) for row in range(ROWS)]

        add = emit.add_pair_products if whole else emit.add_squared_difference
        starts = [builder.add(*norms) for norms in operands(words.type(0))] if whole else [kind(None)] * ROWS
        sums = [cgutils.alloca_once_value(builder, start) for start in starts]
        with cgutils.for_range(builder, words, start=words.type(int(whole))) as loop:
            for total, pair in zip(sums, operands(loop.index), strict=True):
                builder.store(add(builder.load(total), *pair), total)
        totals = [builder.load(total) for total in sums]
        return emit.tile([builder.sitofp(total, _FLOATS) for total in totals] if whole else totals)

    return _TILE(probe, types.intp, photos, types.intp), lower


@intrinsic
def least_of(_: Any, one: Any, other: Any) -> Lowered:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, tiles: list[ir.Value]) -> ir.Value:
        emit = _Emitter(context, builder)
        return emit.tile(list(map(emit.least, *map(emit.rows, tiles))))

    return _TILE(_TILE, _TILE), lower


@intrinsic(prefer_literal=True)
def least_with_lane(_: Any, tile: Any, apart: Any) -> Lowered:
    """Lanes i and i XOR `apart`, a constant, both take the lesser of the two."""
    partners = [lane ^ apart.literal_value for lane in range(LANES)]

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        emit = _Emitter(context, builder)
        return emit.tile([emit.least(row, emit.pick(row, partners)) for row in emit.rows(arguments[0])])

    return _TILE(_TILE, apart), lower


@intrinsic
def accumulate(_: Any, squares: Any, band: Any, at: Any) -> Lowered:
    """Equation 2 for the cells from `band[at]` on, in place.

    The band moves down a row with each column, so a cell's predecessors are the new value before it, its own
    old value, and the old value after it.
    """

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        emit = _Emitter(context, builder)
        cell = emit.address(band, *arguments[1:])
        above, diagonal = emit.load(emit.step(cell, -LANES), _FLOATS), emit.load(cell, _FLOATS)
        for square in emit.rows(arguments[0]):
            following = emit.step(cell, LANES)
            left = emit.load(following, _FLOATS)
            above = builder.fadd(emit.least(emit.least(diagonal, left), above), emit.call("sqrt", square))
            emit.store(above, cell)
            cell, diagonal = following, left
        return context.get_dummy_value()

    return types.void(_TILE, band, types.intp), lower


@intrinsic
def close_cell(_: Any, band: Any, at: Any) -> Lowered:
    """Set the vector at `band[at]` to infinity, so that no path goes through it."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        emit = _Emitter(context, builder)
        emit.store(_FLOATS([float("inf")] * LANES), emit.address(band, *arguments))
        return context.get_dummy_value()

    return types.void(band, types.intp), lower


@intrinsic
def keep_least(_: Any, tile: Any, nearest: Any, at: Any) -> Lowered:
    """Lower the vectors from `nearest[at]` on to the tile's, wherever those are less."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        emit = _Emitter(context, builder)
        first = emit.address(nearest, *arguments[1:])
        for row, squares in enumerate(emit.rows(arguments[0])):
            cell = emit.step(first, row * LANES)
            emit.store(emit.least(emit.load(cell, _FLOATS), squares), cell)
        return context.get_dummy_value()

    return types.void(_TILE, nearest, types.intp), lower


@intrinsic
def write_norms(_: Any, photos: Any, at: Any, pairs: Any) -> Lowered:
    """Set the vector at `photos[at]` to the squared norms of the `pairs` vectors that follow it."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        emit = _Emitter(context, builder)
        norms, total = emit.address(photos, *arguments[:2]), cgutils.alloca_once_value(builder, _WORDS(None))
        with cgutils.for_range(builder, arguments[2]) as loop:
            offset = builder.mul(loop.index, loop.index.type(LANES))
            pair = emit.load(emit.step(emit.step(norms, LANES), offset), _WORDS)
            builder.store(emit.add_pair_products(builder.load(total), pair, pair), total)
        emit.store(builder.load(total), norms)
        return context.get_dummy_value()

    return types.void(photos, types.intp, types.intp), lower
