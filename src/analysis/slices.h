// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_SLICES_H
#define MEMPROBE_ANALYSIS_SLICES_H

/*
 * Cuts a recording into equal slices of time, and keeps sums from which any run of slices gets its
 * exact figures afterwards. As in the timeline, neighbours merge whenever the slices run out.
 *
 * A cohort is what happened during slice `last` to one subject's blocks from slice `first`. Adding
 * up the cohorts that lie within a run gives what a replay from its start to its end would count.
 * At the highest point of slice N a site holds SUM_NET of the cohorts whose `last` is before N,
 * plus SUM_RISE of those whose `last` is N.
 */

#include "analysis/replay.h"

enum {
	SLICES_MAX = 256
};

enum cohort_sum {
	SUM_ALLOCATIONS, /* in the histograms, blocks */
	SUM_BYTES,
	SUM_TEMPORARY,
	SUM_KEPT_BYTES, /* those still live, or live when their process ended */
	SUM_KEPT_BLOCKS,
	SUM_NET, /* the change in live bytes */
	SUM_RISE, /* the part of that change that came before the slice's highest point */
	COHORT_SUMS
};

/* What a cohort's subject is. */
enum cohort_kind {
	COHORTS_BY_STACK,
	COHORTS_BY_SIZE, /* a histogram's bin */
	COHORTS_BY_LIFETIME,
	COHORT_KINDS
};

struct cohort {
	uint32_t subject;
	uint16_t first;
	uint16_t last;
	uint64_t sums[COHORT_SUMS]; /* negative ones wrap round */
	uint64_t peak_number; /* of the slice's highest point when SUM_RISE was last right */
};

struct slice {
	uint64_t highest_bytes;
	uint64_t highest_ns; /* when that was first reached, since the start of the recording */
	uint64_t peak_number;
};

struct slices {
	struct observer observer;
	const struct replay *replay;
	struct slice items[SLICES_MAX];
	size_t count;
	size_t capacity;
	unsigned int width_log2; /* of a slice's nanoseconds */
	uint64_t live_bytes;
	struct hash_table cohorts[COHORT_KINDS];
};

/* Observes the replay from now on, in at most `capacity` slices. NULL without memory. */
struct slices *slices_new(struct replay *replay, size_t capacity);
void slices_free(struct slices *slices);

/* These three return 0 or -ENOMEM. */

/* Call once the replay is finished, before reading any cohort. */
int slices_finish(struct slices *slices);

/* Merges neighbours. */
int slices_halve(struct slices *slices);

/* Adds a cohort to a table of them, into the one with its subject and slices if that is there. */
int cohorts_add(struct hash_table *cohorts, const struct cohort *cohort);

#endif
