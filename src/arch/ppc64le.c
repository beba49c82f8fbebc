// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>

#include "arch/arch.h"
#include "util/macros.h"

static const char *const names[] = { "gpr0",  "gpr1",  "gpr2",	"gpr3",	 "gpr4",  "gpr5",  "gpr6",
				     "gpr7",  "gpr8",  "gpr9",	"gpr10", "gpr11", "gpr12", "gpr13",
				     "gpr14", "gpr15", "gpr16", "gpr17", "gpr18", "gpr19", "gpr20",
				     "gpr21", "gpr22", "gpr23", "gpr24", "gpr25", "gpr26", "gpr27",
				     "gpr28", "gpr29", "gpr30", "gpr31" };

static const struct sampled_register sampled[] = { { 1, 1 },   { 14, 14 }, { 15, 15 }, { 16, 16 },
						   { 17, 17 }, { 18, 18 }, { 19, 19 }, { 20, 20 },
						   { 21, 21 }, { 22, 22 }, { 23, 23 }, { 24, 24 },
						   { 25, 25 }, { 26, 26 }, { 27, 27 }, { 28, 28 },
						   { 29, 29 }, { 30, 30 }, { 31, 31 }, { 36, 32 } };

const struct arch arch_ppc64le = {
	.name = "ppc64le",
	.elf_machine = EM_PPC64,
	.word_size = 8,
	.dwarf_sp = 1,
	.dwarf_link = 32,
	.distant_link_column = 65,
	.perf_pc_bit = 32,
	.callee_saved = REGISTER_RANGE(14, 31),
	.dwarf_result = 3,
	.stack_argument_offset = 96,
	.stack_slot_size = 8,
	.sampled_registers = sampled,
	.sampled_register_count = ARRAY_SIZE(sampled),
	.register_names = names,
	.register_name_count = ARRAY_SIZE(names),
	.argument_registers = { 3, 4, 5, 6, 7, 8, 9, 10 },
	.argument_register_count = 8,
};
