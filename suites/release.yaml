# The default policy of `harness signoff`. Copy it, and name your own devices, models and limits.
description: The built-in models on this machine.

devices: [local]
suites: [stress, nightly]
models:
  - name: ocr_rec
    gates: {model_size: 3MB, latency: {percentile: 90, under: 30ms}}
  - name: shufflenet_v2
    gates: {model_size: 10MB, latency: {percentile: 90, under: 100ms}}

accept_emulated: false
confidence: 95%
gates:
  regression: true
  failure_rate: {per_inference: 0.1%, per_load: 1%, per_process: 5%}
  growth: true
  slowdown: 15%
  peak_memory: 200MB
  versions: warn

waivers: []
# - {gate: latency, device: local, model: ocr_rec, reason: Why it may ship, expires: 2030-01-31}
