// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STORE_CHECKPOINT_H
#define MEMPROBE_STORE_CHECKPOINT_H

/*
 * What a recording that starts in mid-run must be told first: the running processes with their
 * threads, mappings and live blocks, and the losses and warnings so far.
 */

#include "event/catalog.h"
#include "event/event.h"

struct checkpoint;

/* The catalog must outlive it. NULL without memory. */
struct checkpoint *checkpoint_new(const struct catalog *catalog);
void checkpoint_free(struct checkpoint *checkpoint);

/* Moves the checkpoint past one more event. */
struct sink *checkpoint_sink(struct checkpoint *checkpoint);

bool checkpoint_has_processes(const struct checkpoint *checkpoint);

/* Yields the state as events at `time_ns`, which is no earlier than the last event taken. */
int checkpoint_yield(const struct checkpoint *checkpoint, uint64_t time_ns, struct sink *sink,
		     struct error *err);

#endif
