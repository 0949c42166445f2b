# The default suite of `harness matrix`. It has no device axis, so it runs on every device.
description: Files from each in-tree converter on each in-tree runtime.

matrix:
  model: [ocr_rec, shufflenet_v2]
  converter: [intree@0.1, intree@0.2, intree@0.3, intree@0.4, intree@0.5, intree]
  precision: [fp32, int8-weights, int8]
  runtime: [intree@0.1, intree@0.2, intree@0.3, intree@0.4, intree@0.5, intree]

exclude:
  - {converter: intree@0.1, precision: int8-weights}  # weight quantisation came with 0.2
  - {converter: [intree@0.1, intree@0.2], precision: int8}  # and full INT8 with 0.3
  - {model: shufflenet_v2, device: [loongarch-board, small-board, cortex-a9-board, cortex-a53-board]}
  - {device: quirky-phone}  # its habits have no bearing on versions

# The emulated lab's boards run under qemu, many times slower than hardware.
adjust:
  - model: ocr_rec
    device: &emulated
      [arm64-board, armv7-board, cortex-a9-board, cortex-a53-board, loongarch-board, small-board]
    shapes: {x: [1, 3, 48, 96]}
  - model: shufflenet_v2
    device: *emulated
    shapes: {x: [1, 3, 64, 64]}

expect:
  - converter: [intree@0.3, intree@0.4, intree@0.5, intree]
    runtime: [intree@0.1, intree@0.2]
    kinds: [version-mismatch, op-unsupported]
    reason: From 0.3, files use new fusions and kernels, unless --target_version names an older one.
  - precision: int8-weights
    runtime: intree@0.1
    kinds: [version-mismatch]
    reason: Quantised weights need the file format of 0.2.
