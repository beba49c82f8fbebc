// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/totals.h"

#include <strings.h>

#include "util/macros.h"

static const char *const figure_names[FIGURE_KINDS] = {
	[FIGURE_PEAK] = "peak",
	[FIGURE_UNFREED] = "unfreed",
	[FIGURE_ALLOCATIONS] = "allocations",
	[FIGURE_BYTES] = "bytes",
	[FIGURE_TEMPORARY] = "temporary",
};

const char *figure_name(enum figure figure)
{
	return figure_names[figure];
}

bool figure_parse(const char *name, enum figure *figure)
{
	for (enum figure candidate = 0; candidate < FIGURE_KINDS; candidate++) {
		if (strcasecmp(name, figure_names[candidate]) == 0) {
			*figure = candidate;
			return true;
		}
	}
	return false;
}

struct quantity figure_amount(enum figure figure, uint64_t value)
{
	bool is_count = figure == FIGURE_ALLOCATIONS || figure == FIGURE_TEMPORARY;

	return is_count ? units_count(value) : units_bytes(value);
}

uint64_t totals_figure(const struct totals *totals, enum figure figure)
{
	switch (figure) {
	case FIGURE_PEAK:
		return totals->peak_bytes;
	case FIGURE_UNFREED:
		return totals->unfreed_bytes;
	case FIGURE_ALLOCATIONS:
		return totals->allocations;
	case FIGURE_BYTES:
		return totals->bytes;
	default:
		return totals->temporary;
	}
}

void totals_add(struct totals *sum, const struct totals *part)
{
	sum->allocations += part->allocations;
	sum->frees += part->frees;
	sum->failed += part->failed;
	sum->temporary += part->temporary;
	sum->bytes += part->bytes;
	sum->peak_bytes += part->peak_bytes;
	sum->unfreed_bytes += part->unfreed_bytes;
	sum->unfreed_blocks += part->unfreed_blocks;
}

int totals_compare(const struct totals *a, const struct totals *b, enum figure by)
{
	int order = COMPARE(totals_figure(b, by), totals_figure(a, by));

	for (enum figure next = 0; !order && next < FIGURE_KINDS; next++)
		order = COMPARE(totals_figure(b, next), totals_figure(a, next));
	return order;
}
