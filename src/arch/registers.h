// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ARCH_REGISTERS_H
#define MEMPROBE_ARCH_REGISTERS_H

#include "arch/arch.h"
#include "util/cursor.h"

/* A thread's registers at one instant, by DWARF number. */
struct registers {
	uint64_t pc;
	uint64_t known; /* a bit for each valid entry of `values` */
	uint64_t values[ARCH_MAX_DWARF_REGISTERS];
};

/*
 * Reads a perf sample's user registers, one u64 for each bit of `mask`, for a thread that runs
 * `arch`. False if the bytes are too few or lack the program counter or the stack pointer.
 */
bool registers_from_sample(struct registers *registers, const struct arch *arch, uint64_t mask,
			   struct cursor sample);

#endif
