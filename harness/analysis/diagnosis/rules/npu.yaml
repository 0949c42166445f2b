# Accelerators: QNN and SNPE on Hexagon, RKNN, NNAPI, Core ML and the Edge TPU.
rules:
  - kind: cache-mismatch
    match:
      - 'Using newer context binary on old SDK'
      - 'This rknn model is for \S+ but current platform|RKNN_ERR_TARGET_PLATFORM_UNMATCH'
      - 'QNN_CONTEXT_ERROR_BINARY_(VERSION|CONFIGURATION)'
      - 'Request feature arch with value \d+ unsupported'
  - kind: version-mismatch
    match:
      - 'Invalid RKNN model version|RKNN_ERR_(DEVICE_UNMATCH|INCOMPATI\w+)'
      - 'Stub lib id mismatch|Skel lib id mismatch'
      - 'Unsupported DLC (file )?version|error_code=312\b'
  - kind: model-corrupt
    match: ['invalid RKNN_MAGIC', 'error_message=Dlc read failure.*(archive|zip|format)']
  - kind: model-corrupt
    role: probable
    match: 'RKNN_ERR_MODEL_INVALID'
  - kind: npu-unavailable
    match:
      - 'Failed to (load skel|retrieve skel build id|create transport for device)'
      - 'Transport layer setup failed|DspTransport\S* .*failed|Unable to load Skel Library'
      - '(Unsupported|Unrecognized) (Snapdragon|SoC) ?Model|No Snapdragon SOC detected'
      - 'QNN SetupBackend failed|QNN_DEVICE_ERROR_\w+'
      - 'harness warning: .*libQnn\w+\.so'
      - 'libcdsprpc\.so.* not (found|accessible)'
      - '(SNPE|QNN) is NOT supported for (runtime|backend) (DSP|AIP|HTP)'
      - 'Unit Test on the (runtime|backend) (DSP|AIP|HTP): Failed'
      - 'error_message=Target runtime is not available|selected runtime is not available on this'
      - 'failed to open (rknpu module|rknn device)|RKNN_ERR_DEVICE_UNAVAILABLE'
      - 'Could not find the specified NNAPI accelerator|ANEURALNETWORKS_UNAVAILABLE_DEVICE'
      - 'NNAPI delegate requested but no accelerators available'
      - 'No (Edge ?TPU|EdgeTpu) (device )?(was )?(found|detected)|Failed to load delegate from libedgetpu'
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
      - 'RKNN: .*Unsupport(ed)? (\w+ )?op\b.*(in this librknn|please try updating)'
  # Partitioning prints these of every operator that it leaves to the CPU.
  - kind: op-unsupported
    role: hint
    match: ['Failed to validate op \S+ with error', 'QnnBackend_validateOpConfig failed']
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
    unless: 'ANEURALNETWORKS_OUT_OF_MEMORY'
  - kind: npu-compile
    role: probable
    match: 'error_message=Layer parameter value is invalid'
  - kind: out-of-memory
    match:
      - 'RKNN_ERR_MALLOC_FAIL|failed to (allocate (fd|handle), ret: -1, errno: 12|malloc npu memory)'
      - 'QNN_\w+_ERROR_MEM_ALLOC|fastrpc memory map for .* failed|Failed to find available PD'
  - kind: input-mismatch
    match:
      - 'param input size\(\d+\) < model input size|RKNN_ERR_INPUT_INVALID'
      - 'The input\[\d+\] need \d+dims input'
      - 'Size of input does not match network'
  - kind: unknown
    role: failure
    match:
      - 'failed to submit!|RKNN (init|run) failed|rknn_(init|run) (fail|error)|RKNN_ERR_(FAIL|TIMEOUT)'
      - 'error_code=[1-9]\d*; error_message=|QNN graph execute error|Graph Execution failure'
      - '(Returning error|Aborting) since (TFLite|NNAPI) returned failure|ResultCode: ANEURALNETWORKS_'
  - kind: unknown
    role: complaint
    match: ['^E RKNN', 'Qnn\w* <E> ', 'PF_VALIDATOR: ERROR']
  # FastRPC looks for these on every start, and seldom finds them.
  - role: harmless
    match:
      - '(apps_std_imp|log_config)\.c:\d+'
      - 'fopen\S* failed .*(testsig|\.farf|\.debugconfig)'
      - 'query RKNN_QUERY_INPUT_DYNAMIC_RANGE error'
