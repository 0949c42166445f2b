# Accelerators: QNN and SNPE on Hexagon, RKNN, NNAPI, Core ML and the Edge TPU.
# `error_code` is SNPE's, as DlError.h lists them; `ret` is RKNN's, as in rknn_api.h.
rules:
  - kind: cache-mismatch
    match:
      - 'Using newer context binary on old SDK'
      - 'This rknn model is for \S+ but current platform|RKNN_ERR_TARGET_PLATFORM_UNMATCH'
      - 'QNN_CONTEXT_ERROR_BINARY_(VERSION|CONFIGURATION)'
      - 'Request feature arch with value \d+ unsupported'
      - 'rknn model does not match the RKNPU hardware|Can.t create context from binary|QNN context cache is invalid'
      - 'error_code=150[01]\b'
  - kind: version-mismatch
    match:
      - 'Invalid RKNN model version|RKNN_ERR_(DEVICE_UNMATCH|INCOMPATI\w+)'
      - 'Stub lib id mismatch|Skel lib id mismatch'
      - 'rknn_query, info_len\(\d+\) < sizeof|Mismatch driver version'
      - 'Qnn .*version [\d.]+ is (not supported|mismatched)\. The minimum|Unsupported dispatch runtime version|Unable to find a valid interface'
      - 'Unsupported DLC (file )?version|error_code=312\b'
  - kind: model-corrupt
    match: ['invalid RKNN_MAGIC|Invalid RKNN format', 'error_message=Dlc read failure.*(archive|zip|format)']
  - kind: model-corrupt
    role: probable
    match: ['RKNN_ERR_MODEL_INVALID|rknn_init \w+\W+ret ?= ?-6\b', 'error_code=3(0[0257-8]|11)\b']
  - kind: model-missing
    role: probable
    match: 'error_code=(102|310)\b|Error while opening the container file'
  - kind: npu-unavailable
    match:
      - 'Failed to (load skel|retrieve skel build id|create transport for device)'
      - 'Transport layer setup failed|DspTransport\S* .*failed|Unable to load Skel Library'
      - '(Unsupported|Unrecognized) (Snapdragon|SoC) ?Model|No Snapdragon SOC detected'
      - 'QNN SetupBackend failed|QNN_DEVICE_ERROR_\w+'
      - 'harness warning: .*libQnn\w+\.so'
      - 'libcdsprpc\.so.* not (found|accessible)|failed to load lib[ac]dsprpc'
      - '(SNPE|QNN) is NOT supported for (runtime|backend) (DSP|AIP|HTP)'
      - 'Unit Test on the (runtime|backend) (DSP|AIP|HTP): Failed'
      - 'error_message=Target runtime is not available|selected runtime is not available on this'
      - 'failed to open (rknpu module|rknn device)|RKNN_ERR_DEVICE_UNAVAILABLE|rknn_init, (driver open|server connect) fail'
      - 'Could not find the specified NNAPI accelerator|ANEURALNETWORKS_UNAVAILABLE_DEVICE'
      - 'NNAPI delegate requested but no accelerators available'
      - 'No (Edge ?TPU|EdgeTpu) (device )?(was )?(found|detected)|Failed to load delegate from libedgetpu'
      - 'Failed to create device_handle|Device Creation failure|No (usable Dispatch runtime|dispatch library) found'
      - 'Nnapi.*Compute is not supported in this build'
  - kind: npu-unavailable
    role: probable
    match: 'error_code=(500|9(04|08|1[01])|14(04|08|10))\b|rknn_init \w+\W+ret ?= ?-3\b'
  # FastRPC reports these of optional services too.
  - kind: npu-unavailable
    role: hint
    match: ['remote_handle(64)?_(open|invoke)\w* failed', 'SSR Detected', 'Failed to create device']
  - kind: npu-unavailable
    role: fallback
    match:
      - '(Selected|DSP|NPU|HTP) runtime not (present|available).*Falling back'
      - 'nnapi error: (unable to open library|requires android sdk version)'
      - 'Hexagon Delegate is not supported|Failed to fetch Hexagon NN version'
      - '(Nnapi|QNN|CoreML)ExecutionProvider\S* is not (in )?available'
  - kind: op-unsupported
    match:
      - 'No backend could validate Op='
      - 'Op code \d+ is currently not delegated to NNAPI'
      - 'Meet unsupported \w* ?operator'
      - 'No translation registered for op type'
      - 'error_code=(301|303|(6|7|8|9|10|14)0[01]|1009)\b|NNAPI was requested, but dependent sized'
      - 'RKNN: .*Unsupport(ed)? (\w+ )?op\b.*(in this librknn|please try updating)'
  # Partitioning prints these of every operator that it leaves to the CPU.
  - kind: op-unsupported
    role: hint
    match: ['Failed to validate op \S+ with error', 'QnnBackend_validateOpConfig failed', 'is only supported since HAL version']
  - kind: npu-compile
    match:
      - 'Failed to finalize (QNN )?graph|Graph Finalize failure|Fail to compile QNN graph'
      - 'graph prepare (\w+ )*failed|could not create op\b|preparation failed with err'
      - 'greater than the TCM size|not sufficiently tiled to fit in TCM'
      - 'QnnGraph_(addNode|finalize)\(\) failed|QNN_GRAPH_ERROR_INVALID_OP_CONFIG'
      - 'NN ?API returned error \w+ at line \d+ while (\w+ )+(NNAPI )?(compilation|model|operand|operation)'
      - '(model_builder\.cc.*|on compilation finish.*)ANEURALNETWORKS_(BAD_DATA|OP_FAILED)'
      - 'ANECCompile\(\) FAILED|MILCompilerForANE error|Error compiling model: .*(espresso|mlmodel)'
      - 'REGTASK: The bit width of field value exceeds the limit'
      - 'SocModel doesn.t support FP16|MODEL_GRAPH_OP_VALIDATION_ERROR'
      - 'Failed to add node to Qnn Graph|Graph Prepare failure|Failed in composeGraphs'
      - 'model cannot run using current set of target devices'
    unless: 'ANEURALNETWORKS_OUT_OF_MEMORY'
  - kind: npu-compile
    role: probable
    match: 'error_message=Layer parameter value is invalid|error_code=((9|14)0[23]|100[2-6])\b'
  - {kind: gpu-compile, match: 'error_code=804\b'}
  - kind: out-of-memory
    match:
      - 'RKNN_ERR_MALLOC_FAIL|failed to (allocate (fd|handle), ret: -1, errno: 12|malloc npu memory)'
      - 'QNN_\w+_ERROR_MEM_ALLOC|fastrpc memory map for .* failed|Failed to find available PD'
      - 'Failed to map weights buffer to device|Could not allocate persistent weights buffer'
      - 'error_code=15\b|rknn_init \w+\W+ret ?= ?-4\b'
  - {kind: out-of-memory, role: hint, match: 'rpcmem \w* ?allocation error|error: .*ION_IOC_ALLOC'}
  - kind: input-mismatch
    match:
      - 'param input size\(\d+\) < model input size|RKNN_ERR_INPUT_INVALID'
      - 'The input\[\d+\] need \d+dims input'
      - 'Size of input does not match network'
      - 'error_code=(10[56]|203|21[019]|40[45]|1412)\b|rknn_inputs?_set (fail|error)'
  - kind: unknown
    role: failure
    match:
      - 'failed to submit!|RKNN (init|run) failed|rknn_(init|run) (fail|error)|RKNN_ERR_(FAIL|TIMEOUT)'
      - 'error_code=[1-9]\d*; error_message=|QNN graph execute error|qnn_graph_execute failed|Graph Execution failure'
      - '(Returning error|Aborting) since (TFLite|NNAPI) returned failure|ResultCode: ANEURALNETWORKS_'
  - kind: unknown
    role: complaint
    match: ['^E RKNN', 'Qnn\w* <E> ', 'PF_VALIDATOR: ERROR']
  # FastRPC looks for these on every start, and seldom finds them.
  - role: harmless
    match:
      - '(apps_std_imp|log_config)\.c:\d+'
      - 'fopen\S* failed .*(testsig|\.farf|\.debugconfig)'
      - 'RKNNAPI: (RKNN VERSION|API: |DRV: |====)|Unkown op target: 0'
      - 'query RKNN_QUERY_INPUT_DYNAMIC_RANGE error'
