"""No test can start a program for Android, so these read what its loader would."""

import logging
import subprocess
from functools import partial

import pytest
from elftools.elf.elffile import ELFFile

from harness.adapters.intree.adapter import InTree
from harness.adapters.library.adapter import library_worker
from harness.core import toolchain
from harness.core.build import Place
from harness.core.device import DeviceFacts
from harness.core.musl.static import StaticBuilder
from harness.core.toolchain import TARGETS, Libc, compile_program
from harness.core.zig import Zig

ANDROID = {
    "x86_64": ("EM_X86_64", "/system/bin/linker64"),
    "arm64-v8a": ("EM_AARCH64", "/system/bin/linker64"),
    "armeabi-v7a": ("EM_ARM", "/system/bin/linker"),
}

# bionic's libc.map.txt, libm.map.txt and libdl.map.txt have each of these from Android 7 or before.
IN_ANDROID_7 = """
__errno __libc_init __sched_cpucount _exit abort atoi calloc ceil clock_gettime close closedir dirfd
dlclose dlerror dlopen dlsym dprintf exit fclose fcntl fflush fgets flock floor floorf fmax fmin
fopen fprintf fputc fputs fread free fscanf fstat ftruncate fwrite getauxval getenv getpagesize
getpid getrlimit isalnum isxdigit linkat llabs longjmp madvise malloc memchr memcmp memcpy memmove
memset mmap msync munmap nanosleep open openat opendir posix_memalign powf pread printf
pthread_attr_destroy pthread_attr_init pthread_attr_setguardsize pthread_attr_setstacksize
pthread_cond_broadcast
pthread_cond_destroy pthread_cond_init pthread_cond_wait pthread_create pthread_getspecific
pthread_join pthread_key_create pthread_mutex_destroy pthread_mutex_init pthread_mutex_lock
pthread_mutex_unlock pthread_once pthread_setspecific putchar puts pwrite qsort raise read readdir
rename sched_getaffinity sched_setaffinity sched_yield sendfile setjmp setrlimit setvbuf sigaction
sigaltstack snprintf sprintf sqrtf sscanf stat stderr stdout strcasecmp strcat strchr strcmp strcpy
strcspn strdup strerror strlen strncasecmp strncmp strpbrk strrchr strsep strspn strstr strtok_r
strtol strtoll strtoull syscall unlink unlinkat vsnprintf write
"""


def opencl_worker(abi):
    facts = DeviceFacts(abi=abi, android=True, bionic=True, vendor_opencl=True)
    return InTree(None).worker_for(Place.OPENCL, None, facts)


def imports(elf):
    symbols = elf.get_section_by_name(".dynsym").iter_symbols()
    return {each.name for each in symbols if each.name and each["st_shndx"] == "SHN_UNDEF"}


@pytest.mark.parametrize(
    ("worker", "abi"),
    [
        *((partial(library_worker, libc=Libc.ANDROID), abi) for abi in ANDROID),
        *((opencl_worker, abi) for abi in ("arm64-v8a", "armeabi-v7a")),
    ],
)
def test_a_worker_is_what_androids_loader_takes(worker, abi, monkeypatch):
    monkeypatch.delenv("ANDROID_NDK_HOME", raising=False)
    [program] = worker(abi).files.values()
    with program.open("rb") as file:
        elf = ELFFile(file)
        [interpreter], [dynamic] = elf.iter_segments("PT_INTERP"), elf.iter_segments("PT_DYNAMIC")
        assert (elf["e_machine"], interpreter.get_interp_name()) == ANDROID[abi]
        assert elf["e_type"] == "ET_DYN"
        assert min(each["p_align"] for each in elf.iter_segments("PT_LOAD")) >= 16384
        needed = {tag.needed for tag in dynamic.iter_tags("DT_NEEDED")}
        assert {"libc.so", "libdl.so"} <= needed <= {"libc.so", "libdl.so", "libm.so"}
        assert not [*elf.iter_segments("PT_TLS"), *dynamic.iter_tags("DT_TEXTREL")]
        assert {"__libc_init", "dlopen"} <= imports(elf) <= set(IN_ANDROID_7.split())


def test_an_armv7_phone_is_asked_for_neon():
    [program] = opencl_worker("armeabi-v7a").files.values()
    with program.open("rb") as file:
        assert "getauxval" in imports(ELFFile(file))


@pytest.mark.parametrize("libc", [Libc.STATIC, Libc.GLIBC])
def test_an_armv7_program_needs_no_more_than_the_least_cortex_a9(libc, tmp_path):
    (source := tmp_path / "divide.c").write_text("int divide(int a, int b) { return a / b; }")
    made = compile_program("divide.o", "armeabi-v7a", [source], flags=["-c"], libc=libc)
    with made.open("rb") as file:
        [section] = ELFFile(file).get_section_by_name(".ARM.attributes").iter_subsections()
        tags = {it.tag: it.value for part in section.subsubsections for it in part.attributes}
    assert tags["TAG_FP_ARCH"] == 4  # VFPv3 with 16 registers
    assert not {"TAG_ADVANCED_SIMD_ARCH", "TAG_DIV_USE"} & tags.keys()


def test_a_long_compilation_says_how_far_it_is(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(toolchain, "_PROGRESS_SECONDS", 0.005)
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "empty"))
    caplog.set_level(logging.INFO, "harness")
    (source := tmp_path / "new.c").write_text("int new;")
    compile_program("new.o", "x86_64", [source], flags=["-c"])
    assert "still compiling new.o for x86_64: " in caplog.text


@pytest.mark.parametrize("abi", ["x86_64", "arm64-v8a", "armeabi-v7a"])
def test_the_listed_part_of_musl_refers_to_nothing_outside_it(abi, tmp_path):
    zig = Zig("all of it", abi)
    musl, *rest = StaticBuilder(TARGETS[abi].musl, TARGETS[abi].cpu, zig).archives()
    whole = ["--no-gc-sections", "--whole-archive", musl, "--no-whole-archive", *rest]
    zig.make(["ld.lld", *whole, "--defsym=main=0"], tmp_path / "all")
    with (tmp_path / "all").open("rb") as file:
        symbols = ELFFile(file).get_section_by_name(".symtab")
        assert symbols.get_symbol_by_name("__stdio_exit")[0]["st_info"]["bind"] != "STB_WEAK"


def test_a_static_program_flushes_at_its_exit(tmp_path):
    (source := tmp_path / "hello.c").write_text(
        '#include <stdio.h>\nint main(int n, char **a) { printf("%.1f %s", n / 2.0, a[0]); }'
    )
    program = compile_program("hello", "x86_64", [source])
    assert subprocess.check_output([program], text=True) == f"0.5 {program}"
