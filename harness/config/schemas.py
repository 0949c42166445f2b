"""JSON Schemas of the files that users type, for completion and checking in editors."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from harness.config.catalog import CatalogFile
from harness.config.devices import DevicesFile
from harness.config.matrix import MatrixSuite
from harness.config.policy import Policy
from harness.core.scenario import Suite

KINDS: dict[str, type[BaseModel]] = {
    "devices": DevicesFile,
    "catalog": CatalogFile,
    "stress": Suite,
    "matrix": MatrixSuite,
    "policy": Policy,
}

_SCALAR = {"type": ["string", "number", "boolean"]}


class _AsTyped(GenerateJsonSchema):
    """An editor sees a file before our reader has turned `30s` or `2.10` into anything."""

    def str_schema(self, schema: Any) -> JsonSchemaValue:
        return {**super().str_schema(schema), **_SCALAR}

    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        """A validator that comes first takes a short form: a scalar, or one item for a list."""
        full = super().function_before_schema(schema)
        if full.get("type") == "object":
            return {**full, "type": ["object", "string"]}
        return {"anyOf": [full, full.get("items", _SCALAR), _SCALAR]}


def schema(kind: str) -> JsonSchemaValue:
    made = KINDS[kind].model_json_schema(schema_generator=_AsTyped)
    return {"$schema": _AsTyped.schema_dialect, **made, "patternProperties": {"^x-": {}}}
