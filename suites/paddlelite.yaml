# Real Paddle-Lite on this machine. docs/paddle-lite.md explains what it finds.
# For a model of your own: harness matrix --suite paddlelite --model FOLDER
description: Files from five Paddle-Lite converters on five Paddle-Lite runtimes.

matrix:
  model: [ocr_rec, shufflenet_v2]
  converter: &releases
    - paddlelite@2.10
    - paddlelite@2.11
    - paddlelite@2.12
    - paddlelite@2.13rc0
    - paddlelite@2.14rc0
  precision: [fp32, int8-weights]
  runtime: *releases
  device: local

# What releases before 2.12 lack is known. The defects of later ones are left to fail.
expect:
  - model: &with_matmul [ocr_rec, shufflenet_v2, ppocr_v4_rec]
    converter: [paddlelite@2.10, paddlelite@2.11]
    kinds: [op-unsupported]
    reason: Before 2.12, the converter has no matmul_v2 for x86.
  - model: *with_matmul
    runtime: [paddlelite@2.10, paddlelite@2.11]
    kinds: [kernel-missing, version-mismatch]
    reason: Before 2.12, the runtime lacks operators that later converters write.
  - model: ppocr_v4_det
    converter: [paddlelite@2.11, paddlelite@2.12, paddlelite@2.13rc0, paddlelite@2.14rc0]
    runtime: paddlelite@2.10
    kinds: [kernel-missing]
    reason: Runtime 2.10 lacks the hard_swish kernel that later converters choose.

reruns: 0
