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

# A release that says what it lacks is expected to. A crash or a wrong answer never is.
expect:
  - converter: [paddlelite@2.10, paddlelite@2.11]
    kinds: [op-unsupported]
    reason: These converters lack operators for x86, such as matmul_v2.
  - runtime: [paddlelite@2.10, paddlelite@2.11]
    kinds: [op-unsupported, kernel-missing]
    reason: These runtimes lack kernels that later converters choose.

reruns: 0
