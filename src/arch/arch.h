// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ARCH_ARCH_H
#define MEMPROBE_ARCH_ARCH_H

/* What differs between CPUs and ABIs. Every table is built on every host. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	ARCH_MAX_DWARF_REGISTERS = 33,
	ARCH_MAX_ARGUMENT_REGISTERS = 8,
};

#define REGISTER_BIT(number) (UINT64_C(1) << (number))
#define REGISTER_RANGE(first, last) (REGISTER_BIT((last) + 1) - REGISTER_BIT(first))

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

	/* Holds the return address at entry, where return_address_size is 0. */
	uint8_t dwarf_link;
	/* CFI's number for that register if it is too large to index ours, else 0. */
	uint8_t distant_link_column;
	/* The canonical frame address less the caller's stack pointer. */
	uint8_t cfa_bias;
	/* A bit for each DWARF register that a call preserves, the stack pointer aside. */
	uint64_t callee_saved;

	/* What tracefs calls each DWARF register; NULL for one that it cannot fetch. */
	const char *const *register_names;
	size_t register_name_count;
	uint8_t dwarf_result;
	uint8_t argument_registers[ARCH_MAX_ARGUMENT_REGISTERS];
	uint8_t argument_register_count;
	/* Later arguments lie this far above the stack pointer at entry, a slot each. */
	uint8_t stack_argument_offset;
	uint8_t stack_slot_size;
};

extern const struct arch arch_x86_64, arch_i386, arch_x32, arch_aarch64, arch_arm, arch_riscv64,
	arch_ppc64le, arch_s390x;

/* Every table in turn; NULL past the last. */
const struct arch *arch_at(size_t index);

/* NULL for a CPU that has no table. */
const struct arch *arch_for_elf(uint16_t elf_machine, uint8_t word_size);

/* The architecture of this build. */
const struct arch *arch_host(void);

/* The 32-bit architecture whose programs a kernel for `arch` can also probe, or NULL. */
const struct arch *arch_compat(const struct arch *arch);

/* The sample_regs_user that serves `arch` and its 32-bit companion, program counter included. */
uint64_t arch_sample_mask(const struct arch *arch);

/* Whether the running kernel can run and probe programs of `arch`. May start a brief child. */
bool arch_runs_here(const struct arch *arch);

/* Where every call of a function symbol passes: no Thumb bit, and ppc64le's local entry point. */
uint64_t arch_entry_address(const struct arch *arch, uint64_t st_value, uint8_t st_other);

/* Linux cannot probe Thumb code: it refuses some addresses and corrupts the code at the others. */
bool arch_is_thumb(const struct arch *arch, uint64_t st_value);

/* The bits of a return address that are the address: no authentication code, no Thumb bit. */
uint64_t arch_code_address_mask(const struct arch *arch);

/* The index in `struct registers` of a CFI column, or -1 for one that unwinding does not need. */
static inline int arch_register_index(const struct arch *arch, uint64_t column)
{
	if (arch->distant_link_column && column == arch->distant_link_column)
		return arch->dwarf_link;
	if (arch->distant_link_column && column == arch->dwarf_link)
		return -1;
	return column < ARCH_MAX_DWARF_REGISTERS ? (int)column : -1;
}

#endif
