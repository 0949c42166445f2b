# Real ncnn on this machine. Some cells crash, and docs/runtimes.md explains why.
description: Files from two releases of pnnx, for one width or for any, on four releases of ncnn.

matrix:
  model: ocr_rec
  converter: [pnnx@20241223, pnnx@20261020]
  flags: ["", "inputshape2=[1,3,48,640]"]
  runtime: [ncnn@1.0.20240410, ncnn@1.0.20241226, ncnn@1.0.20250428, ncnn@1.0.20261020]
  device: local

reruns: 0
