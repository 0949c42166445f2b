# How any program words a failure, its reason, taking it back, or that all went well.
rules:
  - kind: unknown
    role: complaint
    role_in_logcat: hint  # every app has sessions, networks and engines
    match: &complaints
      - '(fail(ed|ure)? to|unable to|could not|couldn.t|cannot|can.t) (load|run|create|init\w*|invoke|compile|execute|build|prepare|parse|read|open|allocate|convert|configure|apply|set ?up|validate) (\w+ ){0,4}(model|module|binary|engine|graph|network|net|session|interpreter|backend|predictor|method|program|tensors?|delegate|runtime|kernel|container)\b'
      - '\b(model|engine|graph|network|session|interpreter|predictor|inference|invoke|forward)( (load|init|creat|compil|execut|run)\w*)?:? (failed|failure)\b'
      - '\b(load|init\w*|create|run|compile|execute|build|export)[ _](rknn )?(model|engine|graph|net|network|session|interpreter|runtime|module)\S* (environment )?(fail|error)'
      - '\berror (while |when |in |during )?(load|runn|creat|initiali[sz]|compil|execut|apply|build)ing (\w+ ){0,2}(model|engine|graph|network|session|interpreter|delegate)'
      - '(模型|推理|初始化|加载).{0,8}失败'
      - '\bmodel (cannot|can.t|could not) (be )?(run|load|creat|compil)'
    unless: &excuses
      - &warning '^\W*(W|WARN|WARNING)\b|^W\d{4,8} |\bW \S+\.cc:|\[W[:\]]|<W>|\[ ?warn(ing)? ?\]|warning:'
      - &going_on 'operations are not supported by|fall(ing|s)? ?back|retry|trying|instead(\.|$)|skipping|will be disabled|\bignor(ed|ing)\b|non-?fatal|optional'
      - '\b(no|0|zero|never|if|without) (\w+ )?(model|engine|graph|network|session|inference|errors?\b|fail)|(fail|error)\w* ?[:=] ?(0|false|none|no error|success|[\d.]+(e-\d+)?)(,|$)'
      - '/(sys|proc)/|cpuinfo|affinity|pip.s dependency resolver'
  - kind: unknown
    role: complaint
    match: *complaints
    after: 'model|interpreter|predictor|inference|tensor|模型|推理'
    unless: *excuses
  - kind: unknown
    role: complaint
    tag: 'tflite|litert|onnxruntime|paddle|MNN|ncnn|executorch|RKNN|Qnn|snpe|mediapipe|\bnative\b|ExecutionBuilder|ModelBuilder|CompilationBuilder|ExecutionPlan|OperationsUtils|neuron'
    match: '\b(fail(ed|ure)?|error|invalid|unsupported|mismatch|cannot|can.t|could not|unable to)\b|NN_RET_CHECK'
    unless: *excuses
  # A logger's level for errors, and a call that is said to have failed.
  - kind: unknown
    role: complaint
    role_in_logcat: hint
    match:
      - '\[ ?(error|fatal|critical) ?\]|\[E[:\]]|\[E +\d+/|^E\d{4,8} \d\d:|(?-i)^\W*ERROR\b|[-:] ?ERROR( -|:)|ERROR[ _]CODE ?: ?-|: error: '
      - '(?-i)^E \[?[A-Za-z]\w*[: ]|\[libprotobuf (ERROR|FATAL)|^(INTERNAL|INVALID_ARGUMENT|NOT_FOUND|FAILED_PRECONDITION|UNIMPLEMENTED|UNKNOWN): '
      - '(?-i)(\w+_\w+|[a-z]+[A-Z]\w+|\w\(\))( \S+){0,2} ([Ff]ail(ed)?|error)([!.,:]|$| (ret|with|-?\d))'
      - '^(fail(ed)? to|unable to|could not|cannot|can.t) (load|create|init\w*|allocate)\b'
    unless: *excuses

  # Reasons in everyday words, for a failure that no runtime's own rule names. The earlier rule wins.
  - kind: out-of-memory
    role: clue
    match:
      - '(not enough|insufficient|no enough|no free|out of) (\w+ )?(memory|resources)|内存不足|(?-i)\bOOM\b'
      - '(fail(ed)? to|unable to|could not|cannot|can.t) (m?alloc(ate)?|reserve) (\S+ ){0,3}(memory|buffer|array|bytes)'
      - '(alloc\w*|mmap)(\(.*\))? (\w+ )?(fail|error)|alloc\w* memory .*(fail|error)'
    unless: &no_reason
      - *warning
      - *going_on
      - '^at \S+ ?\(|#\d+ +(pc|0x)|^File ".*", line \d|^\W*(I|INFO|V|D|DEBUG)\b|^I\d{4,8} |\[[IV][:\]]|<[IV]>'
  - kind: cache-mismatch
    role: clue
    match:
      - '(^| )(cache|blob version|context binary|from binary) (\w+ ){0,3}(invalid|mismatch|incompatible|not (compatible|match|valid)|corrupt|outdated|failed)'
      - '(invalid|incompatible|stale|corrupt\w*|(fail(ed)? to|can.t|cannot) (load|import|deserialize|create)) (\w+ ){0,3}(cache|context binary|from binary|compiled blob)\b|validate binary'
    unless: *no_reason
  - kind: version-mismatch
    role: clue
    match:
      - 'version\b.*(mismatch|unmatch|incompatible|(not|n.t) (match|supported|compatible)|unsupported|too (old|new|low|high))'
      - '(mismatch\w*|incompatible|unsupported|invalid|unknown|wrong|newer|older|unsupport) (\w+ ){0,3}(version|opset)\b|incompatible binar|版本不(匹配|一致|兼容)'
    unless: *no_reason
  - kind: kernel-missing
    role: clue
    match:
      - '(unsupported|unhandled|not support(ed)?|not implemented for) (\w+ )?(data ?type|dtype|precision|element type)'
      - '(data ?type|dtype|precision) (\S+ ){0,3}(not (currently |yet )?(support|implemented)|unsupported)'
      - '\bno (\w+ )?(kernel|implementation)s? (\w+ )?(for|found|registered)|kernel (\S+ ){0,2}not (found|registered)'
    unless: *no_reason
  - kind: op-unsupported
    role: clue
    match:
      - '(unsupport(ed)?|unknown|unimplemented|unrecognized|(not|n.t) support(ed)?) (\w+ ){0,2}(op|operator|operation|layer|node|primitive|activation)s?\b'
      - '\b(op|operator|operation|layer|node)s?\b.* ((not|n.t) (yet |currently |been )?(support|implemented|registered)|unsupported)|\bno registered .*\b(op|node)\b|算子.*不支持|不支持.*算子'
    unless: *no_reason
  - kind: input-mismatch
    role: clue
    match:
      - '(\b|_)(shape|dimension|dim|rank|input|channel)s?(\b|_).*(mismatch|!=|(larger|smaller|greater|less) than|is dynamic|(not|n.t) (match|equal|compatible|the same|consistent)|inconsistent|incompatible|must (be|have|match)|should (be|have)|is (wrong|invalid|incorrect|not supported)|out of (range|bound)|but (got|found|was|received|is))'
      - '(invalid|wrong|incorrect|unexpected|incompatible|inconsistent|mismatch\w*|different|bad) (\w+[ _]){0,2}(shape|dimension|dim|rank|input)s?\b'
      - 'expect(ed|s)\b.*\b(shape|dimension|dims|bytes|channels|elements|tensor)\b.*\b(got|found|but|actual)\b|(is|are) expected to have|dynamic shape|cannot reshape|could not broadcast|(输入|维度|形状).*不(匹配|一致)'
    unless: *no_reason
  - kind: model-truncated
    role: clue
    match: 'truncated|\b(model|file|weights?|buffer)\b.* (too (short|small)|is empty|incomplete)'
    unless: *no_reason
  - kind: model-corrupt
    role: clue
    match:
      - '(invalid|bad|wrong|corrupt\w*|malformed|unknown|unsupported|unrecognized|not a valid) (\w+ ){0,2}(model|magic|flatbuffer|protobuf|header|file format|archive|dlc)\b'
      - '\b(model|file|magic|flatbuffer|header|weights?)\b.*(corrupt|malformed|damaged|is (invalid|not valid|broken))|verif(y|ication) (\w+ )?failed'
      - '((fail(ed)?|unable) to|could not|cannot|can.t|error) (pars|deseriali[sz]|decod|verif)\w+ (\w+ ){0,2}(model|graph|network|proto|program|flatbuffer|text-format)|Error loading XML'
    unless: *no_reason
  - kind: library-missing
    role: clue
    match:
      - '((fail(ed)?|unable) to|could not|cannot|can.t) (dl)?(load|open|find|locate) .*(\.(so|dll|dylib)\b|\b(library|dll)\b)'
      - '\.(so|dll|dylib)\b.*(not found|No such file|could not be found)|dlopen.*(fail|error)|DllNotFound'
    unless: *no_reason
  - kind: model-missing
    role: clue
    match:
      - '((fail(ed)?|unable) to|could not|cannot|can.t) (open|find|locate) (\w+ ){0,2}(model|asset|weights|dlc|container)'
      - '(model|asset|weights).*(No such file|does(n.t| not) exist)|(No such file|FileNotFound).*(model|weights)|模型.*不存在'
    unless: *no_reason
  - kind: gpu-compile
    role: clue
    match:
      - '(shader|spir-?v|glsl|opencl (kernel|program)).*(compil|build|link)\w* .*(fail|error)'
      - '((fail(ed)?|unable) to|could not|cannot|can.t|error) (compil|build)\w* .*(shader|gpu|opencl)'
    unless: *no_reason
  - kind: npu-compile
    role: clue
    match:
      - '((fail(ed)?|unable) to|could not|cannot|can.t) (compile|finalize|compose|prepare|add)\b.*\b(npu|htp|dsp|qnn|nnapi|neuron|hexagon|core ?ml)'
      - '\b(npu|htp|dsp|qnn|nnapi|neuron|hexagon|vpux?|core ?ml).*((compil|finaliz|prepar)\w* (\w+ )?(fail|error)|fail(ed)? to (compile|finalize|compose|prepare))'
    unless: *no_reason
  - kind: npu-unavailable
    role: clue
    match:
      - '\b(npu|htp|c?dsp|nnapi|hexagon|fastrpc|rknpu|edge ?tpu|myriad|accelerator).*(unavailable|not (available|found|present|supported on|detected|opened)|(fail(ed)?|unable) to (open|init|create|load|connect)|(open|init\w*) fail)'
      - '((fail(ed)?|unable) to|could not|cannot|can.t|n.t support|\bno) (open |init\w* |find |create )?(\w+ )?''?(npu|htp|c?dsp|hexagon|rknpu|edge ?tpu|accelerator)(s?\b|_)'
    unless: *no_reason
  - kind: gpu-unavailable
    role: clue
    match:
      - '\b(gpu|opencl|vulkan|opengl|egl|metal|cuda)\b.*(unavailable|not (available|found|present|supported on|detected|enabled)|(init\w*|creation) fail)|Failed to create plugin .*GPU|\begl[A-Z]\w+(\(\))? (returned|failed)'
      - '((fail(ed)?|unable) to|could not|cannot|can.t|\bno) (open |init\w* |find |create |get )?(\w+ )?(gpu|opencl|vulkan|e?gl|metal|cuda) ?(device|context|platform|instance|driver|display|environment|detected|found|\.|$)'
    unless: *no_reason
  # Last, the part of a runtime that failed.
  - kind: npu-compile
    role: clue
    match: 'intel_npu.*compil|\b(model|op)_builder\.cc|graph_prepare\.cc|QnnGraph_(create|addNode|finalize)|vsi_nn_\w+Graph|ANeuralNetworks(Model|Compilation)_'
    unless: *no_reason
  - kind: input-mismatch
    role: clue
    match: 'While validating node|shape_inference|ShapeInferenceError|InferShape|set_?(input|tensor)\b'
    unless: *no_reason
  - kind: gpu-unavailable
    role: clue
    match: 'intel_gpu.src.plugin.plugin\.cpp|inference_calculator_(gl|metal)'
    unless: *no_reason
  - kind: model-corrupt
    role: clue
    match: 'not found in the model|deseriali[sz]|_parser\.c|flatbuffer'
    unless: *no_reason

  - role: harmless
    match:
      - 'please ignore|ignoring (the |this )?error|can (safely )?be (safely )?ignored|(safe to|safely) ignore|this is not an error'
      - 'Unable to register cu\w+ factory|failed call to cuInit|Could not (load|dlopen) dynamic library ''lib(cu|nv)'  # TensorFlow, on import
      - 're2\.cc:\d+\] Error parsing|hf_tokenizer\.cpp.*Error parsing json'  # tokenizers try each reader in turn
  - role: retry
    match: 'fall(ing|s)? ?back (to|on)|retrying'
    unless: 'cpu|xnnpack'  # that is no retry, but doing without the accelerator
  - role: success
    match:
      - '(model|inference|graph|session|benchmark|prediction) (\w+ )?(ran|executed|completed|finished) successfully'
      - '(inference|prediction) (succeeded|done|completed?|finished)\b|Inference timings in us|=== Perf Info ==='
      - '(inference|predict\w*|forward|invoke|run) (time|took|cost|latency)\W*(\w+\W+)?\d*\.?\d*[1-9]|\b(avg|average)( \w+)? ?[=:] ?[\d.]+ ?ms|Throughput: [\d.]+ FPS'
      - 'Finished Executing Graphs|Successfully executed!|\] Success!$|Initialized Open[CG]L-based API'
      - 'operations will run on the GPU|graph will be (completely|partially) executed by the delegate'
