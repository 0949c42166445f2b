"""Tiny `.tflite` and `.pte` files, written field by field, since their exporters take gigabytes."""

import flatbuffers
import numpy as np

ADD, CONV_2D, MUL, CUSTOM = 0, 3, 18, 32
_TFLITE_TYPES = {"float32": 0, "int32": 2, "uint8": 3, "int8": 9}


def flatbuffer(root: dict, mark: bytes) -> bytes:
    """A table is a dict by field number. A number, or a list of them, has its numpy type."""
    builder = flatbuffers.Builder()

    def written(value):
        if isinstance(value, str):
            return builder.CreateString(value)
        if isinstance(value, np.ndarray):
            builder.Prep(16, value.nbytes)
            return builder.CreateNumpyVector(value.ravel())
        if isinstance(value, list):
            offsets = [written(each) for each in value]
            builder.StartVector(4, len(offsets), 4)
            for offset in reversed(offsets):
                builder.PrependUOffsetTRelative(offset)
            return builder.EndVector()
        offsets = {n: written(it) for n, it in value.items() if not isinstance(it, np.generic)}
        builder.StartObject(max(value, default=0) + 1)
        for field, each in value.items():
            if field in offsets:
                builder.PrependUOffsetTRelativeSlot(field, offsets[field], 0)
            else:
                prepend = getattr(builder, f"Prepend{each.dtype.name.capitalize()}Slot")
                prepend(field, each.item(), None)
        return builder.EndObject()

    builder.Finish(written(root), file_identifier=mark)
    return bytes(builder.Output())


def _ints(*values):
    return np.array(values, np.int32)


class Tflite:
    """A graph under construction. Tensors are known by the numbers that its methods give."""

    def __init__(self):
        self._tensors, self._buffers, self._operators, self._codes = [], [{}], [], []

    def tensor(self, name, shape, dtype="float32", *, open_axes=(), step=None, zero=0):
        fields = {0: _ints(*shape), 1: np.int8(_TFLITE_TYPES[dtype]), 3: name}
        if open_axes:
            fields[7] = _ints(*(-1 if at in open_axes else size for at, size in enumerate(shape)))
        if step:
            fields[4] = {2: np.array([step], np.float32), 3: np.array([zero], np.int64)}
        self._tensors.append(fields)
        return len(self._tensors) - 1

    def constant(self, value, **quantisation):
        number = self.tensor("constant", value.shape, value.dtype.name, **quantisation)
        self._tensors[number][2] = np.uint32(len(self._buffers))
        self._buffers.append({0: np.frombuffer(value.tobytes(), np.uint8)})
        return number

    def operator(self, code, reads, writes, custom=None):
        fields = {0: np.uint32(len(self._codes)), 1: _ints(*reads), 2: _ints(writes)}
        if code == CONV_2D:  # its options: padded to the same size, with strides of 1
            fields |= {3: np.uint8(1), 4: {1: np.int32(1), 2: np.int32(1)}}
        self._codes.append({0: np.int8(code), 3: np.int32(code)} | ({1: custom} if custom else {}))
        self._operators.append(fields)
        return writes

    def save(self, path, inputs, outputs):
        graph = {0: self._tensors, 1: _ints(*inputs), 2: _ints(*outputs), 3: self._operators}
        root = {4: self._buffers, 0: np.uint32(3), 1: self._codes, 2: [graph]}
        path.write_bytes(flatbuffer(root, b"TFL3"))
        return path


def toy_tflite(path, width=16, *, open_axes=()):
    """y = 2x + 1, as in `tests.toy`."""
    graph = Tflite()
    x, doubled, y = (graph.tensor(it, (1, width), open_axes=open_axes) for it in ("x", "2x", "y"))
    graph.operator(MUL, [x, graph.constant(np.float32([2]))], doubled)
    graph.operator(ADD, [doubled, graph.constant(np.float32([1]))], y)
    return graph.save(path, [x], [y])


def toy_pte(path, width=16):
    """y = x * x, with ExecuTorch's own kernel."""
    size = 4 * width

    def tensor(offset):
        place = {0: np.uint32(1), 1: np.uint32(offset)}
        fields = {0: np.int8(6), 2: _ints(1, width), 3: np.uint8([0, 1]), 6: place}
        return {0: np.uint8(5), 1: fields}

    call = {0: np.uint8(1), 1: {0: np.int32(0), 1: _ints(0, 0, 1, 1)}}
    plan = {
        0: "forward",
        2: [tensor(0), tensor(size)],
        3: _ints(0),
        4: _ints(1),
        5: [{0: _ints(0), 1: _ints(1), 2: [call]}],
        6: [{0: "aten::mul", 1: "out"}],
        7: [],
        8: np.int64([0, 2 * size]),
    }
    constants = {0: np.uint32(0), 1: np.uint64([0])}
    root = {1: [plan], 2: [], 3: [], 4: [{0: np.uint64(0), 1: np.uint64(0)}], 5: constants}
    path.write_bytes(flatbuffer(root, b"ET12"))
    return path
