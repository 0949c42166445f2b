"""The shipped rules, on messages written after each program's format strings."""

import textwrap

import pytest

from harness.analysis.diagnosis import diagnose
from harness.analysis.diagnosis.rulebook import NO_FAILURE, load_rulebook

FATAL = "[F  2/ 3  4: 5: 6.700 ...src/lite/{}] {}".format
SKEW = (
    "[W  2/ 3  4: 5: 6.600 ...src/lite/model_parser/model_parser.cc:800 Load] warning: the version "
    "of opt that transformed this model is not consistent with current Paddle-Lite version.\n"
    "      version of opt:v2.9.1\n"
    "      version of current Paddle-Lite:v2.14-rc\n"
)
SHORT_READ = FATAL("io.cc:50 Read", "Check failed: n == size: Failed to read 4112 bytes.")


def logcat(level, tag, message):
    return f"02-03 04:05:06.700  4100  4107 {level} {tag}: {message}"


FAILURES = {
    "model-missing": [
        FATAL("io.cc:40 BinaryFileReader", "Check failed: file_: Unable to open file: /x/a.nb"),
        "[ONNXRuntimeError] : 3 : NO_SUCHFILE : Load model from a.onnx failed",
        "ERROR: Could not open '/data/local/tmp/a.tflite'.",
        "fopen squeeze.param failed",
        "java.io.FileNotFoundException: models/a.nb",
        "a.nb: model file not found",
        "Open file ./a.rknn failed.",
        "error_code=310; error_message=Dlc read failure.",
    ],
    "model-truncated": [
        SHORT_READ,
        SKEW + SHORT_READ + "\nAborted",
        "ModelBin read weight_data failed 120",
        "a.nb: model file is truncated: it has 10 of 900 bytes",
    ],
    "model-corrupt": [
        "[ONNXRuntimeError] : 7 : INVALID_PROTOBUF : Load model from a.onnx failed",
        "ValueError: Model provided has model identifier 'TYPE', should be 'TFL3'",
        "Invalidate buffer to create interpreter",
        "E 00:00:00.000100 executorch:program.cpp:90] Program identifier 'html' != expected 'ET12'",
        "E RKNN: [01:02:03.400] parseRKNN from buffer: Invalid RKNN format!",
        "Constant buffer index 4 invalid for program constant buffer range 2\nAborted",
    ],
    "version-mismatch": [
        "Unsupported model IR version: 14, max supported IR version: 9",
        "Didn't find op for builtin opcode 'CONV_2D' version '9'.",
        "param is too old, please regenerate",
        "Loading topology data from a.json\nCheck failed: ok: idx >= blocks.size()",
        FATAL(
            "op_desc.h:90 GetAttr", "Check failed: ok: No attributes called beta found for swish"
        ),
        "E 00:00:00.000100 executorch:program.cpp:90] Program identifier 'ET13' != expected 'ET12'",
        "rknn_query, info_len(100) < sizeof(rknn_tensor_attr)(120)!",
    ],
    "op-unsupported": [
        "find_blob_index_by_name a failed\nlayer Warp not exists",
        logcat("E", "tflite", "Op code 5 is currently not delegated to NNAPI"),
        "error_message=Layer parameter value is invalid. No backend could validate Op=a",
        "Error: This model is not supported, because 2 ops are not supported on 'opencl'.",
        "Fatal error: my.domain:Warp(-1) is not a registered function/op",
        "ERROR: Encountered unresolved custom op: Warp.\nNode number 4 (Warp) failed to prepare.",
        "layer Warp not exists or registered\nnetwork graph not ready\nSegmentation fault",
        "KeyError: 'No translation registered for op type onnx_warp.'",
        "Warp not supported yet!",
        "error_code=900; error_message=Warp",
    ],
    "kernel-missing": [
        SKEW + FATAL("program.cc:300 Build", "kernel for 'gelu' is not supported by Paddle-Lite."),
        "NOT_IMPLEMENTED : Could not find an implementation for Erf(13) node with name 'e'",
        "E 00:00:00.000200 executorch:method.cpp:500] Missing operator: [3] aten::erf.out",
        "lite/kernels/mul.cc:10 input1->type != input2->type (FLOAT32 != INT8)",
    ],
    "converter-crash": [
        "Loading topology data from a.pdmodel\nSegmentation fault (core dumped)",
        FATAL("core/optimizer/mir/some_pass.cc:10 Apply", "Check failed: node->IsArg():"),
        "E build: Catch exception when building RKNN model!\nE build: IndexError: 3",
    ],
    "input-mismatch": [
        "INVALID_ARGUMENT : Got invalid dimensions for input: x for the following indices",
        "Cannot copy to a TensorFlowLite tensor (x) with 600 bytes from a Java Buffer of 150.",
        FATAL("operators/conv_op.cc:30 Run", "Check failed: (in_dims[1] == channels): 48!==3"),
        "[op_add.cpp:10] Check failed (tensors_have_same_shape(a, out)):",
        "Resize error for type = Concat, name = c",
        "lite/kernels/pad.cc:10 output_size >= 0 was not true.",
    ],
    "gpu-compile": [
        "clBuildProgram failed: -11",
        "TfLiteGpuDelegate Init: Failed to build program executable - Build program failure",
    ],
    "gpu-unavailable": [
        "Can't Find type=3 backend, use 0 instead",
        'dlopen failed: library "libOpenCL.so" not found',
    ],
    "npu-unavailable": [
        "[ ERROR ] QnnDsp <E> Failed to load skel, error: 1002\nFailed to create device\nAborted",
        "E RKNN: [01:02:03.400] failed to open rknn device!\nrknn_init fail! ret=-1",
        "error_code=500; error_message=Target runtime is not available.",
        "Could not find the specified NNAPI accelerator: acme-npu.",
        'Device with "NPU" name is not registered in the OpenVINO Runtime',
        "rknn_init fail! ret=-3",
    ],
    "npu-compile": [
        "graph_prepare.cc:200:ERROR:could not create op: q::Warp\nSegmentation fault",
        "NN API returned error OP_FAILED at line 9 while completing NNAPI compilation",
        "L0 pfnCreate2 result: ZE_RESULT_ERROR_UNKNOWN, code 0x7ffffffe",
        "Upper bounds are not specified for node 'a' (type 'Relu')",
    ],
    "optimiser-defect": [
        "Exception during initialization: /src/core/optimizer/a_pass.cc:10 ok was false",
        "FAIL : Node (SomeFusion_Gemm) Op (Gemm) [ShapeInferenceError] rank",
    ],
    "cache-mismatch": [
        "Serialization assertion safeVersionRead == safeSerializationVersion failed.",
        "clCreateProgramWithBinary: CL_INVALID_BINARY",
        "Can't create context from binary. Error 9.",
    ],
    "out-of-memory": [
        "UNKNOWN: Unable to map file to memory buffer, errno=12",
        "terminate called after throwing an instance of 'std::bad_alloc'\nAborted",
        "[ 81.2] Out of memory: Killed process 700 (bench) total-vm:900000kB",
        logcat("I", "lowmemorykiller", "Kill 'org.demo' (700), uid 10100, oom_score_adj 0 to free"),
        "running\nKilled",
        "mmap failed: errno=12\nAborted",
    ],
    "illegal-instruction": [
        logcat("F", "libc", "Fatal signal 4 (SIGILL), code 1 (ILL_ILLOPC), fault addr 0x70"),
        "Illegal instruction (core dumped)",
    ],
    "abi-mismatch": [
        'UnsatisfiedLinkError: dlopen failed: "/data/libx.so" is 32-bit instead of 64-bit',
        "./bench: /lib/libm.so.6: version `GLIBC_2.38' not found (required by ./bench)",
        "sh: ./bench: Exec format error",
        'dlopen failed: "/data/libx.so" has invalid phdr offset/size: 9/9',
    ],
    "library-missing": [
        'CANNOT LINK EXECUTABLE "./bench": library "libc++_shared.so" not found',
        "./bench: error while loading shared libraries: libgomp.so.1: No such file or directory",
    ],
    "permission-denied": [
        "/system/bin/sh: ./bench: can't execute: Permission denied",
        "a.nb: cannot open the model file: Permission denied",
        "adb: insufficient permissions for device: missing udev rules?",
    ],
    "disk-full": [
        "adb: error: failed to copy 'a' to 'b': remote write failed: No space left on device",
        FATAL(
            "io.cc:60 Write", "Check failed: (fwrite(p, 1, n, f) == size): Failed to read 9bytes."
        ),
    ],
    "descriptor-limit": ["a.nb: cannot open the model file: Too many open files"],
    "thread-limit": ["cannot start a thread: Resource temporarily unavailable"],
    "native-crash": [
        SKEW + "Segmentation fault",
        "double free or corruption (out)",
        "Loading topology data from a\nSave the optimized model into :a.nb\nSegmentation fault",
        "Can't Find type=3 backend, use 0 instead\nBus error",
        "  #03  pc 0x0000000000001234  /data/libx.so",
    ],
    "device-unreachable": [
        "adb: device 'A1B2' not found",
        "error: device offline",
        "ssh: Could not resolve hostname board: Name or service not known",
        "client_loop: send disconnect: Broken pipe",
    ],
    "device-unauthorized": [
        "List of devices attached\nA1B2\tunauthorized",
        "ci@board: Permission denied (publickey).",
        "Host key verification failed.",
    ],
    "unknown": [
        FATAL("core/scope.cc:10 Find", "Check failed: var:"),
        "RuntimeError: no luck",
        "Model executed successfully.\nCould not initialise the text engine",
        "RuntimeError: no luck\nModel executed successfully.",
        logcat("E", "demo", "load model failed, ret = -3"),
        "E RKNN: [01:02:03.400] failed to submit!, op id: 3",
        "vkWaitForFences failed -4\ninference time: 9 ms",
        "acme_start_job failed: -7",
        "[ ERROR ] it went wrong",
        "[E:onnxruntime:, a.cc:1 Run] it went wrong",
        "java.lang.IllegalStateException",
        logcat("E", "Unity", "MediaPipeException: it went wrong"),
    ],
}
HARMLESS = [
    "E 00:00:00.000100 executorch:runner.cpp:10] no profile\nModel executed successfully.",
    "W Ret code: RKNN_ERR_MODEL_INVALID. (If it is a static shape model, please ignore this.)",
    "QnnDsp <E> Failed to validate op erf with error 0xc26\nInference timings in us: Init: 5",
    "Could not create the GPU session, falling back to the CPU",
    "no session failed",
    logcat("W", "demo", "Could not open the colour model"),
    logcat("E", "Music", "Failed to create audio session"),
    logcat("W", "demo", "apps_std_imp.c:80: fopen failed for testsig.so (Permission denied)"),
    "",
    SKEW,
    "12 passed, 0 failed, 0 errors\nmax error: 0.0001",
    "loaded /models/crash-detector.onnx\nexit code 0",
    "* daemon not running; starting now at tcp:5037\n* daemon started successfully",
    "Warning: Permanently added 'board' (ED25519) to the list of known hosts.",
    'WARNING: linker: "/data/libx.so" unused DT entry: type 0x1d arg 0x10',
    "ERROR: Following operations are not supported by GPU delegate:\nERF: no\n9 run on the GPU",
    "cannot read /sys/class/thermal/thermal_zone0/temp: Permission denied",
    "Could not load dynamic library 'libcuda.so.1'; dlerror: cannot open shared object file",
    "installing a handler for SIGSEGV and SIGILL",
    logcat("W", "demo", 'avc: denied { read } for name="u:object_r:vendor_prop:s0" permissive=0'),
    logcat("E", "Weather", "java.net.UnknownHostException: no address"),
    logcat("E", "Tuner", 'dlopen failed: library "libtuner.so" not found'),
    logcat("E", "cutils", "cannot set the policy: Permission denied"),
    logcat("I", "lowmemorykiller", "Kill 'org.mail' (90), uid 10001, oom_score_adj 955 to free"),
    "E RKNNAPI: RKNN VERSION:",
    "E RKNN: [01:02:03.400] Unkown op target: 0",
    "Can't open file:/data/a.cache\nLoad Cache file error.",
    "ERROR: [a.cc:1] Dispatch library directory is not set.",
    "Log level: ERROR",
    "acme_probe failed: -2, trying the next one",
    "Unsupported operator Warp stays on the CPU; shapes do not match the cache",
    logcat("E", "tflite", "Following operations are not supported by GPU delegate:\n")
    + logcat("E", "tflite", "PAD: Invalid paddings"),
]
CASES = [(kind, log) for kind, logs in FAILURES.items() for log in logs]
CASES += [("none", log) for log in HARMLESS]


