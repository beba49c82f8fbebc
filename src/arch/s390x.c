// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>

#include "arch/arch.h"
#include "util/macros.h"

static const char *const names[] = { "r0", "r1", "r2",	"r3",  "r4",  "r5",  "r6",  "r7",
				     "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15" };

static const struct sampled_register sampled[] = { { 6, 6 },   { 7, 7 },   { 8, 8 },   { 9, 9 },
						   { 10, 10 }, { 11, 11 }, { 12, 12 }, { 13, 13 },
						   { 14, 14 }, { 15, 15 } };

const struct arch arch_s390x = {
	.name = "s390x",
	.elf_machine = EM_S390,
	.word_size = 8,
	.dwarf_sp = 15,
	.dwarf_link = 14,
	.cfa_bias = 160,
	.perf_pc_bit = 33,
	.callee_saved = REGISTER_RANGE(6, 13),
	.dwarf_result = 2,
	.stack_argument_offset = 160,
	.stack_slot_size = 8,
	.sampled_registers = sampled,
	.sampled_register_count = ARRAY_SIZE(sampled),
	.register_names = names,
	.register_name_count = ARRAY_SIZE(names),
	.argument_registers = { 2, 3, 4, 5, 6 },
	.argument_register_count = 5,
};
