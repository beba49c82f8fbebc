// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_MEMORY_CALLS_H
#define MEMPROBE_CAPTURE_MEMORY_CALLS_H

/*
 * Memory as the kernel hands it out: the mmap heap in exact mode, resident growth in growth mode.
 */

#include "capture/taps.h"

struct memory_calls;

/* Adds its taps. It must outlive them. Free it after a failure too. */
int memory_calls_new(enum run_mode mode, struct tasks *tasks, struct taps *taps,
		     struct memory_calls **created, struct error *err);
void memory_calls_free(struct memory_calls *calls);

/* Sees every record that is not a sample, after the task table has. */
int memory_calls_take(struct memory_calls *calls, const struct fed_record *fed, struct error *err);

#endif
