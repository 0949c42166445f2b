"""Damage to the agent's two formats, which are both records of text with a separator."""

import re

_EDGES = (0, 1, -1, 2, 63, 64, 65, 2**31 - 1, 2**31, -(2**31), 2**32, 2**61, 2**63 - 1, 10**30)
_WORDS = (b"", b" ", b"null", b"[]", b"{}", b'"../x"', b'"\\ud800"', b"1e999", b"NaN", b"0.5")
_WORDS += (b"[" * 2000, b"\xff")


def mutated(content, separator, rng):
    for _ in range(rng.choice((1, 1, 1, 2, 4))):
        content = rng.choice((_value, _value, _record, _bytes))(content, separator, rng)
    return content


def _value(content, separator, rng):
    values = list(re.finditer(rb'(?<=:)"[^"]*"|-?[\d.]+', content))
    if not values:
        return content
    value = rng.choice(values)
    edge, other = b"%d" % rng.choice(_EDGES), rng.choice(values)[0]
    new = rng.choice((edge, edge, other, rng.choice(_WORDS)))
    return content[: value.start()] + new + content[value.end() :]


def _record(content, separator, rng):
    records = content.split(separator)
    at, other = rng.randrange(len(records)), rng.choice(records)
    own = records[at]
    cut = own[: rng.randint(0, len(own))]
    records[at : at + 1] = rng.choice(([], [other], [cut], [other, own], [own] * 70))
    return separator.join(records)


def _bytes(content, separator, rng):
    at, size = rng.randint(0, len(content)), rng.choice((1, 1, 2, 8, 512))
    new = rng.choice((b"", bytes(size), rng.randbytes(size)))
    return content[:at] + new + (content[at + size :] if rng.random() < 0.9 else b"")
