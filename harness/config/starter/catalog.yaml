# Your models and builds, beside the built-in ones. Paths are relative to this file.
models: {}
#  my_model:
#    source: ../models/my_model.onnx
#    shapes: {x: [1, 3, 224, 224]}
#    samples: [../samples]  # a folder of .npy files or pictures
builds: {}
#  shipped: paddlelite@2.12
