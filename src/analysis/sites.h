// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_SITES_H
#define MEMPROBE_ANALYSIS_SITES_H

/* The replay's sites as a ranked list. */

#include "analysis/replay.h"

struct site {
	uint32_t stack;
	bool suppressed; /* set by suppressions_apply */
	struct totals totals;
};

/* All zeroes is empty; release it with vector_fini. */
struct site_list {
	struct site *items;
	size_t count;
	size_t capacity;
};

/*
 * Replaces the list with every site that has figures, largest first. Ties fall by what the stacks
 * hold, so two runs of a program give one order. Returns 0 or -ENOMEM.
 */
int sites_rank(struct site_list *sites, const struct replay *replay, enum figure by);

/* Peak; unfreed for an estimate of growth, or when the filter asks for old blocks. */
enum figure sites_default_figure(const struct replay *replay);

#endif
