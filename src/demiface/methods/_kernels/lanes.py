"""The vector instructions of the patch kernels, as LLVM IR.

A vector holds one value for each of LANES gallery photos. A tile is `Packing.rows` such vectors, for
consecutive probe patches against one gallery patch; it stays in registers from its first product to its last
sum. Indices count 32-bit words. All is portable but the product of bytes, which is used only with VNNI.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

from demiface.methods._kernels import LANES, Packing

_WORD = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_WORDS = ir.VectorType(_WORD, LANES)
_HALF_WORDS = ir.VectorType(ir.IntType(16), 2 * LANES)
_PRODUCTS = ir.VectorType(_WORD, 2 * LANES)
_INFINITY = _FLOATS([float("inf")] * LANES)
_NEVER_NAN = ("nnan", "nsz")

Lowered = tuple[Any, Callable[..., Any]]
# Numba's stubs count the typing context among a caller's arguments.
intrinsic: Callable[..., Any] = extending.intrinsic


class _Tile(types.Type):
    def __init__(self, rows: int) -> None:
        super().__init__(f"demiface.Tile{rows}")
        self.rows = rows


@register_model(_Tile)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, tile: _Tile) -> None:
        super().__init__(manager, tile, ir.ArrayType(_FLOATS, tile.rows))


class _Emitter:
    """Short names for the IR that the intrinsics below share."""

    def __init__(self, builder: ir.IRBuilder) -> None:
        self.builder = builder

    def step(self, address: ir.Value, words: ir.Value | int) -> ir.Value:
        return self.builder.gep(address, [_WORD(words) if isinstance(words, int) else words])

    def load(self, address: ir.Value, kind: ir.VectorType) -> ir.Value:
        return self.builder.load(self.builder.bitcast(address, kind.as_pointer()), align=4)

    def store(self, vector: ir.Value, address: ir.Value) -> None:
        self.builder.store(vector, self.builder.bitcast(address, vector.type.as_pointer()), align=4)

    def pick(self, lanes: Any, vector: ir.Value, other: ir.Value | None = None) -> ir.Value:
        order = ir.VectorType(_WORD, len(lanes))(list(lanes))
        return self.builder.shuffle_vector(vector, vector if other is None else other, order)

    def broadcast(self, value: ir.Value) -> ir.Value:
        first = self.builder.insert_element(ir.VectorType(value.type, LANES)(ir.Undefined), value, _WORD(0))
        return self.pick([0] * LANES, first)

    def call(self, name: str, *vectors: ir.Value) -> ir.Value:
        module, kind = self.builder.module, vectors[0].type
        if name not in module.globals:
            ir.Function(module, ir.FunctionType(kind, [kind] * len(vectors)), name)
        return self.builder.call(module.globals[name], vectors)

    def least(self, one: ir.Value, other: ir.Value) -> ir.Value:
        return self.builder.select(self.builder.fcmp_ordered("<", one, other, flags=_NEVER_NAN), one, other)

    def add_products(self, packing: Packing, total: ir.Value, gallery: ir.Value, probe: ir.Value) -> ir.Value:
        """The dot product of the values in each lane's word, added to the total."""
        builder = self.builder
        if packing.per_word == 2:
            # LLVM turns this shape into pmaddwd or vpdpwssd on x86, and smull on Arm.
            wide = (builder.sext(builder.bitcast(v, _HALF_WORDS), _PRODUCTS) for v in (gallery, probe))
            products = builder.mul(*wide)
            even, odd = (self.pick(range(first, 2 * LANES, 2), products) for first in (0, 1))
            return builder.add(total, builder.add(even, odd))
        name = f"llvm.x86.avx512.vpdpbusd.{packing.vector_bits}"
        if packing.vector_bits == 32 * LANES:
            return self.call(name, total, gallery, probe)
        halves = range(LANES // 2), range(LANES // 2, LANES)
        sums = [self.call(name, *(self.pick(half, v) for v in (total, gallery, probe))) for half in halves]
        return self.pick(range(LANES), *sums)

    def rows(self, tile: ir.Value) -> list[ir.Value]:
        return [self.builder.extract_value(tile, row) for row in range(tile.type.count)]

    def tile(self, rows: list[ir.Value]) -> ir.Value:
        tile = ir.ArrayType(_FLOATS, len(rows))(ir.Undefined)
        for number, row in enumerate(rows):
            tile = self.builder.insert_value(tile, row, number)
        return tile


def squared_costs_for(packing: Packing) -> Any:
    @intrinsic
    def squared_costs(_: Any, probe: Any, start: Any, photos: Any, at: Any) -> Lowered:
        """‖p‖² + ‖g‖² − 2 p·g, from the patches at `probe[start]` onwards to the LANES at `photos[at]`.

        The probe is (patches, words) and the gallery's patches are (words, LANES). See `LaneGallery._packed`.
        """

        def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
            emit = _Emitter(builder)
            # A compiler's fence only, or LLVM spills the probe's broadcasts to keep them for the next slot.
            builder.fence("acquire", "singlethread")
            ours, theirs = emit.step(*arguments[:2]), emit.step(*arguments[2:])

            def operands(word: int) -> list[tuple[ir.Value, ir.Value]]:
                gallery = emit.load(emit.step(theirs, word * LANES), _WORDS)
                starts = (emit.step(ours, row * packing.words + word) for row in range(packing.rows))
                return [(gallery, emit.broadcast(builder.load(start))) for start in starts]

            norms = [builder.add(*pair) for pair in operands(0)]
            sums = norms if packing.per_word == 2 else [_WORDS(None)] * packing.rows
            for word in range(1, packing.words):
                pairs = zip(sums, operands(word), strict=True)
                sums = [emit.add_products(packing, total, *pair) for total, pair in pairs]
            if packing.per_word == 4:
                sums = [
                    builder.sub(norm, builder.add(dot, dot)) for norm, dot in zip(norms, sums, strict=True)
                ]
            return emit.tile([builder.sitofp(total, _FLOATS) for total in sums])

        return _Tile(packing.rows)(probe, types.intp, photos, types.intp), lower

    return squared_costs


def write_norms_for(packing: Packing) -> Any:
    bits = 32 // packing.per_word

    @intrinsic
    def write_norms(_: Any, photos: Any, at: Any, least: Any) -> Lowered:
        """Set the vector at `photos[at]` to the squared norms of the patches after it, or to `least`."""

        def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
            emit, total = _Emitter(builder), _WORDS(None)
            norms = emit.step(*arguments[:2])
            for word in range(1, packing.words):
                packed = builder.xor(
                    emit.load(emit.step(norms, word * LANES), _WORDS), _WORDS(packing.offsets)
                )
                for above in range(0, 32, bits):
                    value = builder.ashr(builder.shl(packed, _WORDS(above)), _WORDS(32 - bits))
                    total = builder.add(total, builder.mul(value, value))
            least = emit.broadcast(builder.trunc(arguments[2], _WORD))
            emit.store(builder.select(builder.icmp_signed("<", total, least), least, total), norms)
            return context.get_dummy_value()

        return types.void(photos, types.intp, types.intp), lower

    return write_norms


@intrinsic
def least_of(_: Any, one: Any, other: Any) -> Lowered:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, tiles: list[ir.Value]) -> ir.Value:
        emit = _Emitter(builder)
        return emit.tile(list(map(emit.least, *map(emit.rows, tiles))))

    return one(one, other), lower


