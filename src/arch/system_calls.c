// SPDX-License-Identifier: GPL-2.0-only
#include "arch/system_calls.h"

#include <string.h>

#include "util/macros.h"

static const struct {
	const char *arch;
	uint32_t numbers[MEMORY_CALLS];
} tables[] = {
	{ "x86_64", { 9, 11, 25, 12, 28, 149, 325, 151 } },
	{ "i386", { 192, 91, 163, 45, 219, 150, 376, 152 } },
	{ "aarch64", { 222, 215, 216, 214, 233, 228, 284, 230 } },
	{ "arm", { 192, 91, 163, 45, 220, 150, 390, 152 } },
	{ "riscv64", { 222, 215, 216, 214, 233, 228, 284, 230 } },
	{ "ppc64le", { 90, 91, 163, 45, 205, 150, 378, 152 } },
};

const uint32_t *arch_memory_calls(const struct arch *arch)
{
	for (size_t i = 0; arch && i < ARRAY_SIZE(tables); i++)
		if (strcmp(tables[i].arch, arch->name) == 0)
			return tables[i].numbers;
	return NULL;
}
