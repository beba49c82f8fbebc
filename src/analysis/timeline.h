// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_TIMELINE_H
#define MEMPROBE_ANALYSIS_TIMELINE_H

/*
 * The heap over time, in fixed memory: whenever the intervals run out, neighbours are merged and
 * each covers twice as long. All zeroes is empty.
 */

#include <stddef.h>
#include <stdint.h>

enum {
	TIMELINE_CAPACITY = 1024
};

struct interval {
	uint64_t highest_bytes; /* live at any instant in it, so that no peak is missed */
	uint64_t live_bytes; /* at its end */
	uint64_t highest_resident_bytes; /* 0 when not known */
	uint64_t resident_bytes; /* at its end */
	uint64_t allocations;
	uint64_t allocated_bytes;
};

struct timeline {
	struct interval intervals[TIMELINE_CAPACITY]; /* the first starts with the recording */
	size_t count;
	unsigned int width_log2;
};

static inline uint64_t timeline_interval_ns(const struct timeline *timeline)
{
	return UINT64_C(1) << timeline->width_log2;
}

/* Adds intervals in which nothing happened, until one holds this time. */
void timeline_extend(struct timeline *timeline, uint64_t elapsed_ns);

/* The last interval, which holds this time since the start. Time may not go back. */
static inline struct interval *timeline_at(struct timeline *timeline, uint64_t elapsed_ns)
{
	if (elapsed_ns >> timeline->width_log2 >= timeline->count)
		timeline_extend(timeline, elapsed_ns);
	return &timeline->intervals[timeline->count - 1];
}

/* The intervals that touch these two times or lie between, as one. */
struct interval timeline_between(const struct timeline *timeline, uint64_t from_ns, uint64_t to_ns);

#endif
