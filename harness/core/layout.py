"""How a converted file's tensors stand to its source's: their names, order, axes and types."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from harness.core.data import Frozen

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Arrangement(Frozen):
    """One tensor of the file, as made from one of the source's."""

    name: str
    position: int  # among the source's inputs, or its outputs
    axes: tuple[int | None, ...]  # the source's axis behind each; None for a new one of size 1
    dtype: str
    source_rank: int  # its axes that `axes` leaves out have size 1
    source_dtype: str
    step: float | None = None  # where only the file's is quantised: value = step * (q - zero)
    zero: int = 0

    @property
    def _order(self) -> list[int]:
        kept = [axis for axis in self.axes if axis is not None]
        return kept + [axis for axis in range(self.source_rank) if axis not in kept]

    def applies_to(self, source_shape: Sequence[int]) -> bool:
        return len(source_shape) == self.source_rank and all(
            size == 1 for axis, size in enumerate(source_shape) if axis not in self.axes
        )

    def shape(self, source_shape: Sequence[int]) -> tuple[int, ...]:
        return tuple(1 if axis is None else source_shape[axis] for axis in self.axes)

    def apply(self, array: "NDArray[Any]") -> "NDArray[Any]":
        """The source's tensor as the file has it."""
        import numpy as np

        moved = array.transpose(self._order).reshape(self.shape(array.shape))
        if self.step:
            limits = np.iinfo(self.dtype)
            moved = np.clip(np.rint(moved / self.step) + self.zero, limits.min, limits.max)
        return np.asarray(moved, self.dtype, order="C")

    def undo(self, array: "NDArray[Any]") -> "NDArray[Any]":
        """The file's tensor as the source has it. One of another shape or type is left wrong."""
        import numpy as np

        if array.ndim != len(self.axes) or array.dtype != self.dtype:
            return array
        sizes = [size for size, it in zip(array.shape, self.axes, strict=True) if it is not None]
        if np.prod(sizes) != array.size:
            return array
        sizes += [1] * (self.source_rank - len(sizes))
        moved = array.reshape(sizes).transpose(np.argsort(self._order))
        if self.step:
            moved = (moved.astype("float64") - self.zero) * self.step
        return np.asarray(moved, self.source_dtype, order="C")


class Layout(Frozen):
    """Both lists are in the file's order. An empty one means that nothing has changed."""

    inputs: tuple[Arrangement, ...] = ()
    outputs: tuple[Arrangement, ...] = ()

    def restore(self, outputs: Sequence["NDArray[Any]"]) -> list["NDArray[Any]"]:
        """The file's outputs as the source gives them, which is how a task reads them."""
        if len(outputs) != len(self.outputs):
            return list(outputs)
        pairs = sorted(zip(self.outputs, outputs, strict=True), key=lambda it: it[0].position)
        return [arrangement.undo(output) for arrangement, output in pairs]
