# TensorFlow Lite and LiteRT, with their delegates and converter.
rules:
  - kind: model-missing
    match:
      - 'Could not open ''[^'']+'''
      - 'Contents of \S+ does not (exist|point to)'
      - 'Unable to open (file at|asset)'
    unless: ['Permission denied', '''/(sys|proc|dev)/']
  - kind: model-truncated
    match: ['Model provided must have at least \d+ bytes', 'Mmap of .* failed with error .?22', 'Constant buffer \d+ specified an out of range offset']
  - kind: version-mismatch
    match:
      - 'Didn.t find op for builtin opcode .* version'
      - 'Op builtin_code out of range'
      - 'Model provided is schema version \d+ not equal'
      - 'Are you using (an )?old TFLite binary'
  - kind: model-corrupt
    match:
      - 'Model provided has model identifier'
      - '(not|isn.t) a valid (TensorFlow ?Lite |TFLite )?flatbuffer'
      - 'does not encode a valid (TensorFlow ?Lite |TFLite )?model'
      - 'Tensor \d+ (is invalidly specified in schema|specifies out of range buffer|has invalid \w+ parameters)'
      - 'No (subgraph|buffers) in the model|Did not get (tensors|operators)'
  - kind: op-unsupported
    match:
      - 'unresolved custom op'
      - 'Didn.t find (custom )?op for'
      - '(Select|Regular) TensorFlow op\S* .*not supported by this interpreter'
      - 'op is neither a custom op nor a flex op'
      - 'Some ops are not supported by the native TFLite runtime'
      - 'Some of the operators in the model are not supported'
  - kind: kernel-missing
    role: probable
    match:
      - 'Type .?\w+.? (\(\d+\) )?(is )?(not (currently )?supported|unsupported by op|is unsupported)'
      - 'Hybrid models are not supported'
      - 'lite/(micro/)?kernels/\S+ .*type\b.*(!=|was not true)'
  - kind: model-corrupt
    role: probable
    match: 'lite/(micro/)?kernels/\S+ Num(In|Out)puts\(node\)'
  - kind: op-unsupported
    role: probable
    match:
      - 'TfLiteGpuDelegate (Init|Prepare): .*(not supported|unsupported|No shader implementation|cannot be reduced)'
      - '(?-i)TfLiteGpuDelegate Init: [A-Z_2]+: '
      - 'TfLiteGpuDelegate Init: .*(has bad input dims|Batch size mismatch)'
  - kind: input-mismatch
    match:
      - 'Cannot (copy (to|from|between)|convert between) a TensorFlowLite (tensor|buffer)'
      - 'Cannot set tensor: (Dimension mismatch|Got (value|tensor) of type)'
      - 'num_input_elements != num_output_elements'
      - 'Given shapes.* are not broadcastable'
      - 'Attempting to resize (dimension|a fixed-size tensor)'
      - 'Input error: (Inputs should not|Can not resize|.* is not a valid name)'
      - 'Invalid input Tensor index'
      - 'lite/(micro/)?kernels/\S+ .*(dim|shape|NumElements|channel|_size\b).*(!=|was not true)'
      - 'Size of byte buffer and the shape do not match'
      - 'cannot (write|fill) (a )?Java array of \d+ bytes|numpy array had \d+ bytes but expected|not compatible with allocated tensor'
      - 'Tensor\.setTo \(package:tflite_flutter'  # the frame that copies an input in
      - 'DataType error: |Input tensor \d+ lacks data'
  - kind: out-of-memory
    match: ['Mmap of .* failed with error .?12\b', 'Arena size is too small', 'Failed to resize buffer\. Requested']
  - kind: gpu-compile
    match: ['Shader compilation failed', 'Failed to build program executable', 'Program is not properly linked']
  - kind: cache-mismatch
    match:
      - 'OpenCL driver changed, (cache|model) .*invalid'
      - 'weight cache.*(incompatible|mismatch|validation failed)'
      - 'Serialized model is corrupted'
  - kind: gpu-unavailable
    role: probable
    match: ['(Delegate|Error|Exception).*Can ?not open OpenCL library', 'OpenGL ES 3\.1 or (above|later) is required', 'TfLiteGpuDelegate Init: .*\begl[A-Z]']
  - kind: gpu-unavailable
    role: fallback
    match: ['Can ?not open OpenCL library', 'OpenCL library not loaded', 'Failed to initialize WebGPU environment', 'GPU (delegate|acceleration) (is )?(not supported|unsupported)']
  # A delegate that takes only part of a graph leaves the rest to the CPU, and says so as an error.
  - kind: op-unsupported
    role: hint
    match: ['(Following|Next) operations are not supported by \w+ delegate', 'delegate that only supports static-sized tensors']
  - kind: unknown
    role: failure
    match:
      - 'Node (number \d+ \(\w+\)|\w+ \(number \w+\)|\d+) failed to (prepare|invoke)|lite/\S+:\d+ .*( != |was not true)'
      - 'Failed to (apply \w* ?delegate|build the interpreter|allocate tensors|initialize the interpreter)'
      - 'Benchmarking failed|TfLiteGpuDelegate (Init|Prepare|Invoke): |Invoke called on model that is not'
  - role: harmless
    tag: tflite
    match: '(?-i)^[A-Z_2]+( \S+)?: '  # each such operator, with the reason
    after: 'operations are not supported by'
    unless: 'operations will run on|TfLite\w+Delegate'
  # LiteRT tries every accelerator at start, whichever was asked for.
  - role: harmless
    match:
      - 'Dispatch library directory is not set|accelerator could not be (dynamically )?loaded and registered'
      - 'LiteRtRegisterAccelerator\w+: undefined symbol|litert_shared_library\.h:\d+\]$'
