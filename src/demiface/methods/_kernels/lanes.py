"""The vector instructions of the patch kernels, written as LLVM IR through Numba's extension API.

A tile stays in registers from its first product to its last sum. Arrays are passed as pointers, and an index
counts words. The IR is portable, except for the x86 instructions that a `Packing` asks for.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

from demiface.methods._kernels import Packing

_WORD, _INDEX = ir.IntType(32), ir.IntType(64)
_MOST_UNROLLED = 32
_NEVER_NAN = ("nnan", "nsz")

Lowered = tuple[Any, Callable[..., Any]]
# Numba's type stubs wrongly expect callers to pass the typing context.
intrinsic: Callable[..., Any] = extending.intrinsic


class _Tile(types.Type):
    def __init__(self, packing: Packing) -> None:
        super().__init__(f"demiface.Tile{tuple(packing)}")
        self.packing = packing


@register_model(_Tile)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, tile: _Tile) -> None:
        floats = ir.VectorType(ir.FloatType(), tile.packing.lanes)
        super().__init__(manager, tile, ir.ArrayType(floats, tile.packing.rows))


class _Emitter:
    """Writes the IR for the intrinsics below. Each method emits instructions, and returns their result."""

    def __init__(self, builder: ir.IRBuilder, packing: Packing) -> None:
        self.builder, self.packing, self.lanes = builder, packing, packing.lanes
        self.floats, self.words = (ir.VectorType(kind, self.lanes) for kind in (ir.FloatType(), _WORD))

    def step(self, address: ir.Value, words: ir.Value | int) -> ir.Value:
        return self.builder.gep(address, [_WORD(words) if isinstance(words, int) else words])

    def load(self, address: ir.Value, vector: int, kind: ir.VectorType) -> ir.Value:
        pointer = self.builder.bitcast(self.step(address, vector * self.lanes), kind.as_pointer())
        return self.builder.load(pointer, align=4)

    def store(self, value: ir.Value, address: ir.Value, vector: int = 0) -> None:
        pointer = self.builder.bitcast(self.step(address, vector * self.lanes), value.type.as_pointer())
        self.builder.store(value, pointer, align=4)

    def pick(self, lanes: Iterable[int], *vectors: ir.Value) -> ir.Value:
        order = list(lanes)
        return self.builder.shuffle_vector(vectors[0], vectors[-1], ir.VectorType(_WORD, len(order))(order))

    def broadcast(self, value: ir.Value) -> ir.Value:
        empty = ir.VectorType(value.type, self.lanes)(ir.Undefined)
        return self.pick([0] * self.lanes, self.builder.insert_element(empty, value, _WORD(0)))

    def by_halves(self, operation: Callable[..., ir.Value], *vectors: ir.Value) -> ir.Value:
        """Apply an x86 instruction to each half of the vectors, since a register holds only one half."""
        halves = range(self.lanes // 2), range(self.lanes // 2, self.lanes)
        return self.pick(
            range(self.lanes), *(operation(*(self.pick(half, v) for v in vectors)) for half in halves)
        )

    def least(self, one: ir.Value, other: ir.Value) -> ir.Value:
        return self.builder.select(self.builder.fcmp_ordered("<", one, other, flags=_NEVER_NAN), one, other)

    def root(self, square: ir.Value) -> ir.Value:
        if not self.packing.rough_roots:
            return _call(self.builder, f"llvm.sqrt.v{self.lanes}f32", square)

        def reciprocal(half: ir.Value) -> ir.Value:
            if not self.packing.avx512:
                return _call(self.builder, "llvm.x86.avx.rsqrt.ps.256", half)
            every_lane = ir.IntType(16)(-1)
            return _call(self.builder, "llvm.x86.avx512.rsqrt14.ps.512", half, half, every_lane)

        return self.builder.fmul(square, self.by_halves(reciprocal, square))

    def add_products(self, total: ir.Value, gallery: ir.Value, probe: ir.Value) -> ir.Value:
        """In each lane, add the dot product of the two words' values to the total."""
        builder = self.builder
        if self.packing.vnni:
            # No sum overflows, so the saturating vpdpwssds equals vpdpwssd. It is used because LLVM splits
            # vpdpwssd into two instructions for Intel processors.
            name = "vpdpbusd" if self.packing.per_word == 4 else "vpdpwssds"
            instruction = partial(_call, builder, f"llvm.x86.avx512.{name}.{16 * self.lanes}")
            return self.by_halves(instruction, total, gallery, probe)

        def pair_products(*halves: ir.Value) -> ir.Value:
            """LLVM compiles this pattern to pmaddwd on x86, and smull on Arm."""
            narrow, wide = (ir.VectorType(ir.IntType(bits), self.lanes) for bits in (16, 32))
            products = builder.mul(*(builder.sext(builder.bitcast(half, narrow), wide) for half in halves))
            return builder.add(*(self.pick(range(first, self.lanes, 2), products) for first in (0, 1)))

        return builder.add(total, self.by_halves(pair_products, gallery, probe))

    def squared_costs(self, probe: ir.Value, gallery: ir.Value, meanwhile: Iterator[None]) -> ir.Value:
        """The tile of ‖p‖² + ‖g‖² − 2 p·g, for a probe's (rows, words) and a gallery's (words, lanes).

        Each step of the iterator `meanwhile` emits unrelated instructions. They are placed between the
        products, so that the processor takes slow square roots while it multiplies.
        """
        builder, rows, words = self.builder, self.packing.rows, self.packing.words
        unrolled = words <= _MOST_UNROLLED
        # With AVX2's quick estimates of the roots, mixing the two is slower than one after the other.
        if not unrolled or (self.packing.rough_roots and not self.packing.avx512):
            list(meanwhile)

        def operands(word: ir.Value) -> Iterator[tuple[ir.Value, ir.Value]]:
            theirs = self.load(self.step(gallery, builder.mul(word, word.type(self.lanes))), 0, self.words)
            for row in range(rows):
                yield theirs, self.broadcast(builder.load(self.step(self.step(probe, word), row * words)))

        self.fence()
        norms = [builder.add(*pair) for pair in operands(_INDEX(0))]
        sums = norms.copy() if self.packing.per_word == 2 else [self.words(None)] * rows
        if unrolled:
            for word in range(1, words):
                for row, pair in enumerate(operands(_INDEX(word))):
                    sums[row] = self.add_products(sums[row], *pair)
                    if ((word - 1) * rows + row) % (words - 1) == 0:
                        next(meanwhile, None)
                        self.fence()
        else:
            sums = self.loop(
                1,
                words,
                sums,
                lambda word, sums: map(self.add_products, sums, *zip(*operands(word), strict=True)),
            )
        if self.packing.per_word == 4:
            sums = [builder.sub(norm, builder.add(dot, dot)) for norm, dot in zip(norms, sums, strict=True)]
        return self.tile(builder.sitofp(total, self.floats) for total in sums)

    def fence(self) -> None:
        """Stop LLVM from moving loads far ahead, which runs it out of registers. It emits no machine code."""
        self.builder.fence("acquire", "singlethread")

    def loop(
        self, first: int, end: int, values: list[ir.Value], turn: Callable[..., Iterable[ir.Value]]
    ) -> list[ir.Value]:
        """A loop of `values = turn(index, values)` from `first` to before `end`. It runs at least once."""
        builder, before = self.builder, self.builder.block
        body, after = builder.append_basic_block(), builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        index, *carried = (builder.phi(value.type) for value in (_INDEX(first), *values))
        following, results = builder.add(index, _INDEX(1)), list(turn(index, carried))
        for phi, start, result in zip(
            (index, *carried), (_INDEX(first), *values), (following, *results), strict=True
        ):
            phi.add_incoming(start, before)
            phi.add_incoming(result, body)
        builder.cbranch(builder.icmp_signed("<", following, _INDEX(end)), body, after)
        builder.position_at_end(after)
        return results

    def recurrence(self, squares: ir.Value, cells: ir.Value) -> Iterator[None]:
        """Apply DICW's equation 2 to the cells in place. Each step of the iterator emits one cell.

        The band moves down one row with each column. A cell's three predecessors are therefore the new value
        of the cell before it, its own old value, and the old value of the cell after it.
        """
        above, diagonal = self.load(cells, -1, self.floats), self.load(cells, 0, self.floats)
        for row, square in enumerate(self.rows(squares)):
            left = self.load(cells, row + 1, self.floats)
            before = self.least(self.least(diagonal, left), above)
            above = self.builder.fadd(before, self.root(square))
            self.store(above, cells, row)
            diagonal = left
            yield

    def rows(self, tile: ir.Value) -> list[ir.Value]:
        return [self.builder.extract_value(tile, row) for row in range(self.packing.rows)]

    def tile(self, rows: Iterable[ir.Value]) -> ir.Value:
        tile = ir.ArrayType(self.floats, self.packing.rows)(ir.Undefined)
        for number, row in enumerate(rows):
            tile = self.builder.insert_value(tile, row, number)
        return tile


