"""Logistic regression over dense and sparse columns, in numpy alone: scikit-learn takes a second to import."""

from collections import deque
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]
Indices = NDArray[np.intp]

MAX_STEPS = 200
REMEMBERED_STEPS = 8
TOLERANCE = 1e-5
BLOCK_CELLS = 4096  # small enough that a block's gathered rows stay in the processor's cache


class Sparse:
    """A matrix given by its filled cells. Rows of about the same length are padded and multiplied together."""

    def __init__(self, rows: Indices, columns: Indices, values: Matrix, height: int) -> None:
        order = np.argsort(rows, kind="stable")
        columns, values = np.append(columns[order], 0), np.append(values[order], np.float32(0))
        lengths = np.bincount(rows, minlength=height)
        starts = np.cumsum(lengths) - lengths
        self._height = height
        self._blocks = []
        waiting = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
        while len(waiting):
            places = np.arange(lengths[waiting[0]])
            block, waiting = np.split(waiting, [max(BLOCK_CELLS // len(places), 1)])
            cells = np.where(places < lengths[block, None], starts[block, None] + places, -1)
            self._blocks.append((block, columns[cells], values[cells][:, None, :]))

    def __matmul__(self, other: Matrix) -> Matrix:
        product = np.zeros((self._height, other.shape[1]), np.float32)
        for block, columns, values in self._blocks:
            product[block] = (values @ other[columns])[:, 0]
        return product


def softmax(logits: Matrix) -> Matrix:
    powers: Matrix = np.exp(logits - logits.max(axis=-1, keepdims=True))
    powers /= powers.sum(axis=-1, keepdims=True)
    return powers


def fit_weights(
    dense: Matrix, cells: tuple[Indices, Indices, Matrix], width: int, labels: Indices, decay: float
) -> Matrix:
    """A column for each label, and a row for each column of `dense`, then for each of the `width` sparse ones."""
    rows, columns, values = cells
    count, split = dense.shape
    sparse, transposed = Sparse(rows, columns, values, count), Sparse(columns, rows, values, width)
    truth = np.arange(count), labels

    def loss(weights: Matrix) -> tuple[float, Matrix]:
        errors = softmax(dense @ weights[:split] + sparse @ weights[split:])
        value = -np.log(errors[truth] + 1e-30).sum(dtype=float) + decay / 2 * float(np.vdot(weights, weights))
        errors[truth] -= 1
        return value, np.vstack([dense.T @ errors, transposed @ errors]) + np.float32(decay) * weights

    return _minimise(loss, np.zeros((split + width, labels.max() + 1), np.float32))


def _minimise(loss: Callable[[Matrix], tuple[float, Matrix]], point: Matrix) -> Matrix:
    """L-BFGS, halving each step until it lowers the loss."""
    history: deque[tuple[Matrix, Matrix, float]] = deque(maxlen=REMEMBERED_STEPS)
    value, gradient = loss(point)
    for _ in range(MAX_STEPS):
        step, shares = -gradient, []
        for moved, turned, curvature in reversed(history):
            shares.append(float(np.vdot(moved, step)) / curvature)
            step -= shares[-1] * turned
        if history:
            step *= history[-1][2] / float(np.vdot(history[-1][1], history[-1][1]))
        else:
            step /= max(float(np.linalg.norm(gradient)), 1)
        for (moved, turned, curvature), share in zip(history, reversed(shares), strict=True):
            step += (share - float(np.vdot(turned, step)) / curvature) * moved
        for _ in range(20):
            next_value, next_gradient = loss(point + step)
            if next_value < value:
                break
            step /= 2
        else:
            break
        point = point + step
        turned = next_gradient - gradient
        curvature = float(np.vdot(step, turned))
        if value - next_value < TOLERANCE * value or curvature <= 0:
            break
        history.append((step, turned, curvature))
        value, gradient = next_value, next_gradient
    return point
