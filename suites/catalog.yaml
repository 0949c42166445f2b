# The shipped models. A catalog of your own overrides them by name: see docs/models.md.
models:
  ocr_rec:
    description: A small text-line recogniser in the style of PP-OCR; a built-in stand-in.
    task: text
    shapes: {x: [1, 3, 48, 320]}
    exports:
      onnx: {builtin: ocr_rec}
      paddle@2.6: {builtin: ocr_rec, packages: [paddlepaddle==2.6.2]}
      paddle@3.3: {builtin: ocr_rec, packages: [paddlepaddle==3.3.1]}

  shufflenet_v2:
    description: ShuffleNetV2 x1.0, untrained; its weights are seeded and calibrated.
    task: classification
    shapes: {x: [1, 3, 224, 224]}
    exports:
      onnx: {builtin: shufflenet_v2}
      paddle@2.6: {builtin: shufflenet_v2, packages: [paddlepaddle==2.6.2]}
      paddle@3.3: {builtin: shufflenet_v2, packages: [paddlepaddle==3.3.1]}

  ppocr_v4_rec:
    description: PP-OCRv4 mobile text recognition, from PaddlePaddle's Hugging Face repository.
    task: text
    shapes: {x: [1, 3, 48, 320]}
    pixels: {bgr: true}
    source:
      hub: PaddlePaddle/PP-OCRv4_mobile_rec
      files: [inference.json, inference.pdiparams, inference.yml]

  ppocr_v4_det:
    description: PP-OCRv4 mobile text detection, from PaddlePaddle's Hugging Face repository.
    task: mask
    shapes: {x: [1, 3, 320, 320]}
    pixels: {bgr: true, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}
    source:
      hub: PaddlePaddle/PP-OCRv4_mobile_det
      files: [inference.json, inference.pdiparams]

  ppocr_v5_rec:
    description: PP-OCRv5 mobile text recognition, from PaddlePaddle's Hugging Face repository.
    task: text
    shapes: {x: [1, 3, 48, 320]}
    pixels: {bgr: true}
    source:
      hub: PaddlePaddle/PP-OCRv5_mobile_rec
      files: [inference.json, inference.pdiparams, inference.yml]
