// SPDX-License-Identifier: GPL-2.0-only
#include "flow_sample.h"
#include "unit.h"
#include "util/cleanup.h"
#include "util/macros.h"

TEST(returns_include_cold_parts_and_tail_calls)
{
	static const char code[] = "\x78\x03" /* 1000 js cold */
				   "\x74\x03" /* 1002 je other */
				   "\xc3" /* 1004 a: ret */
				   "\xc3" /* 1005 cold: b: ret */
				   "\xc3" /* 1006 ret */
				   "\xf3\xc3"; /* 1007 other: c: rep ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code),
				 .ends = { 0x1005, 0x1006, 0x1007, 0x1009 } };

	ck_assert_str_eq(sample_returns(&sample), "1004=%ax 1005=%ax 1007=%ax leaf");
}

TEST(return_opcode_inside_an_instruction_is_none)
{
	static const char code[] = "\x48\x89\xc3" /* 1000 mov %rax,%rbx */
				   "\xc3"; /* 1003 r: ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1004 } };

	ck_assert_str_eq(sample_returns(&sample), "1003=%ax leaf");
}

TEST(final_call_does_not_fall_into_the_next_function)
{
	static const char code[] = "\x74\x01" /* 1000 je fail */
				   "\xc3" /* 1002 r: ret */
				   "\xff\xd0" /* 1003 fail: call *%rax */
				   "\xc3"; /* 1005 ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1005, 0x1006 } };

	ck_assert_str_eq(sample_returns(&sample), "1002=%ax");
}

TEST(named_fatal_call_ends_code_without_bounds)
{
	static const char code[] = "\x74\x01" /* 1000 je fail */
				   "\xc3" /* 1002 r: ret */
				   "\xe8\x01\x00\x00\x00" /* 1003 fail: call stub */
				   "\xc3" /* 1008 ret */
				   "\xff\x25\xf1\x0f\x00\x00"; /* 1009 stub: jmp *got(%rip) */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .link = { "abort", 0 } };

	ck_assert_str_eq(sample_returns(&sample), "1002=%ax");
}

TEST(exception_handler_returns_too)
{
	static const char code[] = "\xff\xd0" /* 1000 call *%rax */
				   "\xc3" /* 1002 a: ret */
				   "\x31\xc0" /* 1003 handler: xor %eax,%eax */
				   "\xeb\x00" /* 1005 jmp cold */
				   "\xc3"; /* 1007 cold: b: ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1007, 0x1008 } };

	ck_assert_str_eq(sample_returns(&sample), "1002=%ax 1007=%ax");
}

TEST(tail_call_to_another_file_is_listed)
{
	static const char code[] = "\xeb\x00" /* 1000 jmp stub */
				   "\xf3\x0f\x1e\xfa" /* 1002 stub: endbr64 */
				   "\xff\x25\xf4\x0f\x00\x00" /* 1006 jmp *got(%rip) */
				   "\x6a\x00" /* 100c push $0 */
				   "\xff\xe0"; /* 100e jmp *%rax */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1002, 0x1010 },
				 .link = { "free", 0 } };

	ck_assert_str_eq(sample_returns(&sample), "to free");
}

TEST(tail_call_through_a_stub_is_followed)
{
	static const char code[] = "\xeb\x00" /* 1000 jmp stub */
				   "\xff\x23" /* 1002 stub: jmp *(%ebx) */
				   "\xc3"; /* 1004 r: ret */
	struct sample sample = { &arch_i386, .code = CODE(code), .ends = { 0x1002, 0x1004, 0x1005 },
				 .link = { "realloc", 0x1004 } };

	ck_assert_str_eq(sample_returns(&sample), "1004=%ax via realloc");
}

TEST(tail_call_of_memset_returns_its_argument)
{
	static const char code[] = "\x31\xf6" /* 1000 xor %esi,%esi */
				   "\xeb\x00" /* 1002 j: jmp stub */
				   "\xff\x25\xf6\x0f\x00\x00"; /* 1004 stub: jmp *got(%rip) */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1004, 0x100a },
				 .link = { "memset", 0 } };

	ck_assert_str_eq(sample_returns(&sample), "1002=%di leaf");
}

