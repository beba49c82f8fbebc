// SPDX-License-Identifier: GPL-2.0-only
#include "arch/arch.h"

#include <elf.h>

#include "util/macros.h"

static const struct arch *const tables[] = {
	&arch_x86_64, &arch_i386,    &arch_x32,	    &arch_aarch64,
	&arch_arm,    &arch_riscv64, &arch_ppc64le, &arch_s390x,
};

const struct arch *arch_at(size_t index)
{
	return index < ARRAY_SIZE(tables) ? tables[index] : NULL;
}

const struct arch *arch_for_elf(uint16_t elf_machine, uint8_t word_size)
{
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		if (tables[i]->elf_machine == elf_machine && tables[i]->word_size == word_size)
			return tables[i];
	return NULL;
}

/* An aarch64 kernel may run arm programs, but it refuses uprobes in them. */
const struct arch *arch_compat(const struct arch *arch)
{
	return arch->elf_machine == EM_X86_64 ? &arch_i386 : NULL;
}

static uint64_t own_sample_mask(const struct arch *arch)
{
	uint64_t mask = REGISTER_BIT(arch->perf_pc_bit);

	for (size_t i = 0; i < arch->sampled_register_count; i++)
		mask |= REGISTER_BIT(arch->sampled_registers[i].perf_bit);
	return mask;
}

uint64_t arch_sample_mask(const struct arch *arch)
{
	const struct arch *compat = arch_compat(arch);

	return own_sample_mask(arch) | (compat ? own_sample_mask(compat) : 0);
}

bool arch_is_thumb(const struct arch *arch, uint64_t st_value)
{
	return arch == &arch_arm && (st_value & 1);
}

uint64_t arch_entry_address(const struct arch *arch, uint64_t st_value, uint8_t st_other)
{
	if (arch == &arch_ppc64le)
		return st_value + PPC64_LOCAL_ENTRY_OFFSET(st_other);
	return st_value - arch_is_thumb(arch, st_value);
}
