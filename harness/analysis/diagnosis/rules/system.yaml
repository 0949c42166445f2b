# What the kernel, the C library, shells and language runtimes print about any program.
rules:
  - kind: disk-full
    match:
      - 'No space left on device|\bENOSPC\b|Disk quota exceeded|database or disk is full'
      - 'File size limit exceeded|SIGXFSZ|File too large|not enough space on the disk|设备上没有空间'
  - kind: out-of-memory
    match:
      - 'std::bad_alloc|St9bad_alloc|: bad allocation|OutOfMemoryError|\b(Array)?MemoryError\b|Cannot allocate memory|\bENOMEM\b'
      - 'Out of memory: Kill|invoked oom-killer|oom-kill:|OOMKilled|oom_reaper: reaped'
      - 'Scudo (ERROR: (internal map failure|out of memory)|OOM)'
      - 'Terminated due to memory|EXC_RESOURCE.*MEMORY|ANEURALNETWORKS_OUT_OF_MEMORY'
      - '(out of memory|memory exhausted): cannot allocate'
    unless: 'static TLS block'
  - kind: out-of-memory
    role: probable
    match:
      - '\bout of memory\b'
      - '(failed|unable) to allocate (memory|\d+|.*(buffer|bytes))'
      - '\b(m|c|re)alloc(\(\d*\))? failed'
      # Nearly every SIGKILL that a user did not send is the kernel's, for memory.
      - '^Killed$|: line \d+: \d+ Killed|^\[\d+\]\+? \d* ?Killed|^已杀死$'
    unless: '\b(no|not|without|never|0) (\w+ )?out of memory'
  # Some libraries print only errno's number.
  - {kind: out-of-memory, role: probable, role_in_logcat: hint, match: '(fail|unable|cannot).*errno ?[=:]? ?12\b'}
  - {kind: disk-full, role: probable, role_in_logcat: hint, match: '(write|save|copy).*errno ?[=:]? ?28\b'}
  - {kind: descriptor-limit, role: probable, role_in_logcat: hint, match: '(fail|unable|cannot).*errno ?[=:]? ?24\b'}
  # Android ends cached apps for memory as a matter of course.
  - kind: out-of-memory
    role: probable
    match: ['\bKill(ing)? ''[^'']+'' \(\d+\).*(oom_score_adj|oom_adj|adj) (-\d+|\d|\d\d|[12]\d\d)\b']
  - kind: out-of-memory
    role: hint
    match: ['\bKill(ing)? ''[^'']+'' \(\d+\).*to free', 'exit (code|status) 137\b']
  - kind: descriptor-limit
    match: 'Too many open files|\bEMFILE\b|No file descriptors available'
  - kind: thread-limit
    role: probable
    match: ['pthread_create.*failed', 'can.?t start new thread|cannot start a thread|Thread creation failed']
  - kind: illegal-instruction
    match:
      - 'Illegal (hardware )?instruction|\bSIGILL\b|ILL_ILLOP[CN]|非法指令|trap invalid opcode'
      - '0xC000001D|exit (code|status) (132|-4)\b|EXC_BAD_INSTRUCTION|uncaught target signal 4\b'
      - 'compiled to use \S+ instructions, but these aren.t available'
    unless: 'handler|install'
  - kind: permission-denied
    match:
      - '(\.(nb|onnx|ort|tflite|mnn|param|pte|pdmodel|pdiparams)\b|model file).*(Permission denied|EACCES)'
      - '(PermissionError|adb: error|sh: |scp: |can.t execute|cannot (create|execute)).*(Permission denied|not permitted|Read-only file system)'
      - 'FileNotFoundException.*(EACCES|EPERM|Permission denied)'
      - 'failed to map segment.*not permitted|couldn.t map .* Permission denied'
      - 'Load model .*failed.*system error number 13\b'
    unless: '/(sys|proc)/'
  - kind: permission-denied
    role: probable
    role_in_logcat: hint
    match: 'Permission denied|\bEACCES\b|Read-only file system|权限不够'
    unless: ['/(sys|proc|dev)/', 'warn|\[W ', 'cpufreq|affinity|property|perf|ioctl|trace']
  - kind: permission-denied
    role: hint
    match:
      - 'Operation not permitted|SecurityException|Permission Denial'
      - 'avc: denied \{ (execute|execute_no_trans|execmod)'
  - kind: model-missing
    role: probable
    match:
      - '\.(nb|onnx|ort|tflite|mnn|param|pte|ptl|pdmodel|pdiparams|rknn|dlc|gguf|mlmodelc?|task|litertlm|binarypb)\b.{0,40}(No such file|ENOENT|not found|does(n.t| not) exist)'
      - '(No such file|FileNotFound|NoSuchFile|cannot stat|(cannot|can.t|could not|failed to|unable to) (open|find)|not found).*(\.(nb|onnx|ort|tflite|mnn|param|pte|ptl|pdmodel|pdiparams|rknn|dlc|gguf|mlmodelc?|task|litertlm|binarypb)\b|__model__)'
      - 'model (file |path )?(\S+ )?(is )?(not found|does(n.t| not) exist)'
      - 'open (file )?\S+\.(onnx|tflite|mnn|pte|rknn|dlc|nb) fail|Invalid \w* ?model path'
    unless: 'download|cache miss'
  - kind: model-truncated
    role: hint
    match: 'unexpected (end of (file|data|stream)|EOF)|EOFException|EOFError|file is truncated|short read'
  - kind: input-mismatch
    role: hint
    match: '(shape|dimension|dims?|rank|size) mismatch|(invalid|wrong|unexpected) input (shape|size|type|dim)|nio\.Buffer(Over|Under)flow'
  # A converter that died of an error in its own code.
  - kind: converter-crash
    role: crash
    match: '(?-i)\b(Key|Index|Type|Attribute|Assertion|UnboundLocal|ZeroDivision)Error\b'
    after: 'Catch exception when (load|build)ing|^E (build|load_\w+): |onnx2tf|paddle2onnx|tf2onnx|qti.aisw.converters|lite.python.convert|openvino.tools.(mo|ovc)'
  - kind: hang
    role: crash
    match: '\bANR in \S|Input dispatching timed out'

  - kind: native-crash
    role: crash
    match:
      - 'Fatal signal \d+|signal \d+ \(SIG(SEGV|ABRT|BUS|FPE|TRAP|SYS)\)'
      - '(received|by|of|with|caught|got|signal|signal \d+:|\*\*\*) \(?SIG(SEGV|ABRT|BUS|FPE|TRAP|SYS)\b|SIG(SEGV|ABRT|BUS) \(|Signals\.SIG(SEGV|ABRT|BUS|FPE)'
      - 'Segmentation fault|Bus error|Floating point exception|Trace/breakpoint trap|core dumped|segfault at'
      - '^Aborted$|\d Aborted|Abort trap|zsh: abort|Fatal Python error|段错误|核心已转储|已放弃'
      - '(\*\*\* ){8}|Abort message: |Tombstone written to|name: .*>>> \S+ <<<|#\d\d pc (0x)?[0-9a-f]{8,}|tid: \d+ >>> '
      - '0xC0000(005|409|374|0FD)|exit (code|status) (134|135|136|139|-6|-11|-1073741819)\b|EXC_BAD_ACCESS'
      - 'access violation|^Cause: (null pointer|stack pointer|execute-only)'
      - 'double free or corruption|(free|malloc|realloc|munmap_chunk)\(\): (invalid|corrupted|double|unaligned|memory|mismatching|unsorted)|corrupted (size|double-linked)'
      - 'stack (smashing|corruption) detected|Scudo ERROR|FORTIFY: |ERROR: \w*(Address|Memory)Sanitizer'
      - 'terminate called|terminating (with|due to) uncaught|pure virtual method called|JNI DETECTED ERROR'
    unless: 'handler (for|installed)|install\w* .*handler|PCIe Bus Error'
  - kind: unknown
    role: failure
    match:
      - '\bCheck failed|\[F +\d+/|^F\d{4} \d\d:|\[F:onnxruntime|ONNXRuntimeError|Non-zero status code returned'
      - 'Traceback \(most recent call last\)|FATAL EXCEPTION|Exception in thread'
      - '(Ort|PaddleLite|Executorch\w*|Cpp|MediaPipe|LiteRt\w*|MlKit|Snpe\w*|ov::)Exception|Exception: Internal error'
      - 'Process \S+ \(pid \d+\) has died: (fg|fore|vis|top)'
      - 'OpenCL error with code|NN ?API returned error|CL ERROR CODE|VK_ERROR_DEVICE_LOST|vk(QueueSubmit|WaitForFences) failed|CUDA (error|failure)'
      - 'Assertion .*failed|assert failed'
      - '(failed|unable) to (load|run|create|init\w*) (the )?(model|predictor|session|interpreter|inference)'
      - '\b(inference|prediction|load(ing)? model|model load(ing)?|conversion) failed\b'
  - kind: unknown
    role: failure
    tag: AndroidRuntime
    match: &exception '(?-i)^(Caused by: |Fatal Exception: )?([\w.$]*(Error|Exception): |[\w.$]+(Error|Exception)$)'
  - kind: unknown
    role: failure
    role_in_logcat: hint
    match:
      - *exception
      - '^(\S+: )?(fatal|fatal error|panic): |(?-i)^(\S+: )?[Ee]rror: '
      - '^what\(\): |Unhandled exception'
      - '(exit(ed)? (with )?(code|status)|returned non-zero exit status) -?[1-9]'
    unless:
      - 'operations are not supported by'
      - '^error: (0|none|no error|success|[\d.e+-]+)$'
