import json

from tests.runtime.opt.fuzzing.trials import NUMBERS, REALS, conversions, flip_bytes, paddle_files

_OTHERS = (None, True, "", "x", "\ud800", 10**30, [], [1], [[]], {})


def damage(data, dice):
    """Mostly still JSON, so that the damage gets past the parser."""
    if dice.random() < 0.1:
        return flip_bytes(data, dice)
    document = json.loads(data)
    operations = document["program"]["regions"][0]["blocks"][0]["ops"]
    for _ in range(dice.randint(1, 3)):
        parent = operations
        while True:
            key = dice.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            if not (isinstance(parent[key], dict | list) and parent[key] and dice.random() < 0.97):
                break
            parent = parent[key]
        parent[key] = json.loads(json.dumps(dice.choice([*NUMBERS, *REALS, *_OTHERS])))
    return json.dumps(document).encode()


def batches(folder):
    return conversions(paddle_files("paddle-json", "inference.json", folder), damage)
