// SPDX-License-Identifier: GPL-2.0-only
#include "flow_sample.h"
#include "unit.h"

TEST(entry_moves_past_endbr_and_compare)
{
	static const char code[] = "\xf3\x0f\x1e\xfa" /* 1000 endbr64 */
				   "\x48\x83\xfe\x01" /* 1004 cmp $1,%rsi */
				   "\x41\x54" /* 1008 s: push %r12 */
				   "\x41\x5c" /* 100a pop %r12 */
				   "\xc3"; /* 100c ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x100d } };

	ck_assert_str_eq(sample_entry(&sample, UNDER_URETPROBE), "1008=%di");
}

TEST(release_skips_the_null_path)
{
	static const char code[] = "\x48\x85\xff" /* 1000 test %rdi,%rdi */
				   "\x74\x02" /* 1003 j: je out */
				   "\x53" /* 1005 s: push %rbx */
				   "\x5b" /* 1006 pop %rbx */
				   "\xc3"; /* 1007 out: ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1008 } };

	ck_assert_str_eq(sample_entry(&sample, AS_RELEASE), "1005=%di");
	ck_assert_str_eq(sample_entry(&sample, AS_ALLOCATOR), "1003=%di");
}

TEST(release_follows_a_taken_null_test)
{
	static const char code[] = "\x48\x83\xff\x00" /* 1000 cmp $0,%rdi */
				   "\x75\x01" /* 1004 jne s */
				   "\xc3" /* 1006 ret */
				   "\x53" /* 1007 s: push %rbx */
				   "\x5b" /* 1008 pop %rbx */
				   "\xc3"; /* 1009 ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x100a } };

	ck_assert_str_eq(sample_entry(&sample, AS_RELEASE), "1007=%di");
}

TEST(release_stays_out_of_other_functions)
{
	static const char code[] = "\x48\x85\xff" /* 1000 test %rdi,%rdi */
				   "\x75\x01" /* 1003 j: jne other */
				   "\xc3" /* 1005 ret */
				   "\x53" /* 1006 other: push %rbx */
				   "\x5b" /* 1007 pop %rbx */
				   "\xc3"; /* 1008 ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1006, 0x1009 } };

	ck_assert_str_eq(sample_entry(&sample, AS_RELEASE), "1003=%di");
}

TEST(half_a_pointer_is_no_null_test)
{
	static const char code[] = "\x85\xff" /* 1000 test %edi,%edi */
				   "\x74\x02" /* 1002 j: je out */
				   "\x53" /* 1004 push %rbx */
				   "\x5b" /* 1005 pop %rbx */
				   "\xc3"; /* 1006 out: ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1007 } };

	ck_assert_str_eq(sample_entry(&sample, AS_RELEASE), "1002=%di");
}

TEST(changed_flags_are_no_null_test)
{
	static const char code[] = "\x48\x85\xff" /* 1000 test %rdi,%rdi */
				   "\x48\x83\xc6\x01" /* 1003 add $1,%rsi */
				   "\x74\x02" /* 1007 j: je out */
				   "\x53" /* 1009 push %rbx */
				   "\x5b" /* 100a pop %rbx */
				   "\xc3"; /* 100b out: ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x100c } };

	ck_assert_str_eq(sample_entry(&sample, AS_RELEASE), "1007=%di");
}

TEST(argument_is_fetched_where_it_went)
{
	static const char code[] = "\x48\x89\xf9" /* 1000 mov %rdi,%rcx */
				   "\x48\xc1\xef\x04" /* 1003 shr $4,%rdi */
				   "\xeb\x00" /* 1007 s: jmp out */
				   "\xc3"; /* 1009 out: ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x100a } };

	ck_assert_str_eq(sample_entry(&sample, UNDER_URETPROBE), "1007=%cx");
}

TEST(lost_argument_keeps_the_entry)
{
	static const char code[] = "\x48\xc1\xef\x04" /* 1000 shr $4,%rdi */
				   "\x53" /* 1004 s: push %rbx */
				   "\x5b" /* 1005 pop %rbx */
				   "\xc3"; /* 1006 ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1007 } };

	ck_assert_str_eq(sample_entry(&sample, AS_ALLOCATOR),
			 "1000=%di (an argument is lost before the instruction at 0x1004)");
}

TEST(loop_head_keeps_the_entry)
{
	static const char code[] = "\x31\xc0" /* 1000 xor %eax,%eax */
				   "\x48\xff\xce" /* 1002 top: dec %rsi */
				   "\x75\xfb" /* 1005 jne top */
				   "\xc3"; /* 1007 ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1008 } };

	ck_assert_str_eq(sample_entry(&sample, AS_ALLOCATOR),
			 "1000=%di (another path joins at 0x1002)");
}

TEST(jump_back_from_a_cold_part_keeps_the_entry)
{
	static const char code[] = "\x31\xc0" /* 1000 xor %eax,%eax */
				   "\x48\x85\xf6" /* 1002 again: test %rsi,%rsi */
				   "\x74\x01" /* 1005 je cold */
				   "\xc3" /* 1007 ret */
				   "\x48\xff\xc6" /* 1008 cold: inc %rsi */
				   "\xeb\xf5"; /* 100b jmp again */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1008, 0x100d } };

	ck_assert_str_eq(sample_entry(&sample, AS_ALLOCATOR),
			 "1000=%di (another path joins at 0x1002)");
}

