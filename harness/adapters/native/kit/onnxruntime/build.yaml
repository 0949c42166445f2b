runtime: onnxruntime
formats: [onnx]
capabilities: [thread-lanes, shared-predictor, thread-count, clean-errors]
env: {ORT_DISABLE_TELEMETRY: "1"}