def _call(builder: ir.IRBuilder, name: str, *arguments: ir.Value) -> ir.Value:
    if name not in builder.module.globals:
        ir.Function(builder.module, ir.FunctionType(arguments[0].type, [a.type for a in arguments]), name)
    return builder.call(builder.module.globals[name], arguments)


def _lowered(signature: Any, packing: Packing, emitted: Callable[..., ir.Value | None]) -> Lowered:
    """Numba's signature and code generator. `emitted` takes an `_Emitter` and the intrinsic's arguments."""

    def lower(context: Any, builder: ir.IRBuilder, _: Any, arguments: list[ir.Value]) -> ir.Value:
        result = emitted(_Emitter(builder, packing), *arguments)
        return context.get_dummy_value() if result is None else result

    return signature, lower


@intrinsic
def pointer_to(_: Any, array: Any) -> Lowered:
    """The address of an array's first element. Indexing it costs no reference count or test of the sign."""

    def lower(context: Any, builder: ir.IRBuilder, _: Any, arguments: list[ir.Value]) -> ir.Value:
        return cgutils.create_struct_proxy(array)(context, builder, value=arguments[0]).data

    return types.CPointer(array.dtype)(array), lower


@intrinsic(prefer_literal=True)
def blank_tile(_: Any, tile_format: Any) -> Lowered:
    """A tile of ones, whose type carries the packing to the other intrinsics.

    `tile_format` is the `Packing` as JSON, since Numba lets an intrinsic read a constant string but no tuple.
    """
    packing = Packing(*json.loads(tile_format.literal_value))
    signature = _Tile(packing)(tile_format)
    return _lowered(signature, packing, lambda emit, _: emit.tile([emit.floats(1.0)] * packing.rows))


