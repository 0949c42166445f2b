# What to do about each kind, where the rule that matched has nothing more exact to say.
advice:
  model-missing: >-
    The runtime could not open the model. Check the path as the process sees it, and that the file
    was pushed or copied out of the app's assets before the load.
  model-truncated: >-
    The file ended before the model did. Run `harness inspect` on the device's copy. If it is
    whole, something rewrote it during the load: write to a new name, then rename.
  model-corrupt: >-
    The file is damaged, or is not the format that this call reads. `harness inspect FILE` says
    what it is. Compare its checksum with the original's.
  version-mismatch: >-
    The file was made by a version that its reader does not understand. Convert with the version
    of the runtime, and export with a framework version that the converter supports.
  op-unsupported: >-
    The model uses an operator that this converter or runtime does not have. Try a newer version
    or another target, or export the model without that operator.
  kernel-missing: >-
    The operator is known, but this build has no kernel for its target or data type. Use a full
    build, or convert for the targets and the precision that the build has.
  converter-crash: >-
    The converter died on this model. Try the converter that matches the framework which exported
    it; `harness bisect` finds the version or the operator.
  input-mismatch: >-
    An input's name, shape, layout or type is not what the model takes. Compare it with
    `harness inspect FILE`; NHWC for NCHW and a missing batch axis are the usual slips.
  gpu-compile: >-
    The GPU's driver refused a kernel. Its build log is near these lines. Try a newer driver or
    float32, and keep the CPU as a fallback for this GPU.
  gpu-unavailable: >-
    The GPU could not be used. Check that the build has the back end and the device has the driver.
    An app for Android 12 or later must declare libOpenCL.so with <uses-native-library>.
  npu-compile: >-
    The accelerator's compiler refused the graph; the operator is named near these lines. Try a
    newer SDK or driver, fixed shapes, or leave that operator to the CPU.
  npu-unavailable: >-
    The accelerator could not be used. Check its driver, the libraries for this very chip, and that
    the process may open it. For Hexagon, ADSP_LIBRARY_PATH must name the folder of the skel library.
  optimiser-defect: >-
    The runtime's graph optimiser broke the model. Load it with optimisation off or at a lower
    level, or try another release of the runtime.
  cache-mismatch: >-
    A compiled cache was made for another device, driver or runtime version. Delete it and let it
    be rebuilt here; key caches by all three.
  out-of-memory: >-
    Memory ran out. An absurd size points to a bad shape or a damaged model; otherwise use smaller
    inputs or fewer predictors. `harness stress` tells a leak from a peak.
  illegal-instruction: >-
    The program uses instructions that this CPU lacks (AVX2, dot product, fp16 and the like). Use a
    build for this CPU, or one that chooses its kernels at run time.
  abi-mismatch: >-
    A binary does not fit this system: its architecture, page size, C library or symbols differ.
    Rebuild for the device's ABI and OS level, with all libraries from one release.
  library-missing: >-
    A library or program is not there. Ship it for this ABI, and put its folder in LD_LIBRARY_PATH
    or the app's jniLibs.
  permission-denied: >-
    The system refused access. Check the file's mode and owner. On Android the shell may run
    programs only from /data/local/tmp, and an app reads only its own folders.
  disk-full: >-
    A write failed for lack of room or at a size limit. Free some space, and delete the partial
    file: it would later fail as a truncated model.
  descriptor-limit: >-
    The process ran out of file descriptors. `harness stress` shows whether they leak; if they do
    not, raise `ulimit -n`.
  thread-limit: >-
    The process could not start a thread. `harness stress` shows whether threads leak; if they do
    not, use fewer, or raise `ulimit -u` and the memory limit.
  hang: >-
    The program stopped answering. Take a stack of every thread; `harness investigate` shows
    whether it needs concurrency.
  native-crash: >-
    The process died, and the log does not say why. Symbolise the stack (ndk-stack, addr2line).
    `harness stress` and `harness investigate` show what the crash depends on.
  device-unreachable: >-
    The device did not answer. Check its power, cable or network, and its address;
    `harness doctor` tests each step.
  device-unauthorized: >-
    The device refused this host. On a phone, unlock it and accept the debugging prompt. Over SSH,
    check the user and the key.
  unknown: >-
    Something failed, and no rule names it. Read the evidence; a rule in diagnosis.yaml will name
    it next time.
