// SPDX-License-Identifier: GPL-2.0-only
/*
 * The input is an ELF file, so small libraries with debug information make good seeds. Its last
 * bytes also serve as the registers and the stack, which are made to point into it.
 */
#include "fuzz.h"
#include "stack/address_space.h"
#include "util/macros.h"

enum {
	CODE = 0x10000000,
	STACK = 0x20000000,
	STACK_WORDS = 64,
	WALKS = 64,
};

/* Two bytes choose an address: in the stack if they are odd, else in the code. */
static uint64_t next_address(struct cursor *choices)
{
	uint16_t choice = 0;

	cursor_u16(choices, &choice);
	return choice & 1 ? STACK + choice / 2 % STACK_WORDS * 8 : CODE + choice / 2;
}

static void walk(struct address_space *space, const struct arch *arch, struct cursor choices,
		 size_t code_size)
{
	static struct unwound unwound;
	struct registers registers = { .known = REGISTER_RANGE(0, ARCH_MAX_DWARF_REGISTERS - 1) };
	uint64_t stack[STACK_WORDS];

	for (size_t i = 0; i < ARRAY_SIZE(registers.values); i++)
		registers.values[i] = next_address(&choices);
	for (size_t i = 0; i < ARRAY_SIZE(stack); i++)
		stack[i] = next_address(&choices);
	registers.values[arch->dwarf_sp] = STACK;
	for (size_t i = 0; i < WALKS; i++) {
		registers.pc = CODE + code_size * i / WALKS;
		if (address_space_unwind(space, arch, &registers, cursor_over(stack, sizeof(stack)),
					 &unwound) ||
		    !unwound.depth || unwound.depth > STACK_MAX_DEPTH)
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(close) int fd = fuzz_file(data, size);
	CLEANUP(catalog_free) struct catalog *catalog = catalog_new();
	struct image_cache *cache = image_cache_new(catalog, &(struct image_options){ 0 });
	struct address_space *space = address_space_new(cache);
	size_t tail = MIN(size, 2 * (ARCH_MAX_DWARF_REGISTERS + STACK_WORDS));
	struct image *image = image_cache_get(cache, fd, "/nonexistent/input.so", 0);
	const struct module *module = catalog_module(catalog, image_module(image));

	address_space_map(space, CODE, size, 0, image);
	/* Code tends to lie in the first half of a file. */
	walk(space, arch_for_elf(module->elf_machine, module->word_size) ?: &arch_x86_64,
	     cursor_over(data + size - tail, tail), size / 2);
	address_space_free(space);
	image_cache_free(cache);
	return 0;
}