@intrinsic(prefer_literal=True)
def least_with_lane(_: Any, tile: Any, apart: Any) -> Lowered:
    """Lanes i and i XOR `apart`, a constant, both take the lesser of the two."""
    partners = [lane ^ apart.literal_value for lane in range(LANES)]

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        emit = _Emitter(builder)
        return emit.tile([emit.least(row, emit.pick(partners, row)) for row in emit.rows(arguments[0])])

    return tile(tile, apart), lower


@intrinsic
def accumulate(_: Any, squares: Any, band: Any, at: Any) -> Lowered:
    """Equation 2 for the cells from `band[at]` on, in place.

    The band moves down a row with each column, so a cell's predecessors are the new value before it, its own
    old value, and the old value after it.
    """

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        emit = _Emitter(builder)
        cell = emit.step(*arguments[1:])
        above, diagonal = emit.load(emit.step(cell, -LANES), _FLOATS), emit.load(cell, _FLOATS)
        for square in emit.rows(arguments[0]):
            following = emit.step(cell, LANES)
            left = emit.load(following, _FLOATS)
            cost = emit.call(f"llvm.sqrt.v{LANES}f32", square)
            above = builder.fadd(emit.least(emit.least(diagonal, left), above), cost)
            emit.store(above, cell)
            cell, diagonal = following, left
        return context.get_dummy_value()

    return types.void(squares, band, types.intp), lower


@intrinsic
def close_cell(_: Any, band: Any, at: Any) -> Lowered:
    """Set the vector at `band[at]` to infinity, so that no path goes through it."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        emit = _Emitter(builder)
        emit.store(_INFINITY, emit.step(*arguments))
        return context.get_dummy_value()

    return types.void(band, types.intp), lower


@intrinsic
def keep_least(_: Any, tile: Any, penalties: Any, nearest: Any, m: Any) -> Lowered:
    """Lower vector m of `nearest`, and those after it, to the tile's plus their penalty if that is less."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        emit, m = _Emitter(builder), arguments[3]
        penalty, first = emit.step(arguments[1], m), emit.step(arguments[2], builder.mul(m, m.type(LANES)))
        for row, squares in enumerate(emit.rows(arguments[0])):
            cell = emit.step(first, row * LANES)
            cost = builder.fadd(squares, emit.broadcast(builder.load(emit.step(penalty, row))))
            emit.store(emit.least(emit.load(cell, _FLOATS), cost), cell)
        return context.get_dummy_value()

    return types.void(tile, penalties, nearest, types.intp), lower


@intrinsic
def square_root(_: Any, value: Any) -> Lowered:
    """Numba's own calls the C library."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        return _Emitter(builder).call("llvm.sqrt.f64", arguments[0])

    return types.float64(types.float64), lower
