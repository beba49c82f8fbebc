// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_RING_H
#define MEMPROBE_CAPTURE_RING_H

/*
 * One perf ring on one CPU. It belongs to an idle event on this process, so it outlives any
 * target, and the events that matter are redirected into it.
 */

#include "util/cursor.h"
#include "util/error.h"
#include "util/vector.h"

typedef VECTOR(int) cpu_list;

int ring_online_cpus(cpu_list *cpus, struct error *err);

struct ring;

/*
 * `size` is a power of two. Its descriptor becomes readable after each `wakeup_bytes`. Not to be
 * called while another thread may open files. -EPERM means that locked memory ran out.
 */
int ring_open(int cpu, size_t size, size_t wakeup_bytes, struct ring **result, struct error *err);
void ring_close(struct ring *ring);

int ring_descriptor(const struct ring *ring);

/* Takes now the page faults that reading it would. */
void ring_prefault(struct ring *ring);

/* Bytes written and not yet read. For any thread. */
size_t ring_fill(const struct ring *ring);

/* Whether, among what was read since the last call, the kernel may have lacked this much room. */
bool ring_ran_short(struct ring *ring, size_t bytes);

/* The next whole record, header included, valid until the next call. False when there is none. */
bool ring_next(struct ring *ring, struct cursor *record);

#endif
