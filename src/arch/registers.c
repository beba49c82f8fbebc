// SPDX-License-Identifier: GPL-2.0-only
#include "arch/registers.h"

static bool read_register(const struct arch *arch, uint64_t mask, struct cursor sample,
			  uint8_t perf_bit, uint64_t *value)
{
	uint64_t earlier = mask & (REGISTER_BIT(perf_bit) - 1);

	if (!(mask & REGISTER_BIT(perf_bit)) ||
	    !cursor_skip(&sample, __builtin_popcountll(earlier) * sizeof(uint64_t)) ||
	    !cursor_u64(&sample, value))
		return false;
	if (arch->word_size == 4)
		*value &= UINT32_MAX;
	return true;
}

bool registers_from_sample(struct registers *registers, const struct arch *arch, uint64_t mask,
			   struct cursor sample)
{
	registers->known = 0;
	if (sample.left < __builtin_popcountll(mask) * sizeof(uint64_t) ||
	    !read_register(arch, mask, sample, arch->perf_pc_bit, &registers->pc))
		return false;
	for (size_t i = 0; i < arch->sampled_register_count; i++) {
		const struct sampled_register *sampled = &arch->sampled_registers[i];

		if (read_register(arch, mask, sample, sampled->perf_bit,
				  &registers->values[sampled->dwarf_number]))
			registers->known |= REGISTER_BIT(sampled->dwarf_number);
	}
	return registers->known & REGISTER_BIT(arch->dwarf_sp);
}
