import random
from collections import Counter
from itertools import count

from harness.runtime.opt import nb
from harness.runtime.opt.placement import place
from harness.runtime.opt.places import BUFFER, IMAGE
from harness.runtime.opt.quantisation.weights import quantise_weights
from tests.runtime import nb_bytes
from tests.runtime.engine.files import altered, graph_part, small_graph
from tests.runtime.opt.fuzzing.trials import NUMBERS, bounded, flip_bytes


def damage(data, dice):
    """Mostly with the checksums repaired, so that the damage reaches the parser."""
    graph, kind = graph_part(data), dice.randrange(8)
    if kind == 0:
        return flip_bytes(data, dice)
    if kind == 1:
        field = dice.choice(["format", "needs_size", "length", "graph_size"])
        return altered(data, **{field: dice.choice(NUMBERS) % 2**32})
    if kind < 5:
        return altered(data, graph=flip_bytes(graph, dice))
    width, damaged = dice.choice([4, 8]), bytearray(graph)
    for _ in range(dice.randint(1, 3)):
        at = dice.choice([at for at in range(len(graph) - 8) if graph[at + 1 : at + 4] == bytes(3)])
        damaged[at : at + width] = (dice.choice(NUMBERS) % 256**width).to_bytes(width, "little")
    return altered(data, graph=bytes(damaged))


def _outcome(data):
    try:
        graph = nb.read(data)
    except nb.FormatError:
        return "refused"
    graph.expanded().operators  # noqa: B018 (what every user of a graph does first)
    return "read"


def batches(folder):
    graph = small_graph()
    forms = graph, quantise_weights(graph, "int8"), place(graph, [IMAGE, BUFFER])
    files = [nb_bytes.write(form, "test") for form in forms]
    for seed in count():
        dice = random.Random(seed)
        with bounded(f"seed {seed}"):
            outcomes = Counter(_outcome(damage(dice.choice(files), dice)) for _ in range(300))
        yield outcomes
