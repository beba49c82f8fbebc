// SPDX-License-Identifier: GPL-2.0-only
#include "arch/location.h"

#include <inttypes.h>
#include <stdio.h>

struct location location_of_argument(const struct arch *arch, unsigned int index)
{
	int64_t slot = (int64_t)index - arch->argument_register_count;

	if (slot < 0)
		return (struct location){ LOCATION_REGISTER, arch->argument_registers[index], 0 };
	return (struct location){ LOCATION_MEMORY, arch->dwarf_sp,
				  arch->stack_argument_offset + slot * arch->stack_slot_size };
}

struct location location_of_result(const struct arch *arch)
{
	return (struct location){ LOCATION_REGISTER, arch->dwarf_result, 0 };
}

struct location location_of_stack_pointer(const struct arch *arch)
{
	return (struct location){ LOCATION_REGISTER, arch->dwarf_sp, 0 };
}

struct fetch location_fetch(const struct arch *arch, struct location location)
{
	struct fetch fetch = { "" };
	const char *name = NULL;

	if (location.dwarf_register < arch->register_name_count)
		name = arch->register_names[location.dwarf_register];
	if (location.kind == LOCATION_CONSTANT)
		snprintf(fetch.text, sizeof(fetch.text), "\\%" PRIu64, (uint64_t)location.offset);
	else if (location.kind == LOCATION_REGISTER && name)
		snprintf(fetch.text, sizeof(fetch.text), "%%%s", name);
	else if (location.kind == LOCATION_MEMORY && name)
		snprintf(fetch.text, sizeof(fetch.text), "%+" PRId64 "(%%%s)", location.offset,
			 name);
	return fetch;
}
