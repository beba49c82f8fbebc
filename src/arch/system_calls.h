// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ARCH_SYSTEM_CALLS_H
#define MEMPROBE_ARCH_SYSTEM_CALLS_H

#include "arch/arch.h"

enum memory_call {
	MEMORY_MMAP, /* mmap2 on 32-bit machines, which differs in the file offset alone */
	MEMORY_MUNMAP,
	MEMORY_MREMAP,
	MEMORY_BRK,
	MEMORY_MADVISE,
	MEMORY_MLOCK,
	MEMORY_MLOCK2,
	MEMORY_MLOCKALL,
	MEMORY_CALLS
};

/* The system call number of each memory_call. NULL for NULL, and for one without a table. */
const uint32_t *arch_memory_calls(const struct arch *arch);

#endif