TEST(tail_call_through_a_pointer_is_incomplete)
{
	static const char code[] = "\x74\x01" /* 1000 je hook */
				   "\xc3" /* 1002 r: ret */
				   "\xff\x25\xf7\x0f\x00\x00"; /* 1003 hook: jmp *got(%rip) */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1009 } };

	ck_assert_str_eq(sample_returns(&sample), "1002=%ax (there is an indirect jump at 0x1003)");
}

TEST(old_glibc_hook_is_followed_to_its_first_value)
{
	static const char code[] =
		"\x48\x8b\x05\xf9\x0f\x00\x00" /* 1000 mov got(%rip),%rax */
		"\x48\x8b\x00" /* 1007 mov (%rax),%rax */
		"\x75\x01" /* 100a jne hook */
		"\xc3" /* 100c a: ret */
		"\xff\xe0" /* 100d hook: jmp *%rax */
		"\xc3" /* 100f first: ret */
		"\x0f\x10\x00\x00\x00\x00\x00\x00"; /* 1010 variable: .quad first */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x100f, 0x1010 },
				 .link = { "__malloc_hook", 0x1010 } };

	ck_assert_str_eq(sample_returns(&sample), "100c=%ax 100f=%ax via __malloc_hook");
}

TEST(hook_that_may_be_null_is_followed)
{
	static const char code[] = "\x31\xc0" /* 1000 xor %eax,%eax */
				   "\x78\x0a" /* 1002 js test */
				   "\x48\x8b\x05\xf5\x0f\x00\x00" /* 1004 mov got(%rip),%rax */
				   "\x48\x8b\x00" /* 100b mov (%rax),%rax */
				   "\x48\x85\xc0" /* 100e test: test %rax,%rax */
				   "\x75\x01" /* 1011 jne hook */
				   "\xc3" /* 1013 a: ret */
				   "\xff\xe0"; /* 1014 hook: jmp *%rax */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1016 },
				 .link = { "__free_hook", 0 } };

	ck_assert_str_eq(sample_returns(&sample), "1013=%ax via __free_hook");
}

TEST(pointer_that_a_callee_fills_in_is_incomplete)
{
	static const char code[] = "\x6a\x00" /* 1000 push $0 */
				   "\x48\x89\xe7" /* 1002 mov %rsp,%rdi */
				   "\xff\xd6" /* 1005 call *%rsi */
				   "\x58" /* 1007 pop %rax */
				   "\xff\xe0"; /* 1008 j: jmp *%rax */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x100a } };

	ck_assert_str_eq(sample_returns(&sample), "(there is an indirect jump at 0x1008)");
}

TEST(other_variables_are_not_followed)
{
	static const char code[] =
		"\x48\x8b\x05\xf9\x0f\x00\x00" /* 1000 mov got(%rip),%rax */
		"\xff\x20" /* 1007 j: jmp *(%rax) */
		"\xc3" /* 1009 first: ret */
		"\x09\x10\x00\x00\x00\x00\x00\x00"; /* 100a variable: .quad first */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1009, 0x100a },
				 .link = { "allocate", 0x100a } };

	ck_assert_str_eq(sample_returns(&sample), "(there is an indirect jump at 0x1007)");
}