TEST(jump_to_the_entry_counts_the_same_at_the_site)
{
	static const char code[] = "\x48\x85\xf6" /* 1000 start: test %rsi,%rsi */
				   "\x74\xfb" /* 1003 s: je start */
				   "\xc3"; /* 1005 ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1006 } };

	ck_assert_str_eq(sample_entry(&sample, AS_ALLOCATOR), "1003=%di");
}

TEST(jump_to_anywhere_keeps_the_entry)
{
	static const char code[] = "\x31\xc0" /* 1000 xor %eax,%eax */
				   "\x90" /* 1002 nop */
				   "\xff\xe6"; /* 1003 j: jmp *%rsi */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1005 } };

	ck_assert_str_eq(sample_entry(&sample, AS_ALLOCATOR),
			 "1000=%di (there is an indirect jump at 0x1003)");
}

TEST(site_never_follows_a_store)
{
	static const char code[] = "\x48\x89\x3e" /* 1000 mov %rdi,(%rsi) */
				   "\x90" /* 1003 nop */
				   "\xc3"; /* 1004 ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1005 } };

	ck_assert_str_eq(sample_entry(&sample, AS_RELEASE),
			 "1000=%di (memory may change at 0x1000)");
}

TEST(long_nop_is_never_chosen)
{
	static const char code[] = "\x31\xc0" /* 1000 xor %eax,%eax */
				   "\x0f\x1f\x04\x00" /* 1002 nopl (%rax,%rax) */
				   "\x66\x90" /* 1006 xchg %ax,%ax */
				   "\x90" /* 1008 s: nop */
				   "\xc3"; /* 1009 ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x100a } };

	ck_assert_str_eq(sample_entry(&sample, AS_ALLOCATOR), "1008=%di");
}

TEST(stack_argument_follows_the_stack_pointer)
{
	static const char code[] = "\x83\xec\x0c" /* 1000 sub $12,%esp */
				   "\x53" /* 1003 s: push %ebx */
				   "\x83\xc4\x10" /* 1004 add $16,%esp */
				   "\xc3"; /* 1007 ret */
	struct sample sample = { &arch_i386, .code = CODE(code), .ends = { 0x1008 } };

	ck_assert_str_eq(sample_entry(&sample, AS_ALLOCATOR), "1003=+16(%sp) sp+12");
	ck_assert_str_eq(sample_entry(&sample, UNDER_URETPROBE),
			 "1000=+4(%sp) (the frame has changed before the instruction at 0x1003)");
}

TEST(x32_pointer_fits_half_a_register)
{
	static const char code[] = "\x85\xff" /* 1000 test %edi,%edi */
				   "\x74\x02" /* 1002 je out */
				   "\x53" /* 1004 s: push %rbx */
				   "\x5b" /* 1005 pop %rbx */
				   "\xc3"; /* 1006 out: ret */
	struct sample sample = { &arch_x32, .code = CODE(code), .ends = { 0x1007 } };

	ck_assert_str_eq(sample_entry(&sample, AS_RELEASE), "1004=%di");
}

TEST(aarch64_release_moves_into_the_frame)
{
	static const char code[] = "\xc0\x00\x00\xb4" /* 1000 cbz x0,out */
				   "\xfd\x7b\xbe\xa9" /* 1004 stp x29,x30,[sp,#-32]! */
				   "\xf3\x03\x00\xaa" /* 1008 mov x19,x0 */
				   "\x20\x00\x80\xd2" /* 100c mov x0,#1 */
				   "\x01\x00\x00\xb0" /* 1010 s: adrp x1,got */
				   "\xfd\x7b\xc2\xa8" /* 1014 ldp x29,x30,[sp],#32 */
				   "\xc0\x03\x5f\xd6"; /* 1018 out: ret */
	struct sample sample = { &arch_aarch64, .code = CODE(code), .ends = { 0x101c } };

	ck_assert_str_eq(sample_entry(&sample, AS_RELEASE), "1010=%x19 sp+32");
	ck_assert_str_eq(sample_entry(&sample, AS_ALLOCATOR), "1000=%x0");
}

TEST(aarch64_uretprobe_precedes_signing)
{
	static const char code[] = "\x3f\x23\x03\xd5" /* 1000 paciasp */
				   "\x01\x00\x00\x10" /* 1004 s: adr x1,s */
				   "\xbf\x23\x03\xd5" /* 1008 autiasp */
				   "\xc0\x03\x5f\xd6"; /* 100c ret */
	struct sample sample = { &arch_aarch64, .code = CODE(code), .ends = { 0x1010 } };

	ck_assert_str_eq(sample_entry(&sample, UNDER_URETPROBE),
			 "1000=%x0 (the frame has changed before the instruction at 0x1004)");
	ck_assert_str_eq(sample_entry(&sample, AS_ALLOCATOR), "1004=%x0");
}

TEST(aarch64_site_stays_out_of_exclusive_sequences)
{
	static const char code[] = "\x5f\x24\x03\xd5" /* 1000 hint #34 */
				   "\x22\x7c\x5f\xc8" /* 1004 x: ldxr x2,[x1] */
				   "\x42\x00\x00\xb4" /* 1008 cbz x2,out */
				   "\x20\x7c\x03\xc8" /* 100c stxr w3,x0,[x1] */
				   "\xc0\x03\x5f\xd6"; /* 1010 out: ret */
	struct sample sample = { &arch_aarch64, .code = CODE(code), .ends = { 0x1014 } };

	ck_assert_str_eq(sample_entry(&sample, AS_ALLOCATOR),
			 "1000=%x0 (memory may change at 0x1004)");
}

TEST(aarch64_entry_does_not_move_onto_the_return)
{
	static const char code[] = "\xe1\x03\x00\xaa" /* 1000 mov x1,x0 */
				   "\xc0\x03\x5f\xd6"; /* 1004 r: ret */
	struct sample sample = { &arch_aarch64, .code = CODE(code), .ends = { 0x1008 } };

	ck_assert_str_eq(sample_entry(&sample, AS_ALLOCATOR),
			 "1000=%x0 (control leaves at 0x1004)");
}
