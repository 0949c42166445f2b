# OpenCL, Vulkan, OpenGL, Metal and CUDA, whichever runtime calls them.
rules:
  - kind: cache-mismatch
    match: ['CL_INVALID_BINARY', 'clCreateProgramWithBinary.*(fail|error|-42)']
  - kind: gpu-compile
    match:
      - 'CL_(BUILD|COMPILE|LINK)_PROGRAM_FAILURE|CL_INVALID_BUILD_OPTIONS|CL_COMPILER_NOT_AVAILABLE|CL_INVALID_(KERNEL_NAME|PROGRAM_EXECUTABLE)'
      - 'clBuildProgram.*(fail|error|-11\b)'
      - '(failed to|could not) (compile|link|build) (the )?(\w+ )?(shader|OpenCL (kernel|program))'
      - 'error: \S+\.cl:\d+:\d+|\.cl:\d+:\d+: error: '
      - 'MTLLibraryErrorDomain|NVRTC_ERROR_COMPILATION'
  - kind: out-of-memory
    match:
      - 'CL_OUT_OF_HOST_MEMORY|CL_MEM_OBJECT_ALLOCATION_FAILURE|GL_OUT_OF_MEMORY'
      - 'VK_ERROR_OUT_OF_\w+_MEMORY|vkAllocateMemory failed'
      - 'CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation|CU(BLAS|DNN)_STATUS_ALLOC_FAILED'
  - kind: out-of-memory
    role: probable
    match: 'CL_OUT_OF_RESOURCES'
  - kind: kernel-missing
    match: 'no kernel image is available for execution'
  - kind: gpu-unavailable
    role: probable
    match:
      - 'CL_(DEVICE_NOT_(FOUND|AVAILABLE)|PLATFORM_NOT_FOUND_KHR|INVALID_PLATFORM)'
      - 'clGetPlatformIDs.*(fail|error|returned -|-1001)'
      - 'No (supported )?OpenCL (platform|device)s?\b'
      - 'VK_ERROR_(INCOMPATIBLE_DRIVER|INITIALIZATION_FAILED)'
      - 'no CUDA-capable device is detected|CUDA driver version is insufficient|Found no NVIDIA driver'
      - 'eglInitialize.*failed|EGL_NOT_INITIALIZED'
    unless: 'external/local_xla|stream_executor'
  - kind: gpu-unavailable
    role: fallback
    match:
      - 'lib(OpenCL|GLES_mali|PVROCL|vulkan)\S*\.so.*(not found|not accessible|cannot open shared object)'
      - '(OpenCL|GPU|Vulkan) (is )?(not available|unavailable|not supported).*(fall(ing|s)? ?back|using|use) .*CPU'
  - role: harmless
    match: 'libEGL warning|MESA-LOADER: failed to open'
  - kind: gpu-unavailable
    match: '(UnsatisfiedLinkError|CANNOT LINK|error while loading).*lib(OpenCL|GLES_mali)\S*\.so.*not accessible'
