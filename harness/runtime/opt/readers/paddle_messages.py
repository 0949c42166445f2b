"""The few fields of Paddle's protobuf messages that inference needs, so as not to need Paddle."""

from __future__ import annotations

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

DTYPES = {
    0: "bool",
    1: "int16",
    2: "int32",
    3: "int64",
    4: "float16",
    5: "float32",
    6: "float64",
    20: "uint8",
    21: "int8",
}

# Message: {field number: "type name"}; a trailing [] repeats the field.
_LAYOUT = {
    "Program": {1: "Block[] blocks"},
    "Block": {
        1: "int32 index",
        2: "int32 parent",
        3: "Variable[] variables",
        4: "Operation[] operations",
    },
    "Variable": {1: "string name", 2: "VariableType type", 3: "bool persistable"},
    "VariableType": {3: "Dense dense"},
    "Dense": {1: "Tensor tensor"},
    "Tensor": {1: "int32 dtype", 2: "int64[] sizes"},
    "Operation": {
        1: "Slot[] inputs",
        2: "Slot[] outputs",
        3: "string type",
        4: "Value[] attributes",
    },
    "Slot": {1: "string name", 2: "string[] tensors"},
    "Value": {
        1: "string name",
        3: "int32 i",
        4: "float f",
        5: "string s",
        6: "int32[] ints",
        7: "float[] floats",
        10: "bool b",
        11: "bool[] bools",
        13: "int64 long",
        15: "int64[] longs",
        16: "double[] doubles",
        17: "string variable",
        18: "string[] variables",
        19: "double double",
        20: "Scalar scalar",
        21: "Scalar[] scalars",
    },
    "Scalar": {2: "bool b", 3: "int64 i", 4: "double r"},
}


def _message_classes() -> dict[str, Any]:
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="paddle")
    for message, fields in _LAYOUT.items():
        described = file.message_type.add(name=message).field
        for number, declaration in fields.items():
            kind, name = declaration.split()
            label = field.LABEL_REPEATED if kind.endswith("[]") else field.LABEL_OPTIONAL
            entry = described.add(name=name, number=number, label=label)
            if (kind := kind.removesuffix("[]")) in _LAYOUT:
                entry.type, entry.type_name = field.TYPE_MESSAGE, kind
            else:
                entry.type = getattr(field, f"TYPE_{kind.upper()}")
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())


_CLASSES = _message_classes()
Program: Any = _CLASSES["Program"]
Tensor: Any = _CLASSES["Tensor"]
