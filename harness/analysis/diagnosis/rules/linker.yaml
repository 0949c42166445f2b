# The dynamic linkers of Android, glibc, musl, macOS and Windows, and starting a program at all.
rules:
  - kind: abi-mismatch
    match:
      - 'cannot locate symbol'
      - 'is (32|64)-bit instead of (32|64)-bit'
      - 'has unexpected e_(machine|type|version)|is for EM_\w+ .*instead of|has bad ELF magic'
      - 'has text relocations|empty/missing DT_HASH|TLS segment is underaligned'
      - 'too small to be an ELF|has (unknown ELF class|no (section headers|loadable segments))|file offset for the library'
      - 'dlopen failed: .*(has (invalid|unsupported) (e_|[sp]hdr)|\.dynamic section|invalid ELF file|not little-endian|[WE] \+ [WE] load segments|unknown reloc)'
      - 'program alignment \(\d+\) cannot be smaller than system page size'
      - 'only position.independent executables'
      - 'not executable: ((32|64)-bit ELF|magic)'
      - 'Exec format error|cannot execute binary file|Bad CPU type in executable'
      - 'wrong ELF class|invalid ELF header|ELF load command (address/offset|alignment) not'
      - 'version .?(GLIBC|GLIBCXX|CXXABI|GOMP|VERS|LIBC)_?[\w.]*.? not found'
      - 'symbol lookup error|(Import|OS|UnsatisfiedLink)Error.*undefined symbol|Error relocating .*symbol not found'
      - '(INSTALL_FAILED_(NO_MATCHING_ABIS|CPU_ABI_INCOMPATIBLE))'
      - 'incompatible architecture|is not a valid Win32 application'
      - 'is incompatible with (aarch64|arm|elf)|incompatible target|file in wrong format'
      - 'compiled using NumPy 1\.x cannot be run|compiled against (API|ABI) version'
      - 'Syntax error: (word|"\(") unexpected'
    unless: ['OpenCL library|clGet\w+', 'wasting memory']
  - kind: abi-mismatch
    role: probable
    role_in_logcat: hint
    match: ['undefined symbol: ', 'undefined reference to']
    unless: 'OpenCL library|clGet\w+'
  - kind: abi-mismatch
    role: probable
    match: ['No implementation found for .*\(tried Java_', 'UnsatisfiedLinkError: No implementation found', 'NoSuch(Method|Field)Error: ']
  - kind: library-missing
    match:
      - '(UnsatisfiedLinkError|CANNOT LINK EXECUTABLE).*(not found|not accessible|couldn.t find|findLibrary returned null)'
      - 'UnsatisfiedLinkError: no \S+ in java\.library\.path'
      - 'error while loading shared libraries: .*No such file'
      - 'Error loading shared library .*No such file'
      - '(ImportError|OSError): .*(cannot open shared object|DLL load failed)'
      - 'Library not loaded: |find DSO to load'
      - 'LoadLibrary\w* failed with error 126|Unable to load DLL'
      - 'Failed to load .*(nnadapter|HAL) .*library|Cannot load \S+\.so'
      - 'Could not open ''/lib\S*/ld-'
  # Apps and runtimes probe for optional libraries all the time.
  - kind: library-missing
    role: probable
    role_in_logcat: hint
    match: ['dlopen failed: .*(not found|not accessible)', 'cannot open shared object file']
    unless:
      - 'lib(OpenCL|GLES_mali|PVROCL|vulkan|vndksupport)'
      - 'Could not (load|dlopen) dynamic library|dlerror: lib(cu|nv)'
      - 'lib(magtsync|migui|qti|mbrain|perfctl|penguin|boost|EGL_|GLESv|dolphin|vendor)|/(vendor|system_ext)/'
  - kind: library-missing
    role: probable
    match: 'dlopen failed: .*lib(paddle|onnx|tensorflow|litert|MNN|ncnn|executorch|pytorch|c\+\+_shared|omp|opencv).*not found'
  - kind: library-missing
    role: probable
    match: 'ModuleNotFoundError: |ImportError: No module named'
    advice: >-
      A Python package is not there. Install it for the interpreter that runs on the device, or name
      another with `python:` in devices.yaml.
  - kind: library-missing
    role: probable
    match:
      - 'sh: .*: (inaccessible or |command )?not found$'
      - 'cannot execute: required file not found|NoClassDefFoundError: Failed resolution'
      - 'error while loading shared libraries'
  - role: harmless
    match: ['unused DT entry', 'unsupported flags DT_FLAGS_1', 'from LD_PRELOAD cannot be preloaded.*ignored']
