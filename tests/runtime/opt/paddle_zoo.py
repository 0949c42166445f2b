"""Run by a real Paddle: exports small networks that use its operators, with their answers.

Usage: paddle_zoo.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.quantization import QAT, QuantConfig
from paddle.quantization.quanters import FakeQuanterWithAbsMaxObserver
from paddle.vision import models


class Layers(nn.Layer):
    def __init__(self):
        super().__init__()
        self.branches = nn.LayerList(
            [
                nn.Conv2D(3, 4, (3, 2), stride=(2, 1), padding=[1, 0, 2, 1], dilation=(1, 2)),
                nn.Conv2D(3, 6, 4, stride=2, padding="SAME", groups=3),
                nn.Conv2DTranspose(3, 2, 3, stride=2, padding=1, output_padding=1),
                nn.Conv2DTranspose(3, 3, 2, stride=2, groups=3),
                nn.MaxPool2D(3, 2, ceil_mode=True),
                nn.AvgPool2D(3, 2, 1),
                nn.AvgPool2D(3, 2, 1, exclusive=False),
                nn.AdaptiveAvgPool2D(1),
                nn.Upsample(scale_factor=2),
                nn.Upsample(size=(7, 19), align_corners=False),
                nn.Upsample(scale_factor=1.5, mode="bilinear"),
                nn.Upsample(size=(5, 9), mode="bilinear", align_mode=1),
                nn.Upsample(size=(17, 9), mode="bilinear", align_corners=True),
                nn.Pad2D([1, 2, 0, 3], value=0.5),
                nn.Pad2D([1, 2, 2, 0], mode="reflect"),
                nn.Pad2D([2, 0, 1, 1], mode="replicate"),
                nn.PReLU(3),
                nn.InstanceNorm2D(3),
                nn.Sequential(nn.Conv2D(3, 8, 1), nn.GroupNorm(2, 8), nn.PixelShuffle(2)),
                nn.Dropout(0.25, mode="downscale_in_infer"),
            ]
        )

    def forward(self, x):
        return [branch(x) for branch in self.branches]


class Tensors(nn.Layer):
    def forward(self, x):
        a, b = paddle.split(x, [1, -1], axis=1)
        activations = [F.relu6, F.hardswish, F.hardsigmoid, F.silu, F.swish, F.leaky_relu, F.gelu]
        return [
            *(function(x * 3) for function in activations),
            F.gelu(x, approximate=True) + paddle.erf(x) - paddle.exp(x) * F.sigmoid(x),
            paddle.sqrt(paddle.abs(x)) / (paddle.square(x) + 1) + paddle.pow(x, 2) + x.tanh(),
            paddle.maximum(a, b) - paddle.minimum(a, b).clip(-0.5, 0.25),
            paddle.add_n(paddle.chunk(x, 3, axis=1)),
            paddle.scale(x, 2, 3, bias_after_scale=False),
            x[:, -1, 1:-1, ::2],
            paddle.stack([x, -x], -1).flatten(1, 2),
            a.squeeze(1).unsqueeze([0, 3]),
            a.tile([1, 3, 2, 1]),
            paddle.gather(x, paddle.assign(np.array([2, 0, 1, 2])), axis=1),
            x.sum([0, 2]) + x.mean([0, 2]) + x.max([0, 2]),
            F.softmax(x, 1),
            F.interpolate(a, size=[paddle.shape(x)[2] // 2, paddle.shape(x)[3] * 2]),
            F.pad(x, [0, 0, 1, 0, 0, 2, 1, 1]),
        ]


class Transformer(nn.Layer):
    def __init__(self):
        super().__init__()
        self.patches = nn.Conv2D(3, 16, 4, 4)
        self.token = self.create_parameter([1, 1, 16])
        self.block = nn.TransformerEncoderLayer(16, 2, 32, activation="gelu", normalize_before=True)

    def forward(self, x):
        patches = self.patches(x).flatten(2).transpose([0, 2, 1])
        token = self.token.expand([paddle.shape(x)[0], -1, -1])
        return self.block(paddle.concat([token, patches], 1))[:, 0]


def quantisation_aware():
    quanter = FakeQuanterWithAbsMaxObserver()
    training = QAT(QuantConfig(activation=quanter, weight=quanter))
    network = training.quantize(nn.Sequential(nn.Conv2D(3, 8, 3), nn.ReLU(), nn.Conv2D(8, 4, 3)))
    network(paddle.randn([8, 3, 36, 44]))
    for layer in network.sublayers():
        layer.zero_points = lambda: 0.0  # Paddle 3.3 fails on its own quanters' None.
    return training.convert(network, inplace=True)


NETWORKS = {
    "quantisation_aware": quantisation_aware,
    "layers": Layers,
    "tensors": Tensors,
    "transformer": Transformer,
    "mobilenet_v3": lambda: models.mobilenet_v3_small(scale=0.35, num_classes=10),
}

for name, make in NETWORKS.items():
    paddle.seed(0)
    network, x = make(), paddle.randn([2, 3, 36, 44])
    for layer in network.sublayers():
        layer._momentum = 0.0
    network(paddle.randn([8, 3, 36, 44]))  # Fits batch normalisation, or the outputs would vanish.
    network.eval()
    answers = network(x)
    folder = Path(sys.argv[1], name)
    fixed = make is quantisation_aware  # Paddle 3.3 exports such a network with no other shape.
    spec = paddle.static.InputSpec(x.shape if fixed else [None, 3, None, None], name="x")
    paddle.jit.save(network, str(folder / "inference"), [spec])
    answers = answers if isinstance(answers, list) else [answers]
    np.savez(folder / "answers.npz", *(tensor.numpy() for tensor in [x, *answers]))
