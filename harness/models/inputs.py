"""A model's inputs: as its file declares them, or else as the user does."""

from harness.core.errors import UsageError, unknown_name
from harness.core.model import Input, InputValue, Model, Source
from harness.formats import inspected
from harness.models import arrays, samples, shapes
from harness.models.shapes import Shapes

_NUMBERS = ("float16", "float32", "float64", "int", "uint", "bool")


def inputs_of(model: Model, tested: Source, original: Source, asked: Shapes) -> tuple[Input, ...]:
    """Those of the `original`, with any size that the `tested` file has fixed since."""
    inputs, own = _declared(original), {each.name: each for each in _declared(tested)}
    if len(inputs) == len(own) == 1:  # whatever a converter has named it
        own = {inputs[0].name: own.popitem()[1]}
    inputs = [_narrowed(each, own.get(each.name)) for each in inputs]
    inputs = inputs or _undeclared(model, tested, asked)
    shapes.check(model.name, inputs, model.shapes | asked)
    names = [each.name for each in inputs]
    if strangers := [name for name in model.values if name not in names]:
        raise UsageError(f"{model.name}: {unknown_name('input', strangers[0], names)}")
    for each in inputs:
        if not each.dtype.startswith(_NUMBERS):
            raise UsageError(
                f'{model.name}: the input "{each.name}" holds {each.dtype}. '
                "Only tensors of numbers can be tested."
            )
    return tuple(inputs)


def is_elastic(source: Source) -> bool:
    """Whether the file says that it takes other sizes, apart from the batch's."""
    return any(None in (each.shape or ())[1:] for each in _declared(source))


def _declared(source: Source) -> list[Input]:
    found = inspected(source.path).inputs
    return [Input.model_validate(each, from_attributes=True) for each in found]


def _narrowed(declared: Input, tested: Input | None) -> Input:
    """A converter may have moved the channels to the end."""
    if not (declared.shape and tested and tested.shape) or len(declared.shape) != len(tested.shape):
        return declared
    fixed = tested.shape
    orders = [fixed, (fixed[0], fixed[-1], *fixed[1:-1])] if len(fixed) > 2 else [fixed]
    for sizes in orders:
        pairs = list(zip(declared.shape, sizes, strict=True))
        if not any(old and new and old != new for old, new in pairs):
            return declared.but(shape=[old or new for old, new in pairs])
    return declared


def _undeclared(model: Model, source: Source, asked: Shapes) -> list[Input]:
    files = model.samples[0].inputs if model.samples else {}
    names = [*(files or model.shapes or asked)]
    if not names:
        damage = inspected(source.path).damage
        cure = (
            "each input with its shape, like --input-shape x=1,3,48,320, or under `shapes` in a "
            "catalog."
        )
        raise UsageError(
            f"{source.path}: {damage}.\nTo run it even so, name {cure}"
            if damage
            else f"cannot tell which inputs {model.name} has. Name {cure}"
        )
    inputs = [Input(name=name) for name in names]
    inputs += [_from_value(name, it) for name, it in model.values.items() if name not in names]
    paths = samples.named_files(model, inputs, model.samples[0]) if model.samples else {}
    saved = {name: path for name, path in paths.items() if arrays.is_array(path)}
    dtypes = {name: arrays.usual_type(arrays.load(path)) for name, path in saved.items()}
    return [each.but(dtype=dtypes.get(each.name, each.dtype)) for each in inputs]


def _from_value(name: str, value: InputValue) -> Input:
    numbers = value.range or value.numbers
    dtype = "int64" if all(isinstance(each, int) for each in numbers) else "float32"
    return Input(name=name, dtype=dtype, shape=(len(numbers),) if value.numbers[1:] else ())
