runtime: onnxruntime
formats: [onnx, ort]
capabilities: [thread-lanes, shared-predictor, thread-count, clean-errors]
unoptimised: {optimise: "off"}
without_arena: {arena: "off"}
env: {ORT_DISABLE_TELEMETRY: "1"}
