# OpenVINO and its plug-ins.
rules:
  - kind: model-missing
    match: ['Model file \S+ cannot be opened', 'Could not open the file: "']
  - kind: model-truncated
    match: ['Incorrect weights in bin file', 'Empty weights data in bin file']
  - kind: version-mismatch
    match:
      - 'Unsupported IR (file )?version'
      - 'Cannot create \w+ layer .* (from unsupported opset|id:\d+)'
  - kind: cache-mismatch
    match: 'Cannot import compiled blob'
  - kind: op-unsupported
    match:
      - 'No conversion rule found for operations'
      - 'OpenVINO does not support the following ONNX operations'
      - 'Unsupported operation of type'
  - kind: model-corrupt
    role: probable
    match: 'Unable to read the model.*(format|recognized)'
  - kind: input-mismatch
    match:
      - 'model input \(shape=.*incompatible'
      - 'input tensor size is not equal to (the )?model'
      - 'Port for tensor name \S+ was not found'
      - 'ParameterMismatch: Failed to set tensor|Failed to set input tensor with precision'
  - kind: npu-unavailable
    match: 'Device with "(NPU|VPU|MYRIAD)\S*" name is not registered|Can not init Myriad device'
  - kind: npu-unavailable
    match: 'No available (backend|devices)|ZE_RESULT_ERROR_UNINITIALIZED'
    after: 'intel_npu'
  - kind: gpu-unavailable
    match:
      - 'Device with "[GX]PU\S*" name is not registered'
      - '\[GPU\] (Context was not initialized|Can.t get \w+ property as no supported devices)'
  - kind: gpu-compile
    match: '\[GPU\] Program build failed'
  - kind: npu-compile
    match:
      - 'L0 (pfnCreate\d?|createGraph) result: ZE_RESULT_ERROR'
      - 'Upper bounds are not specified for node'
      - '^loc\(.*\): error: |\[(NPU_VCL|vpux-compiler)\].*(fail|error)'
      - 'Failed to compile network\. L0|Failed to compile\. No more devices are left'
    unless: 'OUT_OF_\w+_MEMORY'
  - kind: out-of-memory
    match: 'ZE_RESULT_ERROR_OUT_OF_\w+_MEMORY|Exceeded max size of memory (object )?allocation|\[GPU\] out of GPU resources'
  - kind: unknown
    role: failure
    match: ['Exception from src.(inference|plugins|core|frontends)', 'Check ''.*'' failed at src']
