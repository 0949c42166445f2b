# Real ncnn on this machine. docs/runtimes.md explains what it finds.
description: Files from pnnx, for one width or for any, on five ncnn releases.

matrix:
  model: ocr_rec
  converter: [pnnx@20241223, pnnx@20261020]
  flags:
    - "inputshape=[1,3,48,320]"
    - "inputshape=[1,3,48,320] inputshape2=[1,3,48,640]"
  runtime:
    - ncnn@1.0.20240410
    - ncnn@1.0.20241226
    - ncnn@1.0.20250428
    - ncnn@1.0.20261020
  device: local

reruns: 0
