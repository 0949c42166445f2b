from harness.runtime.opt.readers.paddle_messages import Program
from tests.runtime.opt.fuzzing.trials import change_a_field, conversions, flip_bytes, paddle_files


def damage(data, dice):
    if dice.random() < 0.3:
        return flip_bytes(data, dice)
    program = Program.FromString(data)
    block = program.blocks[0]
    for operation in block.operations:  # Most attributes are Paddle's own bookkeeping.
        kept = [each for each in operation.attributes if not each.name.startswith(("op_", "with_"))]
        operation.ClearField("attributes")
        operation.attributes.extend(kept)
    for _ in range(dice.randint(1, 3)):
        change_a_field(dice.choice([block, *block.operations]), dice)
    return program.SerializeToString()


def batches(folder):
    return conversions(paddle_files("pdmodel", "inference.pdmodel", folder), damage)
