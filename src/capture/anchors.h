// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_ANCHORS_H
#define MEMPROBE_CAPTURE_ANCHORS_H

/*
 * Keeps each task's inherited events on that task, for kernels that cannot be told to do so. It
 * does nothing until it is started. Any thread may hold and notice; the rest is for one thread.
 */

#include "capture/kernel_record.h"
#include "event/emitter.h"

struct anchors;

/* NULL without memory. */
struct anchors *anchors_new(void);
void anchors_free(struct anchors *anchors);

/* Names a tracepoint that tasks will inherit. Returns 0 or -ENOMEM. */
int anchors_add_tracepoint(struct anchors *anchors, uint64_t id);

/* Call it before the first event that will be inherited is opened. */
void anchors_start(struct anchors *anchors);

/*
 * Anchors a thread that is about to get events, or has yet to run. Returns 0 or a negative errno.
 */
int anchors_hold(struct anchors *anchors, uint32_t tid);

/* Gives a task record to the anchors as soon as it is drained. */
void anchors_notice(struct anchors *anchors, const struct kernel_record *record);

/* Gives the same record again in time order. Warns if an exit may have cost a task its probes. */
int anchors_review(struct anchors *anchors, const struct kernel_record *record,
		   struct emitter *emitter, struct error *err);

/* Closes every descriptor, once no more records are noticed. */
void anchors_release(struct anchors *anchors);

#endif
