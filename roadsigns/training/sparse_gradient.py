"""A convolution's gradients, from only those outputs that won their pooling and have a gradient."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from roadsigns.core.compiled import compiled

# How many vectors are summed at once, of how many numbers. The first fills 12 of AVX2's 16 registers.
_BLOCKS = ((6, 16), (3, 16), (1, 16), (3, 4), (1, 4), (3, 1), (1, 1))


@compiled()
def gradients_of(
    filters: np.ndarray,
    images: np.ndarray,
    winners: np.ndarray,
    gradient: np.ndarray,
    of_images: np.ndarray,
    needs_images: bool,
) -> np.ndarray:
    """The filters' gradient. It adds the images' own to `of_images`. Channels come last."""
    outputs, side, _, channels = filters.shape
    _, height, width, _ = images.shape
    down, across, line = height - side + 1, width - side + 1, side * channels
    starts = (np.arange(down).reshape(-1, 1) * width + np.arange(across)).ravel() * channels
    weights, cells = filters.ravel(), winners[0].size // outputs
    of_weights = np.zeros_like(weights)
    # The entries that are not zero: one filter's patches, and each patch's filters.
    patches, patch_values = np.empty(cells, np.int64), np.empty(cells, np.float32)
    users, user_values = (
        np.empty(len(starts) * outputs, np.int64),
        np.empty(len(starts) * outputs, np.float32),
    )
    for number in range(len(images)):
        image, of_image = images[number].ravel(), of_images[number].ravel()
        won, values = winners[number].reshape(cells, outputs), gradient[number].reshape(cells, outputs)
        ends = np.arange(len(starts)) * outputs
        for output in range(outputs):
            count, own = 0, output * side * line
            for cell in range(cells):
                place, value = np.uint64(won[cell, output]), values[cell, output]
                patches[count], patch_values[count] = starts[place], value
                count += value != 0  # the next entry overwrites a zero, which is faster than a branch
                if needs_images:
                    end = np.uint64(ends[place])
                    users[end], user_values[end] = own, value
                    ends[place] += value != 0
            for y in range(side):
                row = y * width * channels
                _add_rows(of_weights, own + y * line, image, row, line, patches, patch_values, 0, count)  # type: ignore[call-arg]
        for y in range(side if needs_images else 0):
            for patch in range(len(starts)):
                at, first = starts[patch] + y * width * channels, patch * outputs
                _add_rows(of_image, at, weights, y * line, line, users, user_values, first, ends[patch])  # type: ignore[call-arg]
    return of_weights.reshape(filters.shape)


@intrinsic
def _add_rows(
    _: Any,
    total: Any,
    at: Any,
    rows: Any,
    shift: Any,
    length: Any,
    starts: Any,
    factors: Any,
    first: Any,
    end: Any,
) -> Any:
    """`total[at:][:length] += factors[k] * rows[starts[k] + shift :][:length]`, for k from `first` to `end`.

    Numba would keep the running sums in memory. Spelled out as LLVM's vectors, they stay in registers.
    """
    index = types.intp
    return types.void(total, index, rows, index, index, starts, factors, index, index), _build


def _build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    total, offset, rows, shift, length, starts, factors, first, last = (
        context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
        for kind, value in zip(signature.args, arguments, strict=True)
    )
    done = length.type(0)
    for vectors, lanes in _BLOCKS:
        vector, step = ir.VectorType(ir.FloatType(), lanes), length.type(vectors * lanes)
        sums = [cgutils.alloca_once(builder, vector) for _ in range(vectors)]
        end = builder.sub(length, builder.urem(builder.sub(length, done), step))
        with cgutils.for_range_slice(builder, done, end, step) as (at, _):
            targets = _pointers(builder, total, builder.add(offset, at), vector, vectors)
            for sum_, target in zip(sums, targets, strict=True):
                builder.store(builder.load(target, align=4), sum_)
            with cgutils.for_range(builder, last, first) as loop:
                start, factor = (builder.load(builder.gep(each, [loop.index])) for each in (starts, factors))
                lone = builder.insert_element(vector(None), factor, ir.IntType(32)(0))
                repeated = builder.shuffle_vector(lone, lone, ir.VectorType(ir.IntType(32), lanes)(None))
                row = _pointers(builder, rows, builder.add(start, builder.add(shift, at)), vector, vectors)
                for sum_, part in zip(sums, row, strict=True):
                    scaled = builder.fmul(repeated, builder.load(part, align=4), flags=["contract"])
                    builder.store(builder.fadd(builder.load(sum_), scaled, flags=["contract"]), sum_)
            for sum_, target in zip(sums, targets, strict=True):
                builder.store(builder.load(sum_), target, align=4)
        done = end


def _pointers(builder: Any, numbers: Any, at: Any, vector: Any, count: int) -> list[Any]:
    """To `count` vectors in a row, from `numbers[at]` on."""
    first = builder.bitcast(builder.gep(numbers, [at]), vector.as_pointer())
    return [builder.gep(first, [at.type(number)]) for number in range(count)]
