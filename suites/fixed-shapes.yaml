# What happens when an app feeds ncnn a width that the file was not made for. One cell is wrong,
# with no error, and docs/runtimes.md explains why.
description: Files from pnnx for a width of 640, of 320, and of any, each run at 640.

matrix:
  model: ocr_rec
  converter: pnnx
  flags:
    - "inputshape=[1,3,48,640]"
    - "inputshape=[1,3,48,320]"
    - "inputshape=[1,3,48,320] inputshape2=[1,3,48,480]"
  runtime: ncnn
  device: local

adjust:
  - {shapes: {x: [1, 3, 48, 640]}}

reruns: 0
