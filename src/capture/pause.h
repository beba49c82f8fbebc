// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_PAUSE_H
#define MEMPROBE_CAPTURE_PAUSE_H

/*
 * Holds threads of a target for a moment. It uses ptrace rather than SIGSTOP, so no signal is sent,
 * no parent notices, and the kernel lets the threads go if memprobe dies. The holds belong to the
 * calling thread, which alone can end them, and which must have no children.
 */

#include <stdbool.h>
#include <stdint.h>

/* False if the thread is gone, or is being traced or held by another. */
bool pause_thread(uint32_t tid);

/* Lets go of every held thread that has come to rest. Returns whether none is left. */
bool pause_end_all(void);

struct tracee_report {
	uint32_t tid;
	bool ended;
	bool collected; /* false for the end of our own child, which `launch` collects */
	int status; /* of a stop: the signal, and the ptrace event above its 8 bits */
};

/* Returns 1 with news of a thread that this one traces, 0 without, -ECHILD if it traces none. */
int tracee_next_report(bool wait, struct tracee_report *report);

#endif
