// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>

#include "arch/arch.h"
#include "util/macros.h"

/* Kernels of either width know these names. */
static const char *const names[] = { "ax", "cx", "dx", "bx", "sp", "bp", "si", "di" };

static const struct sampled_register sampled[] = {
	{ 1, 3 }, { 4, 6 }, { 5, 7 }, { 6, 5 }, { 7, 4 }
};

const struct arch arch_i386 = {
	.name = "i386",
	.elf_machine = EM_386,
	.word_size = 4,
	.return_address_size = 4,
	.dwarf_sp = 4,
	.perf_pc_bit = 8,
	.callee_saved = REGISTER_BIT(3) | REGISTER_RANGE(5, 7),
	.dwarf_result = 0,
	.stack_argument_offset = 4,
	.stack_slot_size = 4,
	.sampled_registers = sampled,
	.sampled_register_count = ARRAY_SIZE(sampled),
	.register_names = names,
	.register_name_count = ARRAY_SIZE(names),
};
