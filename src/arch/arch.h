// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ARCH_ARCH_H
#define MEMPROBE_ARCH_ARCH_H

/* What differs between CPUs and ABIs. Every table is built on every host. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	ARCH_MAX_DWARF_REGISTERS = 33
};

/* One register that unwinding needs: its bit in perf's sample_regs_user, and its DWARF number. */
struct sampled_register {
	uint8_t perf_bit;
	uint8_t dwarf_number;
};

struct arch {
	const char *name; /* as in event names: "x86_64", "i386", "x32", "aarch64", ... */
	uint16_t elf_machine;
	uint8_t word_size;
	/* How far the stack pointer rises when a function returns. */
	uint8_t return_address_size;
	uint8_t dwarf_sp;
	uint8_t perf_pc_bit;
	/* By rising perf_bit, without the program counter. */
	const struct sampled_register *sampled_registers;
	size_t sampled_register_count;
};

/* NULL for a CPU that has no table. */
const struct arch *arch_for_elf(uint16_t elf_machine, uint8_t word_size);

/* The architecture of this build. */
const struct arch *arch_host(void);

/* The 32-bit architecture whose programs a kernel for `arch` also runs, or NULL. */
const struct arch *arch_compat(const struct arch *arch);

/* The sample_regs_user that serves `arch` and its 32-bit companion, program counter included. */
uint64_t arch_sample_mask(const struct arch *arch);

#endif
