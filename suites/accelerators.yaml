# docs/places.md and docs/caches.md explain the two kinds of grid. It runs on every device.
description: Each place on each device, and each device's compiled cache on each other.

matrix:
  model: [ocr_rec, shufflenet_v2]
  place: [cpu, opencl-image, opencl-half, opencl-buffer]

include:
  - {model: ocr_rec, place: cpu, cache: [host, each]}

# What is at stake here is whether a model runs at all, and small inputs show that.
adjust:
  - {model: ocr_rec, shapes: {x: [1, 3, 48, 96]}}
  - {model: shufflenet_v2, shapes: {x: [1, 3, 64, 64]}}

expect:
  - device: all:emulated
    place: [opencl-image, opencl-half, opencl-buffer]
    kinds: [place-fallback, gpu-unavailable]
    reason: The emulated lab has no OpenCL driver.
  - cache: other
    kinds: cache-mismatch
    reason: A cache is for the chip that it was made on.
