// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_CALL_TAPS_H
#define MEMPROBE_CAPTURE_CALL_TAPS_H

/* The entries and returns of the system calls that manage memory, in either ABI. Needs root. */

#include "arch/system_calls.h"
#include "capture/taps.h"

#define CALL_BIT(call) (1u << (call))

enum {
	SYSTEM_CALL_ARGUMENTS = 4
};

struct system_call {
	enum memory_call kind;
	uint64_t arguments[SYSTEM_CALL_ARGUMENTS]; /* of an entry */
	uint64_t result; /* of a return */
	int error; /* of a return: a positive errno, or 0 */
};

typedef int (*call_handler)(void *context, struct thread *thread, const struct sample *sample,
			    const struct system_call *call, struct error *err);

/* Three sets of CALL_BITs. Every call entered must be in one of the other two. */
struct call_selection {
	unsigned int entries;
	unsigned int plain_returns;
	unsigned int returns_with_stack;
};

struct call_listener {
	call_handler enter;
	call_handler leave;
	void *context;
};

struct call_taps;

/* Adds the taps, which it must outlive. Free it after a failure too. */
int call_taps_new(const struct call_selection *selection, const struct call_listener *listener,
		  struct taps *taps, struct call_taps **created, struct error *err);
void call_taps_free(struct call_taps *calls);

/* What the thread was running, from a sample that has registers. */
const struct arch *sample_arch(const struct sample *sample);

/* Those of a sample that has a stack; otherwise zeroes. */
struct registers sample_registers(const struct sample *sample);

#endif
