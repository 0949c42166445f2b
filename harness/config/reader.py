"""Any YAML file into a checked type, with errors that name the file, the line and the cure."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from harness.config.document import Document, Location
from harness.core.errors import UsageError, suggest

Checked = TypeVar("Checked", bound=BaseModel)

_SHOWN = 10
_WORDING = {
    "tuple_type": "should be a list, such as [a, b]",
    "list_type": "should be a list, such as [a, b]",
    "dict_type": "should be a mapping, such as {key: value}",
    "model_type": "should be a mapping, such as {key: value}",
    "string_type": "should be a single value",
    "bool_parsing": "should be true or false",
    "int_parsing": "should be a whole number",
    "float_parsing": "should be a number",
}


def read(path: Path, kind: type[Checked]) -> Checked:
    document = Document(path)
    try:
        return kind.model_validate(document.data, context={"folder": path.absolute().parent})
    except ValidationError as failure:
        # A mistyped key also leaves the right one missing, so it comes first.
        errors = sorted(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
        # A list whose only item is wrong is not too short as well.
        inside = {e["loc"][:n] for e in errors for n in range(len(e["loc"]))}
        errors = [e for e in errors if not (e["type"] == "too_short" and e["loc"] in inside)]
        lines = dict.fromkeys(_describe(error, document, kind) for error in errors[:_SHOWN])
        raise UsageError("\n".join(lines)) from None


def _describe(error: ErrorDetails, document: Document, kind: type[BaseModel]) -> str:
    at: Location = ()
    for step in error["loc"]:  # pydantic adds steps of its own, for the members of a union
        if (*at, step) in document.lines:
            at = (*at, step)
    place = f"{document.path}:{document.lines.get(at, 1)}"
    if "env" in at:  # whatever stands there may be a secret
        where = ".".join(map(str, at[: at.index("env") + 1]))
        return f"{place}: {where}: should map environment variables to values, as in {{NAME: x}}."
    if error["type"] == "extra_forbidden":
        key = str(error["loc"][-1])
        return f'{place}: unknown key "{key}". {suggest(key, _keys_at(kind, error["loc"][:-1]))}'
    return f"{place}: {'.'.join(map(str, at)) or 'the file'}: {explain(error)}"


def explain(error: ErrorDetails) -> str:
    """One of pydantic's complaints, in a user's words."""
    if error["type"] == "missing":
        return f'add the key "{error["loc"][-1]}".'
    if error["type"] == "value_error":
        return f"{str(error['ctx']['error']).rstrip('.')}."
    if error["type"] in ("enum", "literal_error"):
        valid = error["ctx"]["expected"].split("'")[1::2]
        return f'"{error["input"]}" is not valid. {suggest(str(error["input"]), valid)}'
    rule = _WORDING.get(error["type"], error["msg"].removeprefix("Input "))
    return f"{error['input']!r:.60} {rule}."


def _keys_at(kind: type[BaseModel], at: Location) -> set[str]:
    kinds = [kind]
    for step in at:  # a step that is no field is a list index or a name of the user's
        fields = [each.model_fields[str(step)] for each in kinds if step in each.model_fields]
        kinds = [inner for field in fields for inner in _models_in(field.annotation)] or kinds
    return {field.alias or name for each in kinds for name, field in each.model_fields.items()}


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
