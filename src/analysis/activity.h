// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_ACTIVITY_H
#define MEMPROBE_ANALYSIS_ACTIVITY_H

/* What each site of a running replay holds, and what it has done in the last few seconds. */

#include "analysis/naming.h"

enum gauge {
	GAUGE_LIVE_BYTES,
	GAUGE_LIVE_BLOCKS,
	GAUGE_GROWTH, /* of live bytes, a second; may be negative */
	GAUGE_ALLOCATION_RATE,
	GAUGE_BYTE_RATE,
	GAUGE_ALLOCATIONS,
	GAUGE_KINDS
};

/* Of a stack, or of all the stacks that one line names. */
struct reading {
	double gauges[GAUGE_KINDS];
	uint32_t key; /* the line's, which stays the same from one update to the next */
	uint32_t label;
	uint32_t stack; /* of a line, the one that holds most */
};

/* All zeroes is empty; release it with vector_fini. */
struct reading_list {
	struct reading *items;
	size_t count;
	size_t capacity;
};

/* A stack's figures at an earlier moment. */
struct mark {
	uint64_t live_bytes;
	uint64_t allocations;
	uint64_t bytes;
};

struct marks {
	uint64_t elapsed_ns;
	VECTOR(struct mark) by_stack;
};

/* Set the first two, and zero the rest. */
struct activity {
	const struct replay *replay;
	struct naming *naming;
	bool ended; /* then "live" is what was never freed, and rates are of the whole run */
	struct reading whole;
	struct reading_list lines;
	struct reading_list stacks;
	struct marks older; /* where rates start */
	struct marks newer;
};

void activity_fini(struct activity *activity);

/* Takes new readings, in time that follows the replay's sites. Returns 0 or -ENOMEM. */
int activity_update(struct activity *activity);

/* Replaces the list with the stacks of one line. Returns 0 or -ENOMEM. */
int activity_stacks_of(const struct activity *activity, uint32_t key, struct reading_list *list);

/* Largest first. */
void readings_sort(struct reading_list *list, enum gauge by);

#endif
