// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>

#include "arch/arch.h"
#include "util/macros.h"

static const char *const names[] = { "r0", "r1", "r2",	"r3", "r4", "r5", "r6", "r7",
				     "r8", "r9", "r10", "fp", "ip", "sp", "lr" };

static const struct sampled_register sampled[] = { { 4, 4 },   { 5, 5 },  { 6, 6 },   { 7, 7 },
						   { 8, 8 },   { 9, 9 },  { 10, 10 }, { 11, 11 },
						   { 13, 13 }, { 14, 14 } };

const struct arch arch_arm = {
	.name = "arm",
	.elf_machine = EM_ARM,
	.word_size = 4,
	.dwarf_sp = 13,
	.dwarf_link = 14,
	.perf_pc_bit = 15,
	.callee_saved = REGISTER_RANGE(4, 11),
	.dwarf_result = 0,
	.stack_slot_size = 4,
	.sampled_registers = sampled,
	.sampled_register_count = ARRAY_SIZE(sampled),
	.register_names = names,
	.register_name_count = ARRAY_SIZE(names),
	.argument_registers = { 0, 1, 2, 3 },
	.argument_register_count = 4,
};