TEST(callees_are_listed_once)
{
	static const char code[] = "\xe8\x12\x00\x00\x00" /* 1000 top: call stub */
				   "\xe8\x0b\x00\x00\x00" /* 1005 call helper */
				   "\xe8\x08\x00\x00\x00" /* 100a call stub */
				   "\x74\xef" /* 100f je top */
				   "\xff\xd0" /* 1011 call *%rax */
				   "\xeb\x01" /* 1013 jmp tail */
				   "\xc3" /* 1015 helper: ret */
				   "\xc3" /* 1016 tail: ret */
				   "\xff\x25\xe3\x0f\x00\x00"; /* 1017 stub: jmp *got(%rip) */
	struct sample sample = { &arch_x86_64, .code = CODE(code),
				 .ends = { 0x1015, 0x1016, 0x1017, 0x101d },
				 .link = { "malloc", 0 } };

	ck_assert_str_eq(sample_callees(&sample), "malloc@0 @1015 @1016");
}

TEST(jump_table_leads_to_a_cold_part)
{
	static const char code[] =
		"\x83\xff\x01" /* 1000 cmp $1,%edi */
		"\x77\x11" /* 1003 ja a */
		"\x48\x8d\x15\x0d\x00\x00\x00" /* 1005 lea table(%rip),%rdx */
		"\x48\x63\x04\xba" /* 100c movslq (%rdx,%rdi,4),%rax */
		"\x48\x01\xd0" /* 1010 add %rdx,%rax */
		"\x3e\xff\xe0" /* 1013 notrack jmp *%rax */
		"\xc3" /* 1016 a: ret */
		"\xc3" /* 1017 b: ret */
		"\xc3" /* 1018 c: ret */
		"\xfd\xff\xff\xff\xfe\xff\xff\xff" /* 1019 table: .long a-table, b-table */
		"\xff\xff\xff\xff"; /* 1021 .long c-table */
	struct sample sample = { &arch_x86_64, .code = CODE(code),
				 .ends = { 0x1017, 0x1018, 0x1019 } };

	ck_assert_str_eq(sample_returns(&sample), "1016=%ax 1017=%ax leaf");
}

TEST(array_of_functions_is_no_jump_table)
{
	static const char code[] = "\x83\xff\x00" /* 1000 cmp $0,%edi */
				   "\x77\x07" /* 1003 ja r */
				   "\xff\x24\xfd\x0e\x10\x00\x00" /* 1005 j: jmp *table(,%rdi,8) */
				   "\xc3" /* 100c r: ret */
				   "\xc3" /* 100d f: ret */
				   "\x0d\x10\x00\x00\x00\x00\x00\x00"; /* 100e table: .quad f */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x100d, 0x100e } };

	ck_assert_str_eq(sample_returns(&sample), "100c=%ax (there is an indirect jump at 0x1005)");
}

TEST(jump_into_an_instruction_yields_no_site)
{
	static const char code[] = "\x74\x02" /* 1000 je m+2 */
				   "\x48\x89\xc3" /* 1002 m: mov %rax,%rbx */
				   "\xc3"; /* 1005 ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1006 } };

	ck_assert_str_eq(sample_returns(&sample), "(instructions overlap at 0x1004)");
}

TEST(jump_over_a_lock_prefix_is_allowed)
{
	static const char code[] = "\x74\x01" /* 1000 je m+1 */
				   "\xf0\xff\x0f" /* 1002 m: lock decl (%rdi) */
				   "\xc3"; /* 1005 r: ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1006 } };

	ck_assert_str_eq(sample_returns(&sample), "1005=%ax leaf");
}

TEST(unknown_instruction_is_incomplete)
{
	static const char code[] = "\xc3" /* 1000 r: ret */
				   "\x06"; /* 1001 .byte 0x06 */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1002 } };

	ck_assert_str_eq(sample_returns(&sample),
			 "1000=%ax (there is an unknown instruction in the function at 0x1000)");
}