@intrinsic
def squared_costs(_: Any, like: Any, probes: Any, start: Any, photos: Any, at: Any) -> Lowered:
    """The tile for the patches at `probes[start]` and `photos[at]`. `like` gives only the packing."""

    def emitted(emit: _Emitter, like: ir.Value, *arrays: ir.Value) -> ir.Value:
        return emit.squared_costs(emit.step(*arrays[:2]), emit.step(*arrays[2:]), iter(()))

    return _lowered(like(like, probes, types.intp, photos, types.intp), like.packing, emitted)


@intrinsic
def accumulate_and_fetch(
    _: Any, squares: Any, band: Any, cell: Any, probes: Any, start: Any, photos: Any, at: Any
) -> Lowered:
    """Add the tile `squares` to the warping table at `band[cell]`, and return the next `squared_costs`."""

    def emitted(emit: _Emitter, squares: ir.Value, *arrays: ir.Value) -> ir.Value:
        cells, probe, gallery = (emit.step(*arrays[first : first + 2]) for first in (0, 2, 4))
        return emit.squared_costs(probe, gallery, emit.recurrence(squares, cells))

    signature = squares(squares, band, types.intp, probes, types.intp, photos, types.intp)
    return _lowered(signature, squares.packing, emitted)


@intrinsic
def close_cell(_: Any, like: Any, band: Any, at: Any) -> Lowered:
    """Set the vector at `band[at]` to infinity, so that no path goes through it."""

    def emitted(emit: _Emitter, like: ir.Value, *place: ir.Value) -> None:
        emit.store(emit.floats(float("inf")), emit.step(*place))

    return _lowered(types.void(like, band, types.intp), like.packing, emitted)


@intrinsic
def least_of(_: Any, one: Any, other: Any) -> Lowered:
    def emitted(emit: _Emitter, *tiles: ir.Value) -> ir.Value:
        return emit.tile(map(emit.least, *map(emit.rows, tiles)))

    return _lowered(one(one, other), one.packing, emitted)


@intrinsic(prefer_literal=True)
def least_with_lane(_: Any, tile: Any, apart: Any) -> Lowered:
    """Give lane i and lane i XOR `apart` the lesser of their two values. `apart` must be a constant."""
    partners = [lane ^ apart.literal_value for lane in range(tile.packing.lanes)]

    def emitted(emit: _Emitter, tile: ir.Value, _: ir.Value) -> ir.Value:
        return emit.tile(emit.least(row, emit.pick(partners, row)) for row in emit.rows(tile))

    return _lowered(tile(tile, apart), tile.packing, emitted)


@intrinsic
def keep_least(_: Any, tile: Any, penalties: Any, nearest: Any, m: Any) -> Lowered:
    """Set `nearest[m + row]` to each row of the tile plus `penalties[m + row]` if that is less."""

    def emitted(emit: _Emitter, tile: ir.Value, penalties: ir.Value, nearest: ir.Value, m: ir.Value) -> None:
        builder = emit.builder
        penalties, nearest = emit.step(penalties, m), emit.step(nearest, builder.mul(m, m.type(emit.lanes)))
        for row, squares in enumerate(emit.rows(tile)):
            cost = builder.fadd(squares, emit.broadcast(builder.load(emit.step(penalties, row))))
            emit.store(emit.least(emit.load(nearest, row, emit.floats), cost), nearest, row)

    return _lowered(types.void(tile, penalties, nearest, types.intp), tile.packing, emitted)


@intrinsic
def write_norms(_: Any, like: Any, photos: Any, at: Any, least: Any) -> Lowered:
    """Set the vector at `photos[at]` to the squared norms of the patches that follow, raised to `least`."""
    packing = like.packing
    bits = 32 // packing.per_word

    def emitted(emit: _Emitter, like: ir.Value, photos: ir.Value, at: ir.Value, least: ir.Value) -> None:
        builder, words = emit.builder, emit.words
        norms, total = emit.step(photos, at), words(None)
        for word in range(1, packing.words):
            packed = builder.xor(emit.load(norms, word, words), words(packing.offsets))
            for above in range(0, 32, bits):
                value = builder.ashr(builder.shl(packed, words(above)), words(32 - bits))
                total = builder.add(total, builder.mul(value, value))
        least = emit.broadcast(builder.trunc(least, _WORD))
        emit.store(builder.select(builder.icmp_signed("<", total, least), least, total), norms)

    return _lowered(types.void(like, photos, types.intp, types.intp), packing, emitted)
