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
    ],
    "op-unsupported": [
        "find_blob_index_by_name a failed\nlayer Warp not exists",
        logcat("E", "tflite", "Op code 5 is currently not delegated to NNAPI"),
        "error_message=Layer parameter value is invalid. No backend could validate Op=a",
        "Error: This model is not supported, because 2 ops are not supported on 'opencl'.",
        "Fatal error: my.domain:Warp(-1) is not a registered function/op",
        "ERROR: Encountered unresolved custom op: Warp.\nNode number 4 (Warp) failed to prepare.",
        "layer Warp not exists or registered\nnetwork graph not ready\nSegmentation fault",
    ],
    "kernel-missing": [
        SKEW + FATAL("program.cc:300 Build", "kernel for 'gelu' is not supported by Paddle-Lite."),
        "NOT_IMPLEMENTED : Could not find an implementation for Erf(13) node with name 'e'",
        "E 00:00:00.000200 executorch:method.cpp:500] Missing operator: [3] aten::erf.out",
    ],
    "converter-crash": [
        "Loading topology data from a.pdmodel\nSegmentation fault (core dumped)",
        FATAL("core/optimizer/mir/some_pass.cc:10 Apply", "Check failed: node->IsArg():"),
    ],
    "input-mismatch": [
        "INVALID_ARGUMENT : Got invalid dimensions for input: x for the following indices",
        "Cannot copy to a TensorFlowLite tensor (x) with 600 bytes from a Java Buffer of 150.",
        FATAL("operators/conv_op.cc:30 Run", "Check failed: (in_dims[1] == channels): 48!==3"),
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
    ],
    "npu-compile": [
        "graph_prepare.cc:200:ERROR:could not create op: q::Warp\nSegmentation fault",
        "NN API returned error OP_FAILED at line 9 while completing NNAPI compilation",
        "L0 pfnCreate2 result: ZE_RESULT_ERROR_UNKNOWN, code 0x7ffffffe",
    ],
    "optimiser-defect": [
        "Exception during initialization: /src/core/optimizer/a_pass.cc:10 ok was false",
        "FAIL : Node (SomeFusion_Gemm) Op (Gemm) [ShapeInferenceError] rank",
    ],
    "cache-mismatch": [
        "Serialization assertion safeVersionRead == safeSerializationVersion failed.",
        "clCreateProgramWithBinary: CL_INVALID_BINARY",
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


def test_an_exception_with_no_name_does_not_hide_a_crash():
    log = [logcat("E", "demo", "error: stopping"), logcat("F", "libc", "Fatal signal 6 (SIGABRT)")]
    assert diagnose("\n".join(log)).kind == "native-crash"


def test_a_repeated_message_is_quoted_once():
    assert diagnose(f"{SHORT_READ}\n" * 1000).evidence == (SHORT_READ,)


def test_every_failure_comes_with_advice():
    book = load_rulebook()
    failures = [rule for rule in book.rules if rule.role not in NO_FAILURE]
    assert [rule.kind for rule in failures if not book.advice(rule)] == []
