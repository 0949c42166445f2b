# MediaPipe's graphs and tasks. The messages of the interpreter inside are in tflite.yaml.
rules:
  - kind: model-missing
    match:
      - 'Unable to open file at \S+'
      - 'ExternalFile must specify at least one of'
      - 'Can.t find file: \S+|could not read asset: '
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
  - kind: gpu-unavailable
    role: probable
    match:
      - 'kGpuService.* was not provided'
      - 'Unable to initialize EGL|egl(GetDisplay|MakeCurrent|ChooseConfig)\(\) returned (error|no)'
      - 'GPU support is not available|GPU processing is disabled in build flags'
  - kind: unknown
    role: failure
    match:
      - 'CalculatorGraph::Run\(\) failed|Calculator::(Open|Process)\(\) for node .* failed'
      - 'RET_CHECK failure|MediaPipeTasksStatus=|Graph has errors|ValidatedGraphConfig Initialization failed'
    unless: '^W\d{4} '
  - role: harmless
    match:
      - 'Feedback manager requires a model with a single signature'
      - 'All log messages before absl::InitializeLog'
