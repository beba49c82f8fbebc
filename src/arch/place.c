// SPDX-License-Identifier: GPL-2.0-only
#include "arch/place.h"

#include <inttypes.h>
#include <stdio.h>

struct place place_of_argument(const struct arch *arch, unsigned int index)
{
	int64_t slot = (int64_t)index - arch->argument_register_count;

	if (slot < 0)
		return (struct place){ PLACE_REGISTER, arch->argument_registers[index], 0 };
	return (struct place){ PLACE_MEMORY, arch->dwarf_sp,
			       arch->stack_argument_offset + slot * arch->stack_slot_size };
}

struct place place_of_result(const struct arch *arch)
{
	return (struct place){ PLACE_REGISTER, arch->dwarf_result, 0 };
}

struct place place_of_stack_pointer(const struct arch *arch)
{
	return (struct place){ PLACE_REGISTER, arch->dwarf_sp, 0 };
}

struct fetch place_fetch(const struct arch *arch, struct place place)
{
	struct fetch fetch = { "" };
	const char *name = NULL;

	if (place.dwarf_register < arch->register_name_count)
		name = arch->register_names[place.dwarf_register];
	if (place.kind == PLACE_CONSTANT)
		snprintf(fetch.text, sizeof(fetch.text), "\\%" PRIu64, (uint64_t)place.offset);
	else if (place.kind == PLACE_REGISTER && name)
		snprintf(fetch.text, sizeof(fetch.text), "%%%s", name);
	else if (place.kind == PLACE_MEMORY && name)
		snprintf(fetch.text, sizeof(fetch.text), "%+" PRId64 "(%%%s)", place.offset, name);
	return fetch;
}
