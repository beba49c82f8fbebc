// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>

#include "arch/arch.h"
#include "util/macros.h"

static const char *const names[] = { NULL, "ra", "sp",	"gp",  "tp", "t0", "t1", "t2",
				     "s0", "s1", "a0",	"a1",  "a2", "a3", "a4", "a5",
				     "a6", "a7", "s2",	"s3",  "s4", "s5", "s6", "s7",
				     "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6" };

static const struct sampled_register sampled[] = { { 1, 1 },   { 2, 2 },   { 8, 8 },   { 9, 9 },
						   { 18, 18 }, { 19, 19 }, { 20, 20 }, { 21, 21 },
						   { 22, 22 }, { 23, 23 }, { 24, 24 }, { 25, 25 },
						   { 26, 26 }, { 27, 27 } };

const struct arch arch_riscv64 = {
	.name = "riscv64",
	.elf_machine = EM_RISCV,
	.word_size = 8,
	.dwarf_sp = 2,
	.dwarf_link = 1,
	.perf_pc_bit = 0,
	.callee_saved = REGISTER_RANGE(8, 9) | REGISTER_RANGE(18, 27),
	.dwarf_result = 10,
	.stack_slot_size = 8,
	.sampled_registers = sampled,
	.sampled_register_count = ARRAY_SIZE(sampled),
	.register_names = names,
	.register_name_count = ARRAY_SIZE(names),
	.argument_registers = { 10, 11, 12, 13, 14, 15, 16, 17 },
	.argument_register_count = 8,
};
