// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_TOTALS_H
#define MEMPROBE_ANALYSIS_TOTALS_H

#include <stdbool.h>
#include <stdint.h>

#include "util/units.h"

/* Of a whole recording or a part of it: a process, a thread, a site, a branch of a call tree. */
struct totals {
	uint64_t allocations;
	uint64_t frees;
	uint64_t failed;
	uint64_t temporary;
	uint64_t bytes;
	uint64_t peak_bytes;
	uint64_t unfreed_bytes;
	uint64_t unfreed_blocks;
};

/* What sites can be ranked by. */
enum figure {
	FIGURE_PEAK,
	FIGURE_UNFREED,
	FIGURE_ALLOCATIONS,
	FIGURE_BYTES,
	FIGURE_TEMPORARY,
	FIGURE_KINDS
};

/* The words of `--by`. */
const char *figure_name(enum figure figure);
bool figure_parse(const char *name, enum figure *figure);

/* As a size or as a count, whichever the figure is. */
struct quantity figure_amount(enum figure figure, uint64_t value);

uint64_t totals_figure(const struct totals *totals, enum figure figure);

/* Peaks add up only where they are shares of the same peak. */
void totals_add(struct totals *sum, const struct totals *part);

/* For sorting: the larger by this figure comes first, and the other figures break ties. */
int totals_compare(const struct totals *a, const struct totals *b, enum figure by);

#endif
