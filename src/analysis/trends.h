// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_TRENDS_H
#define MEMPROBE_ANALYSIS_TRENDS_H

/* Samples each site's live bytes over time, to tell what keeps rising from what levels off. */

#include "analysis/naming.h"

enum {
	TREND_MAX_SAMPLES = 64
};

/* The blocks of one named site and its caller. */
struct trend {
	uint32_t stack; /* the one that holds most */
	bool rising; /* otherwise it has levelled off */
	uint64_t gained_bytes; /* and never gave back */
	uint64_t bytes_per_second; /* lately */
	uint64_t level_since_ns; /* since the start of the recording */
	uint64_t samples[TREND_MAX_SAMPLES];
};

/* All zeroes is empty; release it with vector_fini. */
struct trend_list {
	struct trend *items;
	size_t count;
	size_t capacity;
	size_t sample_count;
};

struct trends;

/* Observes the replay from now on. NULL without memory. */
struct trends *trends_new(struct replay *replay);
void trends_free(struct trends *trends);

/*
 * Fills an empty list once the replay is finished: the rising sites, then the level ones, each by
 * their gain. The program's final clean-up is left out. Returns 0 or -ENOMEM.
 */
int trends_rank(struct trends *trends, const struct naming *naming, struct trend_list *list);

#endif
