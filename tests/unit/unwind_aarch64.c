// SPDX-License-Identifier: GPL-2.0-only
/* Unwinds made-up stacks through real aarch64 code, on any host. */
#include <inttypes.h>

#include "stack_fixture.h"
#include "unit.h"

#define BASE UINT64_C(0x7fb7000000) /* as under a kernel with 39-bit addresses */
#define STACK UINT64_C(0x7fffff0000)
#define SIGNATURE UINT64_C(0x005a5a8000000000)

enum {
	TEXT = 0x10000, /* each function takes 64 bytes from here */
	LEAF = TEXT,
	SIGNED = TEXT + 64,
	OUTERMOST = TEXT + 128,
	SIGRETURN = TEXT + 192,
	BARE = TEXT + 256,
	SIGNAL_REGISTERS = 312 / 8,
};

static const char source[] =
	".macro function name; .balign 64; .type \\name, %function; .size \\name, 32; \\name:\n"
	".endm\n"
	"function leaf; .cfi_startproc; nop; ret; .cfi_endproc\n"
	"function signs; .cfi_startproc; paciasp; .cfi_negate_ra_state\n"
	"stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset 29, -16\n"
	".cfi_offset 30, -8; bl leaf; nop; .cfi_endproc\n"
	"function outermost; .cfi_startproc; .cfi_undefined 30; bl signs; nop; .cfi_endproc\n"
	"function __kernel_rt_sigreturn; mov x8, 139; svc 0\n"
	"function bare; sub sp, sp, 32; stp x29, x30, [sp, 16]; bl leaf; brk 0\n";

static void map_library(const struct stack_fixture *fixture)
{
	char path[] = "/tmp/memprobe-test-XXXXXX", command[256];

	close(mkstemp(path));
	snprintf(
		command, sizeof(command),
		"clang --target=aarch64-linux-gnu -fuse-ld=lld -shared -nostdlib -x assembler - -Wl,-z,separate-code,-z,max-page-size=%d -o %s",
		TEXT, path);

	FILE *assembler = popen(command, "w");

	fputs(source, assembler);

	int status = pclose(assembler);
	struct image *image = stack_fixture_image(fixture, path);

	unlink(path);
	ck_assert_msg(status == 0, "this test needs clang and lld");
	address_space_map(fixture->space, BASE + TEXT, 4096, TEXT, image);
}

/* From within the leaf. Gives the offsets of the frames, and how the stack ends. */
static const char *unwind(uint64_t link, const uint64_t *stack, size_t size)
{
	CLEANUP(stack_fixture_fini) struct stack_fixture fixture = stack_fixture_new(0);
	struct registers registers = { BASE + LEAF, REGISTER_RANGE(30, 31),
				       .values = { [30] = link, [31] = STACK } };
	static struct unwound unwound;
	static char text[256];
	char *end = text;

	map_library(&fixture);
	address_space_unwind(fixture.space, &arch_aarch64, &registers, cursor_over(stack, size),
			     &unwound);
	ck_assert_uint_lt(unwound.depth, 10);
	for (size_t i = 0; i < unwound.depth; i++)
		end += sprintf(end, "%" PRIu64 " ",
			       fixture.catalog->locations.items[unwound.locations[i]].offset -
				       TEXT);
	sprintf(end, unwound.end == UNWIND_COMPLETE ? "whole" : "cut");
	return text;
}

TEST(signed_return_address_is_stripped)
{
	uint64_t stack[] = { 0, (BASE + OUTERMOST + 4) | SIGNATURE };

	ck_assert_str_eq(unwind(BASE + SIGNED + 12, stack, sizeof(stack)), "0 75 131 whole");
}

TEST(link_register_serves_one_frame_only)
{
	ck_assert_str_eq(unwind(BASE + LEAF + 4, NULL, 0), "0 3 cut");
}

TEST(signal_frame_without_cfi_leads_to_the_interrupted_instruction)
{
	uint64_t stack[128] = {
		[SIGNAL_REGISTERS + 30] = BASE + OUTERMOST + 4,
		[SIGNAL_REGISTERS + 31] = STACK + sizeof(stack),
		[SIGNAL_REGISTERS + 32] = BASE + SIGNED,
	};

	ck_assert_str_eq(unwind(BASE + SIGRETURN, stack, sizeof(stack)), "0 191 64 131 whole");
}

TEST(function_without_cfi_is_read)
{
	uint64_t stack[] = { 0, BASE + SIGNED + 12, 0, BASE + OUTERMOST + 4 };

	ck_assert_str_eq(unwind(BASE + BARE + 12, stack, sizeof(stack)), "0 267 131 whole");
}
