runtime: paddlelite
# The light library aborts on Clone() and on errors, and does not promise that threads can share a
# predictor. To see what happens if your app shares one anyway, add shared-predictor.
capabilities: [thread-lanes, thread-count]
formats: [artifact]
# With OpenCL it computes in float16, and is judged as such:
# places: [cpu, opencl]
# To convert source models, name the converter of your release:
# converter: paddlelite@2.12
