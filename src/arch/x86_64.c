// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>

#include "arch/arch.h"
#include "util/macros.h"

static const char *const names[] = { "ax", "dx", "cx",	"bx",  "si",  "di",  "bp",  "sp",
				     "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15" };

static const struct sampled_register sampled[] = { { 1, 3 },   { 6, 6 },   { 7, 7 },  { 20, 12 },
						   { 21, 13 }, { 22, 14 }, { 23, 15 } };

/* x32 is the same CPU and calling convention, with narrower pointers. */
// clang-format off
#define TABLE(abi, pointer_size) { \
	.name = (abi), \
	.elf_machine = EM_X86_64, \
	.word_size = (pointer_size), \
	.return_address_size = 8, \
	.dwarf_sp = 7, \
	.perf_pc_bit = 8, \
	.callee_saved = REGISTER_BIT(3) | REGISTER_BIT(6) | REGISTER_RANGE(12, 15), \
	.dwarf_result = 0, \
	.stack_argument_offset = 8, \
	.stack_slot_size = 8, \
	.sampled_registers = sampled, \
	.sampled_register_count = ARRAY_SIZE(sampled), \
	.register_names = names, \
	.register_name_count = ARRAY_SIZE(names), \
	.argument_registers = { 5, 4, 1, 2, 8, 9 }, \
	.argument_register_count = 6, \
}
// clang-format on

const struct arch arch_x86_64 = TABLE("x86_64", 8);
const struct arch arch_x32 = TABLE("x32", 4);
