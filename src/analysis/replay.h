// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_REPLAY_H
#define MEMPROBE_ANALYSIS_REPLAY_H

/*
 * Plays one heap's events back and keeps the figures that memprobe-report(1) defines. Memory
 * follows live blocks, distinct stacks and threads. Every figure can be read at any moment, and all
 * but a process's totals in constant time; until replay_finish, what is live counts as unfreed.
 */

#include "analysis/histogram.h"
#include "analysis/timeline.h"
#include "analysis/totals.h"
#include "event/catalog.h"
#include "event/event.h"

/* Which blocks count. All zeroes takes the whole of the default heap. */
struct replay_filter {
	const char *heap; /* must outlive the replay */
	uint32_t pid;
	uint64_t from_ns; /* since the start; blocks allocated earlier do not count */
	uint64_t to_ns; /* the recording is taken to end here */
	uint64_t older_than_ns; /* younger blocks are not unfreed, once the replay is finished */
};

struct quality {
	uint64_t lost_events;
	uint64_t truncated_stacks;
	uint64_t unmatched_frees;
	uint64_t missed_frees; /* allocations at an address that was still live */
	uint64_t inherited_frees; /* by a forked child, of its parent's blocks */
	uint64_t pre_attach_frees;
	VECTOR(uint32_t) warnings; /* the source's, as strings, each once */
	bool calls_missing; /* according to one of them */
};

/* Everything that is not by site, process or thread. Times are since the start. */
struct overview {
	uint64_t live_bytes;
	uint64_t live_blocks;
	uint64_t peak_ns;
	uint64_t resident_bytes; /* now, of the processes that count; 0 when not known */
	uint64_t peak_resident_bytes;
	uint64_t heap_allocations[HEAP_MAX_COUNT]; /* in each heap, whatever the filter */
	struct quality quality;
	struct timeline timeline;
	struct histogram sizes; /* of allocations */
	struct histogram lifetimes; /* in nanoseconds, of the blocks counted under `frees` */
};

/* The part of the heap that a site or a thread answers for. */
struct share {
	struct totals totals; /* peak_bytes is what it held at the peak of the whole */
	uint64_t live_bytes;
	uint64_t live_blocks;
};

struct replay_process {
	uint32_t pid;
	uint32_t name; /* a string: the latest */
	bool counted; /* it passes the filter */
	uint64_t live_bytes;
};

struct replay_thread {
	uint32_t tid;
	uint32_t name; /* a string */
	uint32_t process; /* an index */
	struct share share; /* of the blocks that it allocated, whoever released them */
};

enum change_kind {
	CHANGE_ALLOCATED,
	CHANGE_CARRIED, /* becomes live, but is not an allocation */
	/* By all the others, bytes stop being live. */
	CHANGE_FREED,
	CHANGE_UNFREED, /* its process exited, or the replay was finished */
	CHANGE_DISCARDED, /* by exec, by a missed release, or as too young to be unfreed */
};

/* What has just happened to a block that counts. The replay's figures already include it. */
struct change {
	enum change_kind kind;
	uint32_t stack;
	uint32_t process; /* an index */
	uint32_t thread; /* the index of the one that allocated the block */
	uint32_t caller; /* the index of the one whose call this is; `thread` if there is no call */
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	uint64_t address;
	uint64_t size;
	uint64_t age_ns;
	unsigned int remnants; /* blocks left of a range that was cut; one of `frees` only if 0 */
	bool temporary;
	bool resized; /* half of a realloc */
	bool carried; /* the block came as CHANGE_CARRIED */
};

/* Embedded in whatever follows the replay block by block. A negative result stops the source. */
struct observer {
	int (*notice)(struct observer *observer, const struct change *change, struct error *err);
	struct observer *next; /* the replay's */
};

struct replay;

/* The catalog must outlive the replay, and `filter` may be NULL. NULL without memory. */
struct replay *replay_new(const struct catalog *catalog, const struct replay_filter *filter);
void replay_free(struct replay *replay);
DEFINE_CLEANUP(struct replay *, replay_free)

void replay_observe(struct replay *replay, struct observer *observer);
struct sink *replay_sink(struct replay *replay);

/* Starts fetching the memory that an event soon to come will need. */
void replay_prefetch(const struct replay *replay, const struct event *event);

/* Call once the source has ended: what is still live stops being so and is unfreed for good. */
int replay_finish(struct replay *replay, struct error *err);

const struct catalog *replay_catalog(const struct replay *replay);
const struct replay_filter *replay_filter(const struct replay *replay);
const struct overview *replay_overview(const struct replay *replay);
struct totals replay_totals(const struct replay *replay);

/* The heap asked for; otherwise malloc, or in growth mode the one that the recording uses. */
const char *replay_heap_name(const struct replay *replay);

/* From the start of the recording to the latest event or tick, or to its end once finished. */
uint64_t replay_elapsed_ns(const struct replay *replay);

/* False when events were lost, calls are known to be missing, or the file was cut short. */
bool replay_is_complete(const struct replay *replay);

/* A site is a stack of the catalog and has its index. Some below the count have no figures. */
size_t replay_site_count(const struct replay *replay);
struct share replay_site(const struct replay *replay, uint32_t stack);

/* In order of appearance. A pid or tid that is used again gets a new index. */
size_t replay_process_count(const struct replay *replay);
struct replay_process replay_process(const struct replay *replay, uint32_t index);
size_t replay_thread_count(const struct replay *replay);
struct replay_thread replay_thread(const struct replay *replay, uint32_t index);

/* The sum over its threads, but with the process's own peak. */
struct totals replay_process_totals(const struct replay *replay, uint32_t index);

#endif
