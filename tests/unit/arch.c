// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>

#include "arch/place.h"
#include "arch/registers.h"
#include "unit.h"
#include "util/macros.h"

static void assert_fetch(const struct arch *arch, struct place place, const char *expected)
{
	struct fetch fetch = place_fetch(arch, place);

	ck_assert_str_eq(fetch.text, expected);
}

TEST(each_abi_has_its_fetch_expressions)
{
	static const struct {
		const struct arch *arch;
		const char *first, *third, *ninth, *result, *sp;
	} abis[] = {
		{ &arch_x86_64, "%di", "%dx", "+24(%sp)", "%ax", "%sp" },
		{ &arch_x32, "%di", "%dx", "+24(%sp)", "%ax", "%sp" },
		{ &arch_i386, "+4(%sp)", "+12(%sp)", "+36(%sp)", "%ax", "%sp" },
		{ &arch_aarch64, "%x0", "%x2", "+0(%sp)", "%x0", "%sp" },
		{ &arch_arm, "%r0", "%r2", "+16(%sp)", "%r0", "%sp" },
		{ &arch_riscv64, "%a0", "%a2", "+0(%sp)", "%a0", "%sp" },
		{ &arch_ppc64le, "%gpr3", "%gpr5", "+96(%gpr1)", "%gpr3", "%gpr1" },
		{ &arch_s390x, "%r2", "%r4", "+184(%r15)", "%r2", "%r15" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(abis); i++) {
		const struct arch *arch = abis[i].arch;

		assert_fetch(arch, place_of_argument(arch, 0), abis[i].first);
		assert_fetch(arch, place_of_argument(arch, 2), abis[i].third);
		assert_fetch(arch, place_of_argument(arch, 8), abis[i].ninth);
		assert_fetch(arch, place_of_result(arch), abis[i].result);
		assert_fetch(arch, place_of_stack_pointer(arch), abis[i].sp);
	}
}

TEST(register_that_tracefs_lacks_has_no_fetch_expression)
{
	assert_fetch(&arch_x86_64, (struct place){ PLACE_REGISTER, 17, 0 }, "");
	assert_fetch(&arch_riscv64, (struct place){ PLACE_MEMORY, 0, 8 }, "");
}

TEST(elf_header_selects_the_table)
{
	for (size_t i = 0; arch_at(i); i++)
		ck_assert_ptr_eq(arch_for_elf(arch_at(i)->elf_machine, arch_at(i)->word_size),
				 arch_at(i));
	ck_assert_ptr_null(arch_for_elf(EM_RISCV, 4));
	ck_assert_ptr_null(arch_for_elf(EM_MIPS, 8));
}

TEST(samples_hold_just_what_unwinding_needs)
{
	for (size_t i = 0; arch_at(i); i++) {
		const struct arch *arch = arch_at(i);
		uint64_t needed = arch->callee_saved | REGISTER_BIT(arch->dwarf_sp);
		uint64_t zeroes[64] = { 0 };
		struct registers registers;

		if (!arch->return_address_size)
			needed |= REGISTER_BIT(arch->dwarf_link);
		ck_assert(registers_from_sample(&registers, arch, arch_sample_mask(arch),
						cursor_over(zeroes, sizeof(zeroes))));
		ck_assert_uint_eq(registers.known, needed);
	}
}

TEST(i386_thread_is_read_from_a_64_bit_sample)
{
	/* bx si di bp sp ip r12 r13 r14 r15 */
	const uint64_t sample[] = { 1, 2, 3, 4, 0xffffffff00000005, 6, 7, 8, 9, 10 };
	uint64_t mask = arch_sample_mask(&arch_x86_64);
	struct registers registers;

	ck_assert_uint_eq(mask, 0xf001f2);
	ck_assert(registers_from_sample(&registers, &arch_i386, mask,
					cursor_over(sample, sizeof(sample))));
	ck_assert_uint_eq(registers.pc, 6);
	ck_assert_uint_eq(registers.values[arch_i386.dwarf_sp], 5);
	ck_assert_uint_eq(registers.values[6], 2);
	ck_assert(!registers_from_sample(&registers, &arch_i386, mask,
					 cursor_over(sample, sizeof(sample) - 1)));
}

TEST(entry_address_is_where_every_call_passes)
{
	const uint8_t two_instructions = 3 << STO_PPC64_LOCAL_BIT;

	ck_assert_uint_eq(arch_entry_address(&arch_ppc64le, 0x1000, two_instructions), 0x1008);
	ck_assert_uint_eq(arch_entry_address(&arch_ppc64le, 0x1000, 0), 0x1000);
	ck_assert_uint_eq(arch_entry_address(&arch_arm, 0x1001, 0), 0x1000);
	ck_assert_uint_eq(arch_entry_address(&arch_x86_64, 0x1001, two_instructions), 0x1001);
}

TEST(ppc64le_link_register_has_an_index)
{
	ck_assert_int_eq(arch_register_index(&arch_ppc64le, 65), arch_ppc64le.dwarf_link);
	ck_assert_int_eq(arch_register_index(&arch_ppc64le, 32), -1);
	ck_assert_int_eq(arch_register_index(&arch_aarch64, 65), -1);
}

TEST(kernel_runs_only_its_own_family)
{
	ck_assert(arch_runs_here(arch_host()));
	ck_assert(!arch_runs_here(arch_host() == &arch_s390x ? &arch_riscv64 : &arch_s390x));
}
