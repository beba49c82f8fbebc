// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_DRAINER_H
#define MEMPROBE_CAPTURE_DRAINER_H

/*
 * The thread that empties one CPU's rings into ordinary memory. Only tasks on that CPU write to
 * them, so pinned there at real-time priority it holds the writers off while it works. It does
 * nothing but copy, and never waits for the thread that reads the backlogs.
 */

#include <pthread.h>

#include "capture/backlog.h"
#include "capture/kernel_record.h"
#include "capture/ring.h"
#include "util/clock.h"

enum ring_kind {
	RING_TASKS, /* forks, execs, exits and mappings: rare, and each wakes the drainer */
	RING_SAMPLES,
	RING_KINDS
};

enum {
	/* The one size of stack copy that events may ask for: as much as a record can carry. */
	SAMPLED_STACK_BYTES = 63 << 10,
	/* Set in a record's `misc` if its thread was paused before it could run on. */
	RECORD_THREAD_PAUSED = PERF_RECORD_MISC_EXT_RESERVED,
};

/* With this much in the backlogs the targets are held back; with this much, samples are lost. */
#define BACKLOG_PAUSE_BYTES ((size_t)64 << 20)
#define BACKLOG_LIMIT_BYTES ((size_t)256 << 20)

/* How long a drainer keeps its CPU while a helper has its rings. */
#define DRAINER_LONGEST_SPIN_NS (200 * NS_PER_MS)

/* Every event's sample_type has these and nothing that comes between them. */
#define SAMPLE_COMMON_FIELDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

struct pause_policy {
	bool when_behind; /* rather than lose samples, pause the threads that make them */
	/* The thread to pause until this task record has been handled, or 0. Called by drainers. */
	uint32_t (*thread_to_pause)(void *context, const struct kernel_record *record);
	void *context;
};

/* What the drainers and their reader share. */
struct drain_shared {
	struct pause_policy policy;
	int progress_fd; /* an eventfd, signalled when a drainer has news */
	struct backlog_pool pool;
	_Atomic uint64_t handled_ns; /* the reader is done with everything before this */
	atomic_bool stopping;
};

struct drainer {
	struct backlog backlogs[RING_KINDS];
	struct ring *rings[RING_KINDS];
	struct drain_shared *shared;
	int cpu;
	int wake_fd;
	bool started;
	atomic_bool pinned;
	bool real_time;
	pthread_t thread;
	uint64_t dropped; /* records for which there was no room, not yet reported */
	uint64_t slept_ns; /* the end of its last sleep for a stalled helper */
	atomic_bool draining; /* held by whichever drainer is at these rings and backlogs */
	struct drainer *_Atomic to_help;
	_Atomic uint64_t drained_ns; /* every earlier record is in the backlogs */
	_Atomic uint64_t paused_until_ns; /* of handled_ns; 0 while no thread is paused */
};

/* Starts the thread once `rings`, `shared` and `cpu` are set. */
int drainer_start(struct drainer *drainer, struct error *err);

void drainer_wake(struct drainer *drainer);

/*
 * Copying on the target's CPU takes time from the target. If the helper's CPU makes no samples and
 * the other's does, has the helper drain those when it is next woken, and returns true.
 */
bool drainer_ask_to_help(struct drainer *helper, struct drainer *other);

/* With `stopping` set, waits for its last pass. */
void drainer_join(struct drainer *drainer);

/* Of a joined drainer, or one that never started. Closes the rings too. */
void drainer_fini(struct drainer *drainer);

/* Without real-time priority, short slices let the calling thread preempt others (Linux 6.12). */
void thread_ask_for_short_slices(void);

/* The time of a record of one of our events, header included. */
uint64_t drained_record_time(struct cursor record);

#endif
