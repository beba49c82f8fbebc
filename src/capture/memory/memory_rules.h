// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_MEMORY_RULES_H
#define MEMPROBE_CAPTURE_MEMORY_RULES_H

/* What system calls and page faults do to a ledger, in each of the two heaps that they feed. */

#include "capture/memory/fault_taps.h"
#include "capture/memory/ledger.h"

/* One sample of one thread. */
struct moment {
	struct ledger *ledger;
	struct tasks *tasks;
	const struct thread *thread;
	const struct sample *sample;
	struct error *err;
	const struct fault *fault; /* NULL for a system call */
};

/* Unwinds the sample. `*within_malloc` tells whether that heap's allocator is at work. */
int moment_stack(const struct moment *moment, uint32_t *stack, bool *within_malloc);

struct memory_rules {
	const char *heap;
	struct call_selection calls;
	/*
	 * A call has returned, and `open` has its result too. The ledger has the break from before.
	 */
	int (*finish_call)(const struct moment *moment, struct open_call *open);
};

extern const struct memory_rules mapped_heap_rules, growth_rules;

/* Without `sees_releases`, a fault on a page that is held means that it had been given back. */
int growth_take_fault(const struct moment *moment, bool sees_releases);

#endif
