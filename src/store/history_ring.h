// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STORE_HISTORY_RING_H
#define MEMPROBE_STORE_HISTORY_RING_H

/* A sink that keeps a run's latest events in memory, and the blocks that were live before them. */

#include "event/catalog.h"
#include "event/event.h"

struct history_ring;

/*
 * Keeps up to `size` bytes of compressed events. The catalog must outlive it. NULL without memory.
 */
struct history_ring *history_ring_new(const struct catalog *catalog, uint64_t size);
void history_ring_free(struct history_ring *ring);
DEFINE_CLEANUP(struct history_ring *, history_ring_free)

struct sink *history_ring_sink(struct history_ring *ring);

/*
 * Writes a whole recording to `fd`, which stays the caller's, up to the latest event, tick or
 * run.end_ns. Call it on the sink's thread, as often as wanted; a failed write leaves the ring
 * whole.
 */
int history_ring_write(struct history_ring *ring, int fd, const char *name, struct error *err);

#endif
