# MNN, ncnn, PyTorch Mobile, TensorRT, Core ML, TVM and ggml.
rules:
  - kind: model-missing
    match:
      - 'fopen \S+\.(param|bin) failed'  # ncnn
      - 'AAssetManager_open \S+ failed'
      - 'Can.t open file: ?\S+\.mnn'  # MNN
      - 'Create interpreter failed, open \S+ error|^Error for open \S+$|NULL file for create interpreter'
      - 'open file failed because of errno 2\b'  # PyTorch
      - 'The provided filename \S+ does not exist'
    unless: 'Permission denied'
  - kind: model-truncated
    match:
      - 'ModelBin read \w+( \w+)? failed'
      - 'mapped_file consumed \d+ != '
      - 'failed finding central directory'
      - 'data is not within the file bounds'  # ggml
      - 'unexpectedly reached end of file'
      - 'Create interpreter failed, \S+ is empty'
  - kind: cache-mismatch
    match:
      - 'engine plan file is (generated on an incompatible|not compatible)'
      - 'Bad (magic number|version code), expected'  # NNAdapter
      - 'crc32c mismatch, expected|No enough space for parsing Entry'
      - 'Version tag does not match'
      - 'Serialization assertion .*(version|magicTag|platform)'
      - '(Magic|Platform specific) tag (does not match|mismatch)'
  - kind: version-mismatch
    match:
      - 'param is too old, please regenerate'
      - 'model version (number )?\(?\d+\)? (is not|must be between)'
      - 'Attempted to read a PyTorch file with version'
      - 'Lite Interpreter ver\w+ number does not match'
      - 'model (specification|spec) version.*(not supported|unsupported|newer|only supports)'
      - 'Unsupported GGUF (file )?version'
      - 'unknown model architecture'
  - kind: version-mismatch
    match: 'ParamDict parse value failed'
    advice: >-
      The file may have settings that this ncnn cannot parse, such as the shape expressions that pnnx
      writes since 2025. Upgrade ncnn, or convert with an older pnnx. If neither helps, it is damaged.
  - kind: model-corrupt
    match:
      - 'Invalidate buffer to create (interpreter|MNN Module)'
      - 'Invalid Model, the \d+ op is empty'
      - 'Model has no oplist'
      - 'invalid layer_count or blob_count'
      - 'parse (magic|layer_count|layer_type|blob_count|bottom_count|top_count|\w+_name) failed'
      - 'ParamDict (load_param|parse \w+|read \w+) .*failed'
      - 'PytorchStreamReader failed'
      - 'parameter file has inconsistent content|Invalid net, for null oplist|ModelBin load type \d+ not implemented'
      - 'invalid magic (characters|number)'
  - kind: kernel-missing
    match:
      - 'Could not run ''\S+'' with arguments from the ''\w+'' backend'
      - 'Create execution error|^Unsupported data type!|opencl \w+put datatype not support'
      - 'not implemented for ''(Half|BFloat16|Long|Int|Byte|Char|Double)'''
  - kind: op-unsupported
    match:
      - 'layer \S+ not exists'
      - 'These Op Not Support'
      - 'Following ops cannot be found'
      - 'Unknown builtin op'
      - 'No importer registered for op'
      - 'Plugin not found, are the plugin name'
      - 'operators are not (supported|implemented) (for|in) frontend'
      - 'Exporting the operator .* is not supported'
  - kind: op-unsupported
    role: probable
    match: '^\w+ not supported yet!$|^Unsupported \w+ (step|axis|axes|mode|type|dims|scales)\b.*!$'  # onnx2ncnn
  - kind: op-unsupported
    role: hint
    match: ['Don.t support type ?\[?\w+', 'Unsupported (op|operator|operation|layer)\b', 'not supported yet!']
  - kind: out-of-memory
    match:
      - 'Acquire buffer size = -\d+'
      - 'Alloc (Buffer|Image) .*(error|failed)'
      - 'Memory not enough'
      - 'Memory alloc(ation)? failed|Alloc memory for const tensor error|execution invalid \(OOM\)|_allocTensor failed'
      - 'DefaultCPUAllocator: (not enough|can.t allocate) memory'
      - 'FATAL ERROR! \w* ?pool allocator.*out of memory'
  - kind: input-mismatch
    match:
      - 'Compute Shape Error'
      - 'Reshape error: \d+ -> \d+'
      - 'Broad ?cast error, dim'
      - 'Error: can.t find (in|out)put|Can.t find output \S+ from the model|Input type not match session'
      - 'expected input.* to have \d+ channels'
      - 'mat1 and mat2 shapes cannot be multiplied'
      - 'shape ''\[.*\]'' is invalid for input of size'
      - 'size of tensor a \(\d+\) must match'
      - 'does not satisfy any optimization profiles'
  - kind: gpu-unavailable
    role: fallback
    match:
      - 'Can.t Find type ?= ?\d+ backend, use \d+ instead'
      - 'OpenCL init error'
      - 'vk(CreateInstance|EnumeratePhysicalDevices) failed'
      - 'no vulkan device|load vulkan driver failed|no hal driver found|Can.t create Runtime: '
  - kind: gpu-compile
    match: ['compile.spir-?v.module failed', 'Unable to parse built-ins', 'vkCreate(ComputePipelines|ShaderModule) failed', 'Build program failed']
  - kind: cache-mismatch
    role: fallback
    match: ['Cache invalid, will be reset', '(pipeline|spirv) cache .*(hash mismatch|validation failed)']
  - kind: input-mismatch
    role: probable  # also what follows a layer that could not be made
    match: 'find_blob_index_by_name \S+ failed|Resize error for '
  - kind: unknown
    role: failure
    match:
      - 'network graph not ready|layer (load_model|load_param|create_pipeline|upload_model) .*failed|load_model error at layer'
      - 'Can.t run session because|Invalide Session|Runtime not valid for create session|^Error for \S+\.cpp, \d+'
      - 'GGML_ASSERT'
  # MNN looks for a cache before it has written one.
  - role: harmless
    match: 'Load Cache file error|Can.t open file: ?\S*cache'
