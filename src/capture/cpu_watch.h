// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_CPU_WATCH_H
#define MEMPROBE_CAPTURE_CPU_WATCH_H

/*
 * Warns of calls that CPU hotplug hides. A CPU that was offline at the start has no ring, and one
 * that goes offline loses its events for good, except those that belong to threads. Both leave a
 * lasting mark, so a change is found however briefly it held.
 */

#include "capture/feed.h"
#include "event/emitter.h"

struct cpu_mark {
	int cpu;
	uint64_t value;
};

typedef VECTOR(struct cpu_mark) cpu_marks;

/* All zeroes watches nothing. */
struct cpu_watch {
	cpu_marks unrecorded; /* by their counts of soft interrupts */
	cpu_marks recorded; /* by the inodes of their topology folders */
	uint64_t next_ns;
};

int cpu_watch_init(struct cpu_watch *watch, const struct feed *feed, bool events_follow_threads,
		   struct error *err);
void cpu_watch_fini(struct cpu_watch *watch);

/* Call it often: it keeps its own pace, unless this is the last time. */
int cpu_watch_check(struct cpu_watch *watch, bool last, struct emitter *emitter, struct error *err);

#endif
