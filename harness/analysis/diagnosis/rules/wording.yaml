# How any program words a failure, takes it back, or reports that all went well.
rules:
  - kind: unknown
    role: complaint
    role_in_logcat: hint  # every app has sessions, networks and engines
    match: &complaints
      - '(fail(ed)? to|unable to|could not|couldn.t|cannot|can.t) (load|run|create|init\w*|invoke|compile|execute|build|prepare|parse|read|open|allocate|convert) (\w+ ){0,3}(model|engine|graph|network|net|session|interpreter|backend|predictor|method|program|tensors?)\b'
      - '\b(model|engine|graph|network|session|interpreter|predictor|inference|invoke|forward)( (load|init|creat|compil|execut|run)\w*)?:? (failed|failure)\b'
      - '\b(load|init\w*|create|run|compile|execute)[ _](model|engine|graph|net|network|session|interpreter)\S* (fail|error)'
      - '\berror (while |when |in |during )?(load|runn|creat|initiali[sz]|compil|execut)ing (\w+ ){0,2}(model|engine|graph|network|session|interpreter)'
      - '(模型|推理|初始化|加载).{0,8}失败'
    unless: &excuses
      - '^\W*(W|WARN|WARNING)\b|^W\d{4} |\[W:|<W>|warning:'
      - 'operations are not supported by|fall(ing|s)? ?back|retry|trying|instead|skipping'
      - '\b(no|0|zero|never|if) (\w+ )?(model|engine|graph|network|session|inference)|fail\w*[:=] ?(0|false|none)\b'
  - kind: unknown
    role: complaint
    match: *complaints
    after: 'model|interpreter|predictor|inference|tensor|模型|推理'
    unless: *excuses
  - kind: unknown
    role: complaint
    tag: 'tflite|litert|onnxruntime|paddle|MNN|ncnn|executorch|RKNN|Qnn|snpe|mediapipe'
    match: '\b(fail(ed|ure)?|error|invalid|unsupported)\b'
    unless: *excuses
  - role: harmless
    match: ['please ignore|ignoring (the |this )?error|can (safely )?be (safely )?ignored|(safe to|safely) ignore']
  - role: success
    match:
      - '(model|inference|graph|session|benchmark|prediction) (\w+ )?(ran|executed|completed|finished) successfully'
      - '(inference|prediction) succeeded|Inference timings in us|=== Perf Info ==='
