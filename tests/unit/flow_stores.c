// SPDX-License-Identifier: GPL-2.0-only
#include "flow_sample.h"
#include "unit.h"

TEST(pointer_is_followed_across_a_call)
{
	static const char code[] = "\x53" /* 1000 push %rbx */
				   "\x48\x89\xfb" /* 1001 mov %rdi,%rbx */
				   "\xff\xd6" /* 1004 call *%rsi */
				   "\x48\x89\x10" /* 1006 mov %rdx,(%rax) */
				   "\x48\x89\x53\x08" /* 1009 mov %rdx,8(%rbx) */
				   "\x48\x89\x03" /* 100d a: mov %rax,(%rbx) */
				   "\x48\xc7\x03\x00\x00\x00\x00" /* 1010 b: movq $0,(%rbx) */
				   "\x5b" /* 1017 pop %rbx */
				   "\xc3"; /* 1018 ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1019 } };

	ck_assert_str_eq(sample_stores(&sample), "100d=%ax 1010=\\0");
}

TEST(pointer_is_followed_through_a_spill)
{
	static const char code[] = "\x55" /* 1000 push %rbp */
				   "\x48\x89\xe5" /* 1001 mov %rsp,%rbp */
				   "\x48\x83\xe4\xe0" /* 1004 and $-32,%rsp */
				   "\x48\x89\x7d\xf8" /* 1008 mov %rdi,-8(%rbp) */
				   "\x48\x8b\x4d\xf8" /* 100c mov -8(%rbp),%rcx */
				   "\x48\x89\x11" /* 1010 s: mov %rdx,(%rcx) */
				   "\xc7\x45\xfc\x00\x00\x00\x00" /* 1013 movl $0,-4(%rbp) */
				   "\x48\x8b\x4d\xf8" /* 101a mov -8(%rbp),%rcx */
				   "\x48\x89\x01" /* 101e mov %rax,(%rcx) */
				   "\xc9" /* 1021 leave */
				   "\xc3"; /* 1022 ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1023 } };

	ck_assert_str_eq(sample_stores(&sample), "1010=%dx");
}

TEST(pointer_is_followed_into_a_callee)
{
	static const char code[] = "\xe8\x0f\x00\x00\x00" /* 1000 call thunk */
				   "\xff\x74\x24\x04" /* 1005 push 4(%esp) */
				   "\x6a\x01" /* 1009 push $1 */
				   "\xe8\x08\x00\x00\x00" /* 100b call put */
				   "\x83\xc4\x08" /* 1010 add $8,%esp */
				   "\xc3" /* 1013 ret */
				   "\x8b\x1c\x24" /* 1014 thunk: mov (%esp),%ebx */
				   "\xc3" /* 1017 ret */
				   "\x8b\x54\x24\x08" /* 1018 put: mov 8(%esp),%edx */
				   "\x89\x02" /* 101c s: mov %eax,(%edx) */
				   "\xc3"; /* 101e ret */
	struct sample sample = { &arch_i386, .code = CODE(code),
				 .ends = { 0x1014, 0x1018, 0x101f } };

	ck_assert_str_eq(sample_stores(&sample), "101c=%ax");
}

TEST(unnamed_fatal_call_does_not_blur_the_stack)
{
	static const char code[] = "\x74\x07" /* 1000 je ok */
				   "\x6a\x01" /* 1002 push $1 */
				   "\xe8\x07\x00\x00\x00" /* 1004 call die */
				   "\x8b\x54\x24\x04" /* 1009 ok: mov 4(%esp),%edx */
				   "\x89\x02" /* 100d s: mov %eax,(%edx) */
				   "\xc3" /* 100f ret */
				   "\xff\xd0"; /* 1010 die: call *%eax */
	struct sample sample = { &arch_i386, .code = CODE(code), .ends = { 0x1010, 0x1012 } };

	ck_assert_str_eq(sample_stores(&sample), "100d=%ax");
}

TEST(callee_may_pop_its_argument)
{
	static const char code[] = "\x6a\x01" /* 1000 push $1 */
				   "\xe8\x07\x00\x00\x00" /* 1002 call f */
				   "\x8b\x54\x24\x04" /* 1007 mov 4(%esp),%edx */
				   "\x89\x02" /* 100b s: mov %eax,(%edx) */
				   "\xc3" /* 100d ret */
				   "\xc2\x04\x00"; /* 100e f: ret $4 */
	struct sample sample = { &arch_i386, .code = CODE(code), .ends = { 0x100e, 0x1011 } };

	ck_assert_str_eq(sample_stores(&sample), "100b=%ax");
}

TEST(store_on_some_paths_only_is_incomplete)
{
	static const char code[] = "\x74\x03" /* 1000 je s */
				   "\x48\x89\xf7" /* 1002 mov %rsi,%rdi */
				   "\x48\x89\x07" /* 1005 s: mov %rax,(%rdi) */
				   "\xc3"; /* 1008 ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1009 } };

	ck_assert_str_eq(sample_stores(&sample),
			 "(only some paths store through the pointer at 0x1005)");
}

TEST(store_from_a_vector_register_is_incomplete)
{
	static const char code[] = "\x66\x0f\xd6\x07" /* 1000 movq %xmm0,(%rdi) */
				   "\xc3"; /* 1004 ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1005 } };

	ck_assert_str_eq(sample_stores(&sample), "(a probe cannot fetch what is stored at 0x1000)");
}

TEST(no_store_is_incomplete)
{
	static const char code[] = "\x48\x8b\x07" /* 1000 mov (%rdi),%rax */
				   "\x48\x83\x3f\x00" /* 1003 cmpq $0,(%rdi) */
				   "\xc3"; /* 1007 ret */
	struct sample sample = { &arch_x86_64, .code = CODE(code), .ends = { 0x1008 } };

	ck_assert_str_eq(sample_stores(&sample),
			 "(no store through the pointer shows in the function at 0x1000)");
}

TEST(aarch64_pointer_is_followed_through_a_pair)
{
	static const char code[] = "\xe1\x03\xbf\xa9" /* 1000 stp x1,x0,[sp,#-16]! */
				   "\x40\x00\x3f\xd6" /* 1004 blr x2 */
				   "\xe3\x13\xc1\xa8" /* 1008 ldp x3,x4,[sp],#16 */
				   "\x60\x00\x00\xf9" /* 100c str x0,[x3] */
				   "\x80\x00\x00\xf9" /* 1010 a: str x0,[x4] */
				   "\x9f\x00\x00\xf9" /* 1014 b: str xzr,[x4] */
				   "\xc0\x03\x5f\xd6"; /* 1018 ret */
	struct sample sample = { &arch_aarch64, .code = CODE(code), .ends = { 0x101c } };

	ck_assert_str_eq(sample_stores(&sample), "1010=%x0 1014=\\0");
}
