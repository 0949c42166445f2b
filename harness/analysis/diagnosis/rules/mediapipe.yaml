# MediaPipe's graphs and tasks. The messages of the interpreter inside are in tflite.yaml.
rules:
  - kind: model-missing
    match:
      - 'Unable to open file at \S+'
      - 'ExternalFile must specify at least one of'
      - 'Can.t find file: \S+|could not read asset: |doesn.t have a slash in it'
    unless: 'errno=13\b'
  - kind: permission-denied
    match: 'Unable to open file at .*errno=13\b'
  - kind: out-of-memory
    match: 'Unable to map file to memory buffer, errno=12\b'
  - kind: model-truncated
    match: 'Provided file (offset|length \+ offset) .* actual file length'
  - kind: model-corrupt
    match:
      - 'Unable to (open zip archive|get zip archive info|read (the |associated )?file in zip archive)'
      - 'Could not build model from the provided pre-loaded flatbuffer'
      - 'requires specifying NormalizationOptions metadata'
  - kind: op-unsupported
    match: 'Unable to find Calculator "'
    advice: The graph names a calculator that was not linked in. Add it to the library's build.
  - kind: input-mismatch
    role: probable
    match:
      - 'Packet (type|timestamp) mismatch on|Input image must contain three channel|Input is too long for the model'
      - 'Only (4D tensors in BHWD layout are|RGB color space is) supported|assumed to have a single input'
      - 'RET_CHECK failure .*(shape\(\)|dims|num_(boxes|coords|classes)_)'
  - kind: gpu-unavailable
    role: probable
    match:
      - 'kGpuService.* was not provided'
      - 'Unable to initialize EGL|egl(GetDisplay|MakeCurrent|ChooseConfig)\(\) returned (error|no)'
      - 'GPU support is not available|GPU processing is disabled in build flags|Could not create GLES 2 context'
  - kind: unknown
    role: failure
    match:
      - 'CalculatorGraph::Run\(\) failed|Calculator::(Open|Process)\(\) for node .* failed'
      - 'RET_CHECK failure|MediaPipeTasksStatus=|Graph has errors|ValidatedGraphConfig Initialization failed'
    unless: '^W\d{4} '
  - role: harmless
    match:
      - 'Feedback manager requires a model with a single signature'
      - 'Could not create GLES 3 context'  # it goes on with version 2
      - 'All log messages before absl::InitializeLog'
