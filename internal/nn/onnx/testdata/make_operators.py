"""Writes operators.zip: small graphs from x to y, each with the initializers "sample" and ONNX Runtime's "expected".

usage: make_operators.py
"""

import re
import zipfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

# name: (operator set, input shape, nodes). w3x4 is a random float32 tensor of that shape, p3 a positive one,
# h3x4 a float16 one, and i1_m2 the int64 list [1, -2]. A letter after the shape distinguishes two tensors.
CASES = {
    "winograd": (14, [1, 16, 7, 9], """a = Conv<pads=[1,1,1,1]>(x, w16x16x3x3, w16) b = Add(a, x) y = Relu(b)"""),
    "strided": (14, [1, 16, 7, 9], "y = Conv<pads=[1,1,1,1], strides=[2,1]>(x, w16x16x3x3)"),
    "asymmetric": (14, [1, 3, 8, 11], "y = Conv<pads=[0,2,1,0], strides=[3,2], dilations=[1,2]>(x, w5x3x2x3, w5)"),
    "normalization": (14, [1, 6, 9], """
        a = BatchNormalization(x, w6, w6b, w6c, p6) b = Relu(a) c = Conv<pads=[1,1]>(b, w4x6x3, w4)
        d = BatchNormalization<epsilon=0.1>(c, w4a, w4b, w4c, p4) e = Relu(d)
        y = BatchNormalization(e, w4d, w4e, w4f, p4a)"""),
    "residual_after_clamp": (14, [1, 5, 12], """
        a = Conv<pads=[4,4], dilations=[4]>(x, w5x5x3, w5) b = Relu(a) c = Add(x, b) y = Relu(c)"""),
    "broadcast_residual": (14, [1, 5, 12], """
        m = ReduceMean<axes=[2]>(x) a = Conv(m, w5x5x1) b = Add(a, x) c = Relu(b)
        d = Conv(c, w5x5x1a) e = Relu(d) y = Add(e, m)"""),
    "dense_block": (13, [1, 4, 7], """
        a = Conv(x, w2x4x1) b = Concat<axis=1>(x, a) c = Conv(b, w2x6x1) d = Concat<axis=1>(b, c)
        e = Concat<axis=1>(b, a) f = Conv(d, w3x8x1) g = Conv(e, w3x8x1a) y = Mul(f, g)"""),
    "segments": (13, [1, 4, 11], """
        a = AveragePool<kernel_shape=[5], strides=[5], ceil_mode=1, count_include_pad=1>(x)
        b = Unsqueeze(a, im1) c = Expand(b, i1_4_3_5) d = Reshape(c, i1_4_m1) e = Slice(d, i0, i11, i2)
        m = ReduceMean<axes=[-1]>(x) f = Add(m, e) g = Conv(f, w4x4x1) h = Sigmoid(g) k = Mul(x, h)
        n = Conv<pads=[1,1]>(e, w4x4x3) y = Sub(k, n)"""),
    "padded_pool": (13, [1, 3, 10], """
        a = AveragePool<kernel_shape=[4], strides=[3], pads=[1,2]>(x)
        b = AveragePool<kernel_shape=[4], strides=[3], pads=[1,2], count_include_pad=1>(x) y = Concat<axis=2>(a, b)"""),
    "products": (14, [1, 7, 6], """
        v = Cast<to=1>(h6x5) a = MatMul(x, v) b = Add(w5, a) c = Tanh(b) d = Flatten(c)
        e = Gemm<transB=1>(d, w4x35, w4) f = Gemm(e, w4x3) y = BatchNormalization(f, w3, w3a, w3b, p3)"""),
    "attention": (14, [1, 7, 6], """
        s = Mul(x, f40) a = Softmax<axis=1>(s) b = Pow(x, f2) c = Mul(a, b) d = ReduceSum<keepdims=0>(c, i1)
        e = Clip(d, f1) y = Sqrt(e)"""),
    "old_attributes": (11, [1, 4, 6], """
        a, b = Split<axis=1, split=[1,3]>(x) c = Softmax(b) d = Squeeze<axes=[1]>(a) e = Unsqueeze<axes=[0]>(d)
        f = ReduceSum<axes=[1]>(c) y = Add(e, f)"""),
    "new_attributes": (18, [1, 5, 6], """
        a, b = Split<axis=1, num_outputs=2>(x) c = ReduceMean(a, i1) d = ReduceMax(b, i1_2) e = Sub(c, d)
        n = ReduceL2(e, im1) y = Div(e, n)"""),
    "functions": (14, [1, 3, 5], """
        s = Mul(x, f100) a = Abs(s) b = Neg(a) c = Exp(b) d = Tanh(s) e = Sigmoid(s) f = Pow(a, p5)
        g = Clip(f, f0, f2) h = GlobalAveragePool(x) k = Exp(x) y = Concat<axis=2>(c, d, e, g, h, k)"""),
    "indices": (14, [1, 5, 6], """
        a = Slice(x, im1_1, im100_100, i1_2, im2_2) b = Gather<axis=2>(a, i2_0_m1_0) c = Pad(b, i0_1_2_0_0_1, f3)
        d = Transpose(c) e = Identity(d) y = Reshape(e, i0_2_m1)"""),
    "shape_arithmetic": (15, [1, 7, 6], """
        s = Shape<start=1>(x) n = ReduceProd(s) q = Div(n, i4) t = Concat<axis=0>(i1, q, im1)
        o = ConstantOfShape<value=int64[1] {1}>(i3) m = Equal(t, im1) u = Where(m, o, t)
        c = Cast<to=1>(q) k = Constant<value_floats=[0.5]>() a = ReduceMean(x) b = Mul(a, c) d = Add(b, k)
        y = Expand(d, u)"""),
    "long_sums": (14, [1, 200, 3], """
        a = Transpose<perm=[0,2,1]>(x) b = ReduceMean<axes=[2]>(a) c = ReduceSum(a, im1) y = Concat<axis=2>(b, c)"""),
}  # fmt: skip


def make_constant(name: str, random: np.random.Generator) -> np.ndarray:
    numbers = [int(number.replace("m", "-")) for number in re.findall(r"m?\d+", name)]
    match name[0]:
        case "i":
            return np.array(numbers, np.int64)
        case "f":
            return np.array(numbers[0], np.float32)
        case "p":
            return random.uniform(0.5, 2, numbers).astype(np.float32)
    return (random.normal(size=numbers) / 2).astype(np.float16 if name[0] == "h" else np.float32)


def main() -> None:
    random = np.random.default_rng(0)
    with zipfile.ZipFile(Path(__file__).with_name("operators.zip"), "w") as archive:
        for name, (opset, shape, nodes) in CASES.items():
            header = f'<ir_version: 8, opset_import: ["": {opset}]> g (float{shape} x) => (float[] y)'
            model, sample = onnx.parser.parse_model(f"{header} {{{nodes}}}"), random.normal(size=shape).astype("f")
            for constant in sorted(set(re.findall(r"\b[wphif]m?\d\w*", nodes))):
                model.graph.initializer.append(onnx.numpy_helper.from_array(make_constant(constant, random), constant))
            (expected,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": sample})
            for constant, value in (("sample", sample), ("expected", expected)):
                model.graph.initializer.append(onnx.numpy_helper.from_array(value, constant))
            archive.writestr(zipfile.ZipInfo(f"{name}.onnx"), model.SerializeToString())


if __name__ == "__main__":
    main()
