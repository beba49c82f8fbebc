// SPDX-License-Identifier: GPL-2.0-only
#include "stack/frame_from_code.h"

#include "arch/flow_frame.h"

enum {
	FINALIZER_SIZE = 128
};

struct source {
	const struct mapped_elf *file;
	const struct symbol_table *symbols;
};

static bool read_bytes(void *context, uint64_t address, struct cursor *bytes)
{
	const struct mapped_elf *file = ((const struct source *)context)->file;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		struct cursor whole = cursor_over(file->bytes, file->size);

		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
			return cursor_skip(&whole, segment.p_offset) &&
			       cursor_bytes(&whole, segment.p_filesz, bytes) &&
			       cursor_skip(bytes, address - segment.p_vaddr);
	}
	return false;
}

static bool read_bounds(void *context, uint64_t address, uint64_t *start, uint64_t *end)
{
	const struct symbol_extent *symbol =
		symbol_table_find(((const struct source *)context)->symbols, address);

	if (!symbol || !symbol->size)
		return false;
	*start = symbol->address;
	*end = symbol->address + symbol->size;
	return true;
}

/* What a stub leads to makes no difference to its caller's frame. */
static bool read_no_link(void *context, uint64_t slot, struct code_link *link)
{
	(void)context, (void)slot, (void)link;
	return false;
}

/* __do_global_dtors_aux, whose symbol has no size or is stripped, comes first in .fini_array. */
static uint64_t finalizer_of(Elf *elf)
{
	Elf_Data *array = elf_rawdata(mapped_elf_section(elf, ".fini_array"), NULL);
	size_t size = gelf_fsize(elf, ELF_T_ADDR, 1, EV_CURRENT);
	uint64_t address = 0; /* every CPU whose code we read is little-endian */

	if (array && array->d_buf && array->d_size >= size)
		memcpy(&address, array->d_buf, size);
	return address;
}

/* Where the function that may hold the address begins, or 0. */
static uint64_t function_of(const struct source *source, uint64_t address)
{
	const struct symbol_extent *symbol = symbol_table_find(source->symbols, address);

	/* A cold part is entered by a jump, with its function's frame in place. */
	if (symbol)
		return strstr(symbol->name, ".cold") ? 0 : symbol->address;

	uint64_t finalizer = finalizer_of(source->file->elf);

	return address - finalizer < FINALIZER_SIZE ? finalizer : 0;
}

static bool is_near(int64_t offset)
{
	return offset > INT32_MIN / 2 && offset < INT32_MAX / 2;
}

static struct value_rule in_slot(const struct arch *arch, int64_t offset)
{
	if (!is_near(offset))
		return (struct value_rule){ .source = FROM_NOWHERE };
	return (struct value_rule){ .source = FROM_SLOT,
				    .offset = offset - arch->return_address_size };
}

const struct frame_rule *frame_from_code(struct interner *rules, const struct arch *arch,
					 const struct mapped_elf *file,
					 const struct symbol_table *symbols, uint64_t address)
{
	struct source source = { file, symbols };
	struct code_reader reader = { arch, &source, read_bytes, read_bounds, read_no_link, 0 };
	uint64_t function = function_of(&source, address);
	struct flow_frame frame;

	if (!function || !flow_find_frame(&reader, function, address, &frame) ||
	    !is_near(frame.base_offset))
		return &frame_rule_opaque;

	struct frame_draft draft = {
		.arch = arch,
		.cfa = { .source = FROM_REGISTER,
			 .operand = frame.base_register,
			 .offset = arch->return_address_size - frame.base_offset },
		.return_address = { .source = FROM_REGISTER, .operand = arch->dwarf_link },
	};

	if (frame.return_address_saved)
		draft.return_address = in_slot(arch, frame.return_address_offset);
	for (unsigned int i = 0; i < ARCH_MAX_DWARF_REGISTERS; i++) {
		if (frame.saved & REGISTER_BIT(i))
			frame_draft_restore(&draft, i, in_slot(arch, frame.offsets[i]));
		else if (frame.lost & REGISTER_BIT(i))
			frame_draft_restore(&draft, i,
					    (struct value_rule){ .source = FROM_NOWHERE });
	}
	return frame_draft_finish(&draft, rules);
}