@pytest.mark.parametrize(("kind", "log"), CASES)
def test_a_message_gets_its_kind(kind, log):
    assert diagnose(log).kind == kind


SAVED_AS = {
    "colour and CRLF": lambda line: f"\x1b[1;31m{line}\x1b[0m\r",
    "a CI job's log": lambda line: f"2031-02-03T04:05:06.7000000Z {line}",
    "wrapped between words": lambda line: textwrap.fill(line, 50, subsequent_indent="  "),
    "wrapped inside words": lambda line: "\n".join(
        line[i : i + 47] for i in range(0, 999, 47)
    ).strip(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_how_a_log_was_saved_does_not_change_its_failure(form):
    cases = [(kind, log) for kind, log in CASES if kind != "none"]
    saved = ["\n".join(map(SAVED_AS[form], log.splitlines())) for _, log in cases]
    assert [(diagnose(log).kind, log) for log in saved] == [
        (kind, log) for (kind, _), log in zip(cases, saved, strict=True)
    ]


def test_a_version_warning_beside_a_fatal_error_is_context():
    found = diagnose(SKEW + SHORT_READ)
    assert (found.line, found.evidence) == (4, (SHORT_READ,))
    assert "version of opt:v2.9.1" in found.warnings


def test_a_hint_counts_only_just_before_a_failure():
    hint, failure = "connect: Connection refused\n", "RuntimeError: gave up"
    assert diagnose(hint + failure).kind == "device-unreachable"
    assert diagnose(hint + "working\n" * 50 + failure).kind == "unknown"


def test_in_logcat_a_hint_must_come_from_the_process_that_failed():
    hint = logcat("E", "demo", "cannot map the weights: Permission denied")
    crash = logcat("F", "libc", "Fatal signal 11 (SIGSEGV), code 1")
    assert diagnose(f"{hint}\n{crash}").kind == "permission-denied"
    assert diagnose(f"{hint.replace('4100', '77')}\n{crash}").kind == "native-crash"


@pytest.mark.parametrize(
    ("level", "tag", "kind"),
    [("E", "ncnn", "unknown"), ("W", "ncnn", "none"), ("E", "Music", "none")],
)
def test_in_logcat_any_error_of_a_runtime_is_a_failure(level, tag, kind):
    assert diagnose(logcat(level, tag, "extract failed -100")).kind == kind


@pytest.mark.parametrize(
    ("reason", "kind"),
    [
        ("there is not enough device memory", "out-of-memory"),
        ("the kernel cache is outdated", "cache-mismatch"),
        ("format version 9 is too new", "version-mismatch"),
        ("unsupported dtype int4", "kernel-missing"),
        ("the layer Warp is not implemented", "op-unsupported"),
        ("the input must have 3 channels", "input-mismatch"),
        ("the weights are incomplete; the file is too short", "model-truncated"),
        ("bad magic", "model-corrupt"),
        ("could not find libacme.so", "library-missing"),
        ("unable to locate the model", "model-missing"),
        ("could not compile the blur shader", "gpu-compile"),
        ("failed to finalize the graph for the NPU", "npu-compile"),
        ("the DSP is unavailable", "npu-unavailable"),
        ("Vulkan is not available", "gpu-unavailable"),
        ("While validating node 'a'", "input-mismatch"),
    ],
)
def test_a_reason_in_everyday_words_names_the_failure_beside_it(reason, kind):
    logs = (f"AcmeError: {reason}", f"AcmeError: stopped\n{reason}", f"{reason}\nAborted")
    assert [diagnose(log).kind for log in logs] == [kind] * 3


@pytest.mark.parametrize(
    "before",
    [
        "bad magic\n" + "working\n" * 5,
        "WARNING: bad magic\n",
        logcat("W", "demo", "bad magic\n"),
        logcat("E", "demo", "bad magic\n").replace("4100", "77"),
    ],
)
def test_words_from_afar_from_a_warning_or_from_another_process_explain_no_crash(before):
    assert diagnose(before + logcat("F", "libc", "Fatal signal 11")).kind == "native-crash"


def test_a_reason_comes_before_the_part_that_failed():
    log = "RuntimeError: stopped\nWhile validating node 'a'\nunsupported element type"
    assert diagnose(log).kind == "kernel-missing"


@pytest.mark.parametrize(
    ("setback", "kind"),
    [
        ("Can't Find type=3 backend, use 0 instead", "gpu-unavailable"),
        ("ERROR: Failed to build program executable\nFalling back to CPU", "gpu-compile"),
    ],
)
def test_going_on_without_the_accelerator_is_a_failure_though_it_then_runs(setback, kind):
    assert diagnose(f"{setback}\ninference time: 12.5 ms").kind == kind


def test_a_retry_that_then_runs_is_a_warning_with_advice():
    setback, kind = (
        "ERROR: Failed to build program executable\nFalling back to OpenGL",
        "gpu-compile",
    )
    stopped, ran = diagnose(setback), diagnose(f"{setback}\ninference time: 12.5 ms")
    assert (stopped.kind, ran.kind) == (kind, "none")
    assert (ran.warnings[0], ran.advice) == (stopped.evidence[0], stopped.advice)
    assert diagnose(f"{setback}\ninference time: 12.5 ms\nBus error").kind == "native-crash"


@pytest.mark.parametrize(
    "prefix",
    ["\t" + logcat("E", "Music", ""), "> 4100-4107 Music  org.demo  E  ", "4100-4107 Music  E  "],
)
def test_logcat_is_known_when_indented_quoted_or_with_fewer_columns(prefix):
    assert diagnose(prefix + "cannot set the policy: Permission denied").kind == "none"


def test_an_exception_with_no_name_does_not_hide_a_crash():
    log = [logcat("E", "demo", "error: stopping"), logcat("F", "libc", "Fatal signal 6 (SIGABRT)")]
    assert diagnose("\n".join(log)).kind == "native-crash"


def test_a_repeated_message_is_quoted_once():
    assert diagnose(f"{SHORT_READ}\n" * 1000).evidence == (SHORT_READ,)


def test_every_failure_comes_with_advice():
    book = load_rulebook()
    failures = [rule for rule in book.rules if rule.role not in NO_FAILURE]
    assert [rule.kind for rule in failures if not book.advice(rule)] == []
