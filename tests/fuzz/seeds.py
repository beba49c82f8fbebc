# SPDX-License-Identifier: GPL-2.0-only
"""A function for each fuzzer, which yields small valid inputs. None needs root."""

import struct
import subprocess

import test_import_formats as formats
from harness import MEMPROBE, PROGRAMS, SOURCE

# Of `random_calls 3 2 12 at-once`, with --mmap and --switches.
FIXTURE = SOURCE / "tests" / "fixtures" / "small.memprobe"


def output_of(*words, **options):
    return subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **{"check": True, **options}).stdout


def chunks_of(data):
    """The content of each chunk of a recording. Together they are one zstd frame, which never ends."""
    stored, sizes, at = b"", [], 16
    while at < len(data):
        stored_size, size = struct.unpack_from("<8xII", data, at)
        at += 16 + stored_size
        stored += data[at - stored_size:at]
        sizes.append(size)
    content = output_of("zstd", "-d", input=stored + b"\1\0\0")
    return [content[sum(sizes[:i]):][:size] for i, size in enumerate(sizes)]


def recording(_):
    yield FIXTURE.read_bytes() + b"\0"
    content = b"\xff\xfe".join(chunks_of(FIXTURE.read_bytes()))
    for choice in range(32):
        yield b"\3" + content + bytes([choice])
    for table in range(3):
        yield bytes([table]) + bytes(64)


def perf_data(folder):
    for machine, width in ("x86_64", 8), ("arm", 4):
        data = (formats.head(machine, width) + formats.mapping(0x1000, 0x1000, "/lib/libc.so.6")
                + formats.allocation(10, 100, 0x10, chain=(2**64 - 512, 0x1100, 0x1200))
                + formats.record(formats.FINISHED_ROUND, b"") + formats.sample("free", 30, 0x10, tid=2))
        (folder / "small").write_bytes(data)
        yield data
    for source, form in (folder / "small", "perf"), (FIXTURE, "perf-pipe"):
        output_of(MEMPROBE, "export", source, "--format", form, "-o", folder / form)
        yield (folder / form).read_bytes()[:16384]


def ftrace(_):
    events = ("malloc: (0x7f10) requested_amount=24", "malloc_ret: (0x5510 <- 0x7f10) obtained_id=0x1000",
              "calloc: (0x7f20) requested_blocks=3 requested_amount=0x8", "calloc_ret: (0x5520 <- 0x7f20) obtained_id=0x2000",
              "realloc: (0x7f30) released_id=0x1000 requested_amount=48", "realloc_ret: (0x5530 <- 0x7f30) obtained_id=0x3000",
              "free: (0x7f40) released_id=0x2000")
    for task in "app-12    [001] DNZff", "a b-12 (     11) [000] ....":
        lines = "".join(f"{task} 5.{time:06}: perfprofiler_x86_64_{event}\n" for time, event in enumerate(events))
        yield ("# tracer: nop\n#\n# entries-in-buffer/entries-written: 7/9   #P:2\n"
               f"{lines}CPU:1 [LOST 3 EVENTS]\n").encode()


def probe_file(_):
    yield from (path.read_bytes() for path in sorted(SOURCE.glob("probes/*.ini")))
    yield b"\xef\xbb\xbf[pool]\r\nheap = pool\r\nlibrary = libpool.so*\r\nalloc = Pool::get(_, size=nbytes) ; note\r\n"


def suppressions(_):
    yield b"\xef\xbb\xbf# note\r\nleak:^load_*_file$\r\n\r\nleak:libfoo.so\nrace:other\n"
    yield b"leak:std::vector<a::b<int>, std::allocator<c> >::operator()(long) const::{lambda(int)#1} [clone .cold]"
    yield b"leak:<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop"


def unwind(folder):
    for compiler in (["gcc"], ["gcc", "-m32", "-gdwarf-4"], ["gcc", "-fno-asynchronous-unwind-tables", "-g0"],
                     ["clang", "--target=aarch64-linux-gnu", "-mbranch-protection=standard", "-fuse-ld=lld"]):
        output_of(compiler[0], "-O2", "-g", *compiler[1:], "-fno-builtin", "-shared", "-fPIC", "-nostdlib",
                  "-Wl,-z,noseparate-code,-z,norelro,--build-id", "fuzz_library.c", "-o", folder / "library",
                  f"-fdebug-prefix-map={PROGRAMS}=.", cwd=PROGRAMS)
        yield (folder / "library").read_bytes()


elf_plan = unwind
