import onnx

from tests.runtime.opt.fuzzing.trials import change_a_field, conversions, flip_bytes
from tests.runtime.opt.large_models import FORMS, weights

NETWORK = """
<ir_version: 8, opset_import: ["" : 17]>
network (float[N,2,H,8] x) => (float[] y, float[] z)
<float[2,2,1,1] w = {1,2,3,4}, float[2] v = {1,2}, float[4] scales = {1,1,2,2}, int64[1] one = {1},
 int64[1] two = {2}, int64[8] pads = {0,0,1,0,0,0,0,2}, int64[4] times = {1,2,1,1}> {
    a = Conv<pads=[1,0,1,0], strides=[1,2], dilations=[1,1], group=1>(x, w, v)
    b = BatchNormalization<epsilon=0.1>(a, v, v, v, v)
    c = ConvTranspose<strides=[2,2], output_padding=[1,0]>(b, w)
    d = MaxPool<kernel_shape=[2,2], ceil_mode=1>(c)
    e = Resize<mode="linear">(d, "", scales)
    f = Pad<mode="edge">(e, pads)
    g = Tile(f, times)
    h = DepthToSpace<blocksize=2>(g)
    sizes = Constant<value_ints=[1,1,1,1]>()
    filled = ConstantOfShape(sizes)
    pooled = AveragePool<kernel_shape=[1,1], pads=[0,0,0,0], strides=[1,1]>(filled)
    y = Add(h, pooled)
    shape = Shape(b)
    channels = Slice(shape, one, two)
    rest = Constant<value_ints=[-1,4]>()
    wanted = Concat<axis=0>(channels, rest)
    i = Reshape(b, wanted)
    j = Transpose<perm=[1,2,0]>(i)
    k, l = Split<axis=1>(j)
    m = Gather<axis=1>(k, one)
    n = LayerNormalization<axis=-1>(m, v, v)
    o = ReduceMean<axes=[1], keepdims=0>(n)
    z = Softmax<axis=1>(o)
}
"""


def damage(data, dice):
    if dice.random() < 0.3:
        return flip_bytes(data, dice)
    model = onnx.ModelProto.FromString(data)
    for _ in range(dice.randint(1, 3)):
        change_a_field(dice.choice([model, *model.graph.node, *model.graph.initializer]), dice)
    return model.SerializeToString()


def batches(folder):
    files = []
    for name in ("onnx", "onnx-external", "onnx-constants", "onnx-qdq", *"abcd"):
        files.append(folder / name / "model.onnx")
        (folder / name).mkdir()
        if name in FORMS:
            FORMS[name](weights(33, 2), folder / name)
        else:
            onnx.save(onnx.parser.parse_model(NETWORK), files[-1])
    return conversions(files, damage)
