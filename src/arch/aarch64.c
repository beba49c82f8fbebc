// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>

#include "arch/arch.h"
#include "util/macros.h"

static const char *const names[] = { "x0",  "x1",  "x2",  "x3",	 "x4",	"x5",  "x6",  "x7",
				     "x8",  "x9",  "x10", "x11", "x12", "x13", "x14", "x15",
				     "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23",
				     "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp" };

static const struct sampled_register sampled[] = { { 19, 19 }, { 20, 20 }, { 21, 21 }, { 22, 22 },
						   { 23, 23 }, { 24, 24 }, { 25, 25 }, { 26, 26 },
						   { 27, 27 }, { 28, 28 }, { 29, 29 }, { 30, 30 },
						   { 31, 31 } };

const struct arch arch_aarch64 = {
	.name = "aarch64",
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.dwarf_sp = 31,
	.dwarf_link = 30,
	.perf_pc_bit = 32,
	.callee_saved = REGISTER_RANGE(19, 29),
	.dwarf_result = 0,
	.stack_slot_size = 8,
	.sampled_registers = sampled,
	.sampled_register_count = ARRAY_SIZE(sampled),
	.register_names = names,
	.register_name_count = ARRAY_SIZE(names),
	.argument_registers = { 0, 1, 2, 3, 4, 5, 6, 7 },
	.argument_register_count = 8,
};
