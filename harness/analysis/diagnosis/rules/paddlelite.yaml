# Paddle-Lite: its converter (opt), its runtime, NNAdapter, and Paddle's own exports.
rules:
  - role: warning
    match:
      - 'warning: the version of opt that transformed'
      - 'version of opt: ?\S'
      - 'version of current Paddle-Lite: ?\S'
    advice: >-
      Converter and runtime versions differ. That alone is no failure, and often works;
      `harness matrix` checks the answers of this pair.

  # A failed write is reported as "Failed to read".
  - kind: disk-full
    match: ['fwrite\(.*== ?size', 'io\.cc:\d+ Write\]', 'Write file error:']
  - kind: model-truncated
    match: ['fread\(.*== ?size', 'Failed to read \d+ ?bytes', 'Read file error:', 'ReachEnd\(\).*Nothing to read', 'cur_ \+ size <= length']
    unless: ['fwrite\(', ' Write(:\d+)?\]']
  # The parser ran past the end of the file's bytes: the device has not run out of memory.
  - kind: version-mismatch
    match: 'No free memory of \d+'
    after: 'version of opt'
  - kind: model-truncated
    match: 'No free memory of \d+'

  - kind: model-missing
    match:
      - 'Check failed: \(?(file_|fp|fin\.is_open\(\)|file\.is_open\(\)).*(Unable to|Cannot|Can.t) open'
      - 'the (model|param) file .* is not exist'
      - 'weight file is not existed'
      - 'Error, Unsupported model format!'
      - 'NotFound.*Cannot open file .*(model|params)'
    unless: 'Permission denied'
  - kind: version-mismatch
    match:
      - 'Error: the version of opt that transformed'
      - 'Uns\w*ported (opt|model) meta_version'
      - 'has upgraded the naive-buffer model'
      - 'it != (attrs\(\)|attrs_|attr_types\(\)|outputs_|inputs_)\.end\(\)'
      - 'No attributes? called \S+ found'
      - 'Check failed: (param_\.xshape|\S*Has(Attr|Input|Output)\()'
      - '(Unsupported|Unknown) (attr|attribute|var|vartype) type'
  - kind: version-mismatch
    match: 'idx >= blocks\.size\(\)|idx < .*BlocksSize\(\)'
    after: 'Loading topology data from .*\.json'
    unless: 'Model is successfully loaded'
    advice: >-
      This converter cannot read the .json that Paddle 3 writes. Export with
      FLAGS_enable_pir_api=0, which gives a .pdmodel.
  - kind: model-corrupt
    match:
      - 'model format cannot be recognized'
      - 'Only version 0 is supported'
      - 'idx >= blocks\.size\(\)'
      - 'idx < .*BlocksSize\(\)'
      - 'Check failed: block_size'
      - 'Program verification failed'
      - 'No block (found!|exists in current program_desc)'
      - 'File format error: The version of params'
      - 'bytes size of param can not be zero'
      - 'size of param is out of range'
      - 'Cannot get an empty model buffer'
      - 'not allowed to load partial data'
      - 'Var name not equal: ParamDesc'
      - 'Check failed: .*Parse(Partial)?From(String|Array|Istream)'
      - '(Cannot|Failed to|Fail to) parse (tensor desc|program_?desc)'
  - kind: kernel-missing
    match:
      - 'kernel for .?\S+ is not supported by Paddle-?Lite'
      - 'No kernels? found for'
      - 'no kernel for kernel type'
      - 'Can.t find a \w+ kernel for'
      - 'Check failed: \(?!?(instruct\.|valid_)?kernels_?(\(\))?\.(empty|size)\(\)'
      - 'Check failed: it != kernels\.end\(\)'
      - 'There are no kernels which are registered'
  - kind: op-unsupported
    match:
      - '\d+ ops? (are|is) not supported on'
      - 'These unsupported ops are'
      - 'no Op found for'
      - 'there (are|is) \d+ ops? not supported'
      - 'because operator .?\S+ is not supported'
      - 'Please use Paddle-Lite lib with all ops'
      - 'there.s no operator called'
      - 'Operator \(?\S+ (is not|has not been) registered'
  - kind: converter-crash
    match: 'no type registered for kernel'
  - kind: out-of-memory
    match: ['no enough for mallocing', 'Error occurred in \S*malloc period', 'ResourceExhaustedError']
  - kind: input-mismatch
    match:
      - 'Invalid shape is given'
      - 'Check failed: \(?op_?->CheckShape\(\)'
      - 'dims\w*\[\w+\].* check failed!'
      - 'The network has \d+ (in|out)puts'
      - 'Model do not have input named'
      - 'You should call Resize interface first'
      - 'This tensor was not initialized'
      - 'Broadcast dimension mismatch'
      - 'number of input.s channels should be equal'
  - kind: input-mismatch
    role: probable
    match:
      - 'Check failed: .*(dims|shape|numel\(\)|production\(\))'
      - '(InferShape\w*|CheckShape|ValidateShape|ReInitWhenNeeded)(:\d+)?\] Check failed'
      - 'InvalidArgument.*(dimension|shape)'
    unless: '(_pass|_fuser|pattern_matcher)\.cc'
  - kind: kernel-missing
    role: probable
    match: '(\[F +\d+/|^F\d{4} ).*kernels/.*(unsupport|not support|not impl|no.? implement|only support)'

  - kind: cache-mismatch
    match:
      - '(\[F +\d+/|^F\d{4} ).*Invalid precomp\w+ OpenCL binary'
      - 'Cannot delete invalid precomp'
      - '(Failed to deserialize|deserialize.* failed).*cache'
      - 'cache.*(crc|magic).*(mismatch|not match|fail|invalid)'
  - kind: cache-mismatch
    role: fallback
    match: ['Invalid precomp\w+ OpenCL binary', 'precomp\w+ OpenCL binary.*(invalid|illegal|not match|inconsistent)']
  - kind: gpu-compile
    match: ['Program build error:', 'GetProgram failed, program_key']
  - kind: gpu-unavailable
    match:
      - 'RuntimeProgram(:\d+)?\].*opencl_valid: ?0'
      - '(\[F +\d+/|^F\d{4} ).*(opencl_valid: ?0|No OpenCL platform|OpenCL library|Cannot load symbol)'
      - '(platform|device)_ is not initialized!'
      - '(context|command_queue)_ create failed'
      - 'Please compile the lib with METAL'
  - kind: gpu-unavailable
    role: fallback
    match:
      - 'opencl_lib_found: ?0'
      - 'Found opencl library: ?0'
      - 'Failed to find and initialize OpenCL library'
      - '(is_opencl_backend_valid|opencl_valid|is_platform_init|is_device_init|dlsym_success): ?(0|false)'
      - 'No available OpenCL GPU device'

  - kind: converter-crash
    role: crash
    after: ['Loading topology data from', 'Model is successfully loaded', 'paddle_lite_opt', 'opt_(linux|mac)', '\./opt ']
    unless: 'Save the optimized model into'
    match:
      - 'Check failed'
      - '\[F +\d+/|^F\d{4} \d\d:'
      - 'Segmentation fault|core dumped|\bAborted\b|Abort trap|SIG(SEGV|ABRT|BUS|FPE)|段错误|核心已转储|已放弃'
      - '0xC0000(005|409|374|0FD)|exit (code|status) (134|139|-6|-11)\b'
  - kind: converter-crash
    role: probable
    match: '(optimizer/mir/|core/mir/|_pass\.cc|_fuser\.cc).*Check failed'
