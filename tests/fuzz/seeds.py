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


def rarer_perf_records():
    """A build-id, a command, a sample with its stack, a thread's life, an exec and a loss."""
    lost, build_id, feature, command, with_stack = 2, 67, 80, 11, 0x3000
    registers, stack = 0xff0fff, struct.pack("<8Q", *range(0x1100, 0x1180, 0x10))
    attr = struct.pack("<IIQQQQQ32xQI4x", 2, 96, 1, 1, formats.SAMPLE_TYPE | with_stack, 0, formats.SAMPLE_ID_ALL,
                       registers, len(stack))
    sample = (struct.pack("<QQIIQQIIQQ", 4, 0x1100, 1, 2, 20, 0, 12, 0, 50, 2) + struct.pack("<Q", 0x1100) * registers.bit_count()
              + struct.pack("<Q", len(stack)) + stack + struct.pack("<Q", len(stack)))
    thread = struct.pack("<IIIIQ", 1, 1, 2, 1, 15)
    run = struct.pack("<IHH", formats.COMM, 1 << 13, 48) + struct.pack("<II8sIIQQ", 1, 1, b"next", 1, 1, 50, 0)
    return (formats.record(formats.ATTR, attr + struct.pack("<Q", 4))
            + formats.record(build_id, struct.pack("<I20sB3x", 1, b"id", 20) + b"/lib/libc.so.6\0")
            + formats.record(feature, struct.pack("<QII4sI4s", command, 2, 4, b"--", 4, b"app")),
            formats.task_record(formats.FORK, thread, time=15) + formats.record(formats.SAMPLE, sample)
            + formats.sample("malloc_ret__return", 21, 0x20, tid=2) + formats.task_record(formats.EXIT, thread, time=40)
            + run + formats.task_record(lost, struct.pack("<QQ", 1, 3), time=60))


def perf_data(folder):
    compressed, compressed_padded = 81, 83
    metadata, records = rarer_perf_records()
    start = formats.head("x86_64", 8, formats.ENABLE_ON_EXEC) + metadata + formats.mapping(0x1000, 0x1000, "/lib/libc.so.6")
    # One raw block leaves the records open to mutation.
    frame = b"\x28\xb5\x2f\xfd\0\x38" + struct.pack("<I", len(records) << 3)[:3] + records
    yield start + records
    yield start + struct.pack("<IHH", compressed, 0, 8 + len(frame)) + frame
    yield start + formats.record(compressed_padded, struct.pack("<Q", len(frame)) + frame)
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
    task = "app-12 (     12) [000] ...."
    yield (f"\ufeffcpus=2\r\n{task} 1.0: sched_process_exec: filename=/app pid=12 old_pid=12\r\n"
           + formats.lines(*formats.CALLS, "posix_memalign: (0x7b00) requested_amount=9", task=task)
           + f"{task} 13.0: sched_process_exit: comm=app pid=12\nCPU:0 [5 EVENTS DROPPED]\n").encode()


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
