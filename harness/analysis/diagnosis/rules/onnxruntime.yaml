# ONNX Runtime, its execution providers, and the onnx package.
rules:
  - kind: model-missing
    match: ['NO_SUCHFILE', 'Load model .*failed.*File doesn.t exist', 'External data path does not exist', 'Invalid fd was supplied']
  - kind: model-truncated
    match: ['External initializer.*out of bounds', 'ReadFile.*unexpected end of file']
  - kind: cache-mismatch
    match:
      - '(EPContext|context (binary|cache)|cached Qnn).*(fail|mismatch|incompatible|not compatible)'
      - 'Failed to (create context from binary|load from EpContext)'
      - 'could not deserialize engine from'
  - kind: version-mismatch
    match:
      - 'Unsupported model IR version'
      - 'ir_version.* is higher than'
      - 'Opset \d+ is under development'
      - 'only \*?guarantees\*? support for models stamped with official released'
      - 'ORT format model version .* is not supported'
      - '(requested API|given) version \[\d+\] is not (available|supported)'
      - 'Unrecognized attribute: \S+ for operator'
      - 'Unsupported (ONNX )?opset version'
    unless: '\[W:onnxruntime'
  - kind: model-corrupt
    match:
      - 'INVALID_PROTOBUF|Protobuf parsing failed|protobuf.*DecodeError|Error parsing message'
      - 'ORT model verification failed'
      - 'No graph was found in the protobuf|ModelProto does not have a graph'
      - 'Missing opset in the model'
      - 'ONNX format model is not supported in this build'
  - kind: op-unsupported
    match: ['is not a registered function/op', 'No Op (or Function )?registered for', 'No (opset import|schema registered) for']
  - kind: kernel-missing
    match:
      - 'Could not find an implementation for'
      - 'Failed to find kernel (for|def hash)'
      - 'Failed to find op_id'
      - 'ONNXRuntimeError.*NOT_IMPLEMENTED|ORT_NOT_IMPLEMENTED'
    unless: '\[[VIW]:onnxruntime'
  - kind: out-of-memory
    match: ['Failed to allocate memory for requested buffer', 'Available memory of \d+ is smaller than requested']
  - kind: optimiser-defect
    match:
      - 'Exception during initialization: \S*core.optimizer.\w+\.cc:\d+'
      - 'Node \(\w*Fusion\w*\) Op .*ShapeInferenceError'
    unless: 'bad_alloc|Failed to allocate'
  - kind: input-mismatch
    match:
      - 'Got invalid dimensions for input'
      - 'Invalid rank for input'
      - 'Unexpected input data type'
      - 'Invalid (Feed )?(Input|Output) Name'
      - 'Required inputs .* are missing'
      - 'Model requires \d+ inputs'
      - 'Missing Input: '
      - 'Unknown input name'
      - 'input ''\S+'' is missing in ''feeds'''
      - 'input tensor cannot be reshaped'
      - 'Attempting to broadcast an axis by a dimension'
      - 'cannot broadcast on dim'
      - 'Input channels C is not equal to kernel channels'
      - '(MatMul|GEMM:) dimension mismatch'
      - 'Non concat axis dimensions must match'
      - 'Invalid input shape'
      - 'indices element out of data bounds'
      - 'Shape .* requires \d+ elements but the buffer has'
  - kind: model-corrupt
    role: probable
    match: ['INVALID_GRAPH', 'This is an invalid model', 'onnx\S*\.ValidationError']
  - kind: gpu-unavailable
    role: fallback
    match:
      - 'Failed to create (CUDA|Tensorrt|Dml|ROCM)ExecutionProvider'
      - 'Specified provider .* is not in available provider names'
  - role: harmless
    match:
      - 'Some nodes were not assigned to the preferred'
      - 'Removing initializer .* not used'
      - 'Error merging shape info.*lenient merge'
      - 'pthread_setaffinity_np failed'
      - 'GPU device discovery failed.*'
      - 'device_discovery\.cc.*Failed to open file'
      - '(cpuid_info warning|Unknown CPU vendor)'
