# The in-tree engine and its converter.
rules:
  - kind: model-missing
    match: 'model file not found'
  - kind: model-truncated
    match: ['model file is truncated', 'model file changed while it was being read']
  - kind: model-truncated
    match: 'cut short or damaged, in weight'
  - kind: model-missing
    match: ['holds no model \(looked for', 'No such file or directory; name the model.s weights']
  - kind: model-corrupt
    match:
      - 'model file is corrupt'
      - 'not a whole (ONNX|Paddle) model'
      - 'not this model.s weights'
      - 'give an ONNX or a Paddle inference model'
  - kind: version-mismatch
    match: 'opset \d+ is too old'
  - kind: model-corrupt
    match: 'this is a Paddle-Lite model file'
    advice: >-
      The in-tree runtime reads only its own files. Use --build paddlelite@VERSION, or give the
      source model.
  - kind: version-mismatch
    match: 'version mismatch: the file has format'
  - kind: op-unsupported
    match: 'unsupported operators?: '
  - kind: op-unsupported
    role: probable
    match: '^error: \S+\.(onnx|pdmodel|json): .*(is|are) (not )?supported'
  - kind: kernel-missing
    match: 'no kernels for the targets'
  - kind: gpu-unavailable
    role: fallback
    match: 'opencl: (no driver|no image support): '
  - kind: gpu-unavailable
    role: fallback
    match: 'opencl: this is a static build'
    advice: >-
      Only a dynamically linked worker can load a driver. The harness builds one for Linux with
      glibc, and for a phone that has its vendor's OpenCL library.
  - kind: gpu-compile
    role: fallback
    match: 'opencl: the \w+ kernels do not compile'
  - kind: cache-mismatch
    role: fallback
    match: 'cache (mismatch|damaged|unreadable): '
    advice: Make the cache again for this chip, driver and runtime, with `harness cache build`.
  - kind: input-mismatch
    match: 'input mismatch: '
