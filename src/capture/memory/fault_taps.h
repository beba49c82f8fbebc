// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_FAULT_TAPS_H
#define MEMPROBE_CAPTURE_FAULT_TAPS_H

/* Every minor page fault, with its address, the size of its page, and a stack. */

#include "capture/taps.h"

struct fault_taps;

struct fault {
	struct fault_taps *source;
	const struct thread *thread;
	const struct sample *sample;
	bool glimpsed; /* the sample has only the innermost part of the stack */
};

typedef int (*fault_handler)(void *context, const struct fault *fault, struct error *err);

/* Adds the taps, which it must outlive. Free it after a failure too. */
int fault_taps_new(struct tasks *tasks, struct taps *taps, fault_handler handle, void *context,
		   struct fault_taps **created, struct error *err);
void fault_taps_free(struct fault_taps *faults);

/* The index of its stack in the catalog. */
int fault_stack(const struct fault *fault, uint32_t *stack, struct error *err);

#endif