TEST(retpoline_is_incomplete)
{
	static const char code[] = "\xe8\x02\x00\x00\x00" /* 1000 call set */
				   "\xeb\xfe" /* 1005 spin: jmp spin */
				   "\x48\x89\x04\x24" /* 1007 set: mov %rax,(%rsp) */
				   "\xc3"; /* 100b r: ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x100c } };

	ck_assert_str_eq(sample_returns(&sample),
			 "100b=%ax (the function calls its own middle at 0x1000)");
}

TEST(aarch64_jump_table_and_stub_are_followed)
{
	static const char code[] = "\x1f\x04\x00\x71" /* 1000 cmp w0,#1 */
				   "\xc8\x00\x00\x54" /* 1004 b.hi a */
				   "\x61\x01\x00\x10" /* 1008 adr x1,table */
				   "\x20\x48\x60\x38" /* 100c ldrb w0,[x1,w0,uxtw] */
				   "\x61\x00\x00\x10" /* 1010 adr x1,a */
				   "\x20\x88\x20\x8b" /* 1014 add x0,x1,w0,sxtb #2 */
				   "\x00\x00\x1f\xd6" /* 1018 br x0 */
				   "\xc0\x03\x5f\xd6" /* 101c a: ret */
				   "\x01\x00\x00\x14" /* 1020 b stub */
				   "\x10\x00\x00\xb0" /* 1024 stub: adrp x16,got */
				   "\x11\x02\x40\xf9" /* 1028 ldr x17,[x16] */
				   "\x10\x02\x00\x91" /* 102c add x16,x16,#0 */
				   "\x20\x02\x1f\xd6" /* 1030 br x17 */
				   "\x00\x01"; /* 1034 table: .byte 0, 1 */
	struct sample sample = { &arch_aarch64, .code = CODE(code),
				 .ends = { 0x1020, 0x1024, 0x1034 }, .link = { "free", 0 } };

	ck_assert_str_eq(sample_returns(&sample), "101c=%x0 to free");
}

TEST(aarch64_authenticating_return_is_incomplete)
{
	static const char code[] = "\x3f\x23\x03\xd5" /* 1000 paciasp */
				   "\x41\x7c\xe0\xc8" /* 1004 casa x0,x1,[x2] */
				   "\xff\x0b\x5f\xd6"; /* 1008 r: retaa */
	struct sample sample = { &arch_aarch64, .code = CODE(code), .ends = { 0x100c } };

	ck_assert_str_eq(sample_returns(&sample),
			 "(the kernel cannot probe the instruction at 0x1008)");
}

TEST(other_cpus_are_not_decoded)
{
	struct sample sample = { &arch_riscv64, .code = CODE("\x82\x80") };

	ck_assert_str_eq(sample_returns(&sample), "(riscv64 code is not decoded)");
	ck_assert_str_eq(sample_entry(&sample, AS_RELEASE),
			 "1000=%a0 (riscv64 code is not decoded)");
}

TEST(endless_code_is_given_up)
{
	static uint8_t nops[200000];
	struct sample sample = { &arch_x86_64, .code = cursor_over(nops, sizeof(nops)) };

	memset(nops, 0x90, sizeof(nops));
	ck_assert_str_eq(sample_returns(&sample),
			 "(there is too much code to follow in the function at 0x1000)");
}

TEST(random_bytes_yield_only_sites_within_them)
{
	const struct arch *const cpus[] = { &arch_x86_64, &arch_i386, &arch_aarch64 };
	uint64_t words[16];

	for (unsigned int round = 0; round < 1500; round++) {
		uint64_t end = SAMPLE_START + sizeof(words);
		struct sample sample = { cpus[round % 3], cursor_over(words, sizeof(words)),
					 .ends = { round % 2 ? end : 0 } };
		struct code_reader reader = sample_reader(&sample);
		CLEANUP(flow_sites_fini) struct flow_sites found = { 0 };

		for (size_t i = 0; i < ARRAY_SIZE(words); i++)
			words[i] = unit_random();
		ck_assert_int_eq(flow_find_returns(&reader, SAMPLE_START, &found), 0);
		vector_for_each(site, &found.sites)
			ck_assert(site->address >= SAMPLE_START && site->address < end);
		ck_assert_uint_lt(strtoull(sample_entry(&sample, AS_RELEASE), NULL, 16), end);
		ck_assert_str_ne(sample_stores(&sample), "");
	}
}
