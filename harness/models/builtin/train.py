"""Train `ocr_rec` on drawn lines and write its weights. Needs torch, which the harness does not.

With torch==2.13.0, it takes about five minutes on one core: python -m harness.models.builtin.train
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from harness.models import drawing
from harness.models.builtin.recogniser import ALPHABET, EPSILON, ocr_rec_logits

Tensor = Any
BATCH, HEIGHT = 24, 48


class TorchLayers:
    """`recogniser.Layers` in torch. Each weight is made when it is first asked for."""

    def __init__(self) -> None:
        self.weights: dict[str, Tensor] = {}

    def _weight(self, name: str, *shape: int, mean: float = 0, spread: float = 0) -> Tensor:
        if name not in self.weights:
            learned = not name.endswith((".mean", ".variance"))
            self.weights[name] = (mean + spread * torch.randn(shape)).requires_grad_(learned)
        return self.weights[name]

    def conv_norm(
        self, name: str, x: Tensor, shape: tuple[int, int, int], stride: Any, groups: int
    ) -> Tensor:
        out, depth, size = shape
        kernel = self._weight(f"{name}.weight", *shape, size, spread=0.6 * depth**-0.5 / size)
        return functional.batch_norm(
            functional.conv2d(x, kernel, None, stride, size // 2, 1, groups),
            self._weight(f"{name}.mean", out),
            self._weight(f"{name}.variance", out, mean=1),
            self._weight(f"{name}.scale", out, mean=1),
            self._weight(f"{name}.bias", out),
            training=True,
            momentum=0.02,
            eps=EPSILON,
        )

    def linear(self, name: str, x: Tensor, shape: tuple[int, int]) -> Tensor:
        weight = self._weight(f"{name}.weight", *shape, spread=0.5 * shape[0] ** -0.5)
        return x @ weight + self._weight(f"{name}.bias", shape[1])

    def layer_norm(self, name: str, x: Tensor, size: int) -> Tensor:
        scale, bias = (
            self._weight(f"{name}.scale", size, mean=1),
            self._weight(f"{name}.bias", size),
        )
        return functional.layer_norm(x, (size,), scale, bias, EPSILON)

    def softmax(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def reshape(self, x: Tensor, shape: tuple[int, ...]) -> Tensor:
        return x.reshape([size or x.shape[axis] for axis, size in enumerate(shape)])

    hard_swish = staticmethod(functional.hardswish)
    swish = staticmethod(functional.silu)
    average_pool = staticmethod(functional.avg_pool2d)
    add = staticmethod(torch.add)
    scale = staticmethod(torch.mul)
    matmul = staticmethod(torch.matmul)
    transpose = staticmethod(torch.permute)


def batch_loss(layers: TorchLayers, rng: np.random.Generator) -> Tensor:
    # Narrow lines are cheap and teach as much for each character; wide ones teach attention.
    width = int(rng.choice([64, 96, 128, 192, 320], p=[0.15, 0.3, 0.3, 0.15, 0.1]))
    lengths = [int(rng.integers(1, 13)) if rng.random() < 0.25 else None for _ in range(BATCH)]
    images, texts = zip(*(drawing.line(rng, HEIGHT, width, n) for n in lengths), strict=True)
    x = torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2) / 127.5 - 1
    x += torch.randn(x.shape[1:]) * torch.rand(BATCH, 1, 1, 1) * 0.06
    scores = ocr_rec_logits(layers, x).log_softmax(-1).transpose(0, 1)
    classes = torch.tensor([ALPHABET.index(character) + 1 for character in "".join(texts)])
    return functional.ctc_loss(
        scores, classes, [len(scores)] * BATCH, [len(text) for text in texts], zero_infinity=True
    )


def train(steps: int, seed: int) -> dict[str, Any]:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    layers = TorchLayers()
    batch_loss(layers, rng)  # makes the weights
    learned = [weight for weight in layers.weights.values() if weight.requires_grad]
    optimiser = torch.optim.AdamW(learned, weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, steps, pct_start=0.15)
    for step in range(steps):
        optimiser.zero_grad()
        loss = batch_loss(layers, rng)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(learned, 2.0)
        optimiser.step()
        schedule.step()
        if step % 200 == 0:
            print(f"step {step} of {steps}: loss {loss.item():.4f}", flush=True)
    return {name: weight.detach().numpy() for name, weight in layers.weights.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train ocr_rec and write its weights.")
    parser.add_argument("--steps", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=2024)
    parser.add_argument("--out", type=Path, default=Path(__file__).with_name("ocr_rec.npz"))
    arguments = parser.parse_args()
    np.savez(arguments.out, **train(arguments.steps, arguments.seed))
