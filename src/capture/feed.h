// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_FEED_H
#define MEMPROBE_CAPTURE_FEED_H

/* The rings of every CPU, drained as they fill and merged into one stream in time order. */

#include "capture/drainer.h"

struct feed;

struct fed_record {
	struct kernel_record record;
	uint64_t time_ns;
	size_t cpu_index;
};

/* Sizes the rings to fit the limit on locked memory. Blocks SIGCONT in the calling thread. */
int feed_open(const struct pause_policy *policy, struct feed **opened, struct error *err);
void feed_close(struct feed *feed);

size_t feed_cpu_count(const struct feed *feed);
int feed_cpu(const struct feed *feed, size_t cpu_index);
int feed_ring_descriptor(const struct feed *feed, size_t cpu_index, enum ring_kind kind);

/* Whether the drainers can hold the targets off by priority. */
bool feed_is_real_time(const struct feed *feed);

/* How many samples with a stack a ring holds, and how many more are sure to fit now in any. */
size_t feed_capacity(const struct feed *feed);
size_t feed_room(const struct feed *feed);

/* Sleeps until there may be something to merge, for 50 ms at most. */
void feed_wait(struct feed *feed);

/*
 * Hands over the records that no earlier one can still precede, for about 50 ms at most, and sets
 * `*merged_ns` to the time that this reached. A handler's failure is returned.
 */
int feed_merge(struct feed *feed,
	       int (*handle)(void *context, const struct fed_record *fed, struct error *err),
	       void *context, uint64_t *merged_ns, struct error *err);

/* Drains the rings for the last time. Merging then reaches UINT64_MAX. */
void feed_stop(struct feed *feed);

/* Once stopped: records that were dropped with no later sample to carry the news. */
uint64_t feed_unreported_losses(const struct feed *feed);

#endif
