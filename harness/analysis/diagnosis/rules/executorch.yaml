# ExecuTorch. Its backend for Qualcomm's processors is in npu.yaml.
rules:
  - kind: model-truncated
    match:
      - 'File size is too small[.;]'
      - 'Program data size \d+ is too small|data may be truncated or corrupt'
      - '(File \S+|Segment \d+).* offset \d+ \+ size \d+ > (file_)?size'
  - kind: version-mismatch
    match: ['Program identifier ''ET\d\d'' != expected', 'constant_buffer path.* is disabled']
  - kind: model-corrupt
    match:
      - 'Program identifier .* != expected'
      - 'Program validation failed'
      - 'Root table offset \d+ is invalid'
      - 'Constant segment .*invalid for program'
      - 'Constant buffer (index )?\d+ (out of|invalid for) program|Segment index \d+ out of range'
      - 'Extended header may be corrupt|No segments in program|\.pte is likely malformed'
      - 'Failed to parse FlatTensor header|malformed PTD file'
  - kind: kernel-missing
    match:
      - 'Missing (operator|out variants): '
      - 'kernel ''\S+'' not found'
      - 'instructions don.t have corresponding operator registered'
      - 'Backend \w+ is not registered'
      - 'Unhandled dtype \w+ for'
  - kind: op-unsupported
    match: ['Unhandled node type: XNN', 'is not (Aten Canonical|in Core ATen opset)']
  - kind: npu-unavailable
    match: 'Backend (Qnn|CoreML|Neuropilot|Ethos|Enn|Openvino)\w* is not available'
  - kind: gpu-unavailable
    match: 'Backend (Vulkan|MPS|Metal|Cuda)\w* is not available'
  - kind: abi-mismatch
    match: 'Re-registering \S+.* from'
    advice: Two libraries in one process register the same operators. Link only one set of kernels.
  - kind: input-mismatch
    match:
      - 'Attempted to (resize a (static|bounded) tensor|change the tensor rank)'
      - 'Propagating input shapes failed'
      - 'Error (setting|resizing tensor at) input \d+'
      - 'input tensor should have the same scalar.?type|Input \d+ has unexpected scalar type'
      - 'Invalid number of inputs provided|input array must be same size as the number of method inputs'
      - 'Input \d+ (has not been set|was expected to (be|have))|input of method should have the same'
      - 'Input index \(\d+\) must be less than|No method named .* in program|Reshape Input Tensor Failed'
      - 'Tensors do not match: |Check failed \(.*(same_shape|broadcast|tensor_is_rank|indices|resize_tensor|\.(size|dim|numel)\()'
  # Built without its log, it gives only a status.
  - kind: kernel-missing
    role: probable
    match: '(ExecuTorch Error|failed with (status|error):?|executorch.*error:?) 0x14\b|torch module, error code: 20\b|Error::OperatorMissing'
  - kind: model-corrupt
    role: probable
    match: '(ExecuTorch Error|failed with (status|error):?|executorch.*error:?) 0x2[34]\b'
  - kind: out-of-memory
    role: probable
    match: '(ExecuTorch Error|failed with (status|error):?|executorch.*error:?) 0x(21|31)\b'
  - kind: model-missing
    role: probable
    match: '(ExecuTorch Error|failed with (status|error):?|executorch.*error:?|from\(\) failed:) 0x22\b'
  - kind: version-mismatch
    role: probable
    match: '(ExecuTorch Error|Init failed for backend \w+:) 0x30\b'
  - kind: input-mismatch
    role: hint
    match: '(ExecuTorch Error|forward failed with status|execute\(\) failed with error) 0x1[23]\b'
  - kind: unknown
    role: failure
    match:
      - 'ExecuTorch Error|method \w+ failed with status|^F [\d:.]+ executorch:'
      - 'Init failed for backend|KernelCall failed at|CALL_DELEGATE execute failed'
      - 'Failed parsing (optional )?tensor|XNN(PACK Delegate did not compile| Runtime invoke failed)'
  - kind: unknown
    role: complaint
    match: '^E [\d:.]+ executorch:'
  - role: harmless
    match: ['Overriding output data pointer allocated by memory plan', 'Output \d+ is memory planned', 'InternalConsistency verification requested']
  - role: success
    match: 'Model executed successfully'
