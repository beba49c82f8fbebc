// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_DIFF_H
#define MEMPROBE_ANALYSIS_DIFF_H

/*
 * Compares two recordings. Sites are matched by the names of the functions on their stacks, so
 * addresses, lines, inlining and the program's file name may all differ.
 */

#include "analysis/findings.h"

enum diff_side {
	DIFF_OLD,
	DIFF_NEW,
	DIFF_SIDES
};

struct diff_entry {
	struct totals totals[DIFF_SIDES];
	enum diff_side side; /* whose stack stands for it: the new one's, if it has the site */
	uint32_t stack;
};

/* All zeroes is empty; release it with vector_fini. */
struct diff {
	struct diff_entry *items; /* only those that differ */
	size_t count;
	size_t capacity;
	const struct findings *sides[DIFF_SIDES];
};

/* These two fill an empty diff, and return 0 or -ENOMEM. */
int diff_build(struct diff *diff, const struct findings *old, const struct findings *new);

/* Merges the entries named by one function. Each keeps the stack that changed most. */
int diff_by_function(struct diff *merged, const struct diff *diff, enum figure by);

/* Puts the largest change first, whichever its direction. */
void diff_sort(struct diff *diff, enum figure by);

/* The size of a change, whichever its direction. */
uint64_t diff_distance(const struct totals totals[DIFF_SIDES], enum figure figure);

#endif
