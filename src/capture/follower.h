// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_FOLLOWER_H
#define MEMPROBE_CAPTURE_FOLLOWER_H

/*
 * Keeps the task table true to the live targets, from the kernel's task records and from /proc,
 * and has every file that they map examined for allocators.
 */

#include "capture/allocators.h"
#include "capture/candidates.h"

struct follower {
	struct tasks *tasks;
	struct taps *taps;
	struct allocators *allocators; /* NULL when no allocator is probed */
	enum tap_scope scope;
	struct candidates candidates; /* under TAP_MACHINE */
	bool started; /* from now on, a new allocator is a late one */
};

void follower_fini(struct follower *follower);

/* Takes in a running process as /proc shows it. One that is known or gone is passed over. */
int follower_adopt(struct follower *follower, uint32_t pid, enum process_origin origin,
		   struct error *err);

/* Takes in, and probes, a process that has turned up while recording, even if it is gone by now. */
int follower_adopt_stranger(struct follower *follower, uint32_t pid, struct error *err);

/* Adopts the process if it maps a probed allocator. */
int follower_adopt_if_probed(struct follower *follower, uint32_t pid, struct error *err);

/* Probes the allocators found so far, and opens all new taps on every known process. */
int follower_open_taps(struct follower *follower, bool at_exec, struct error *err);

/* A record of RING_TASKS. */
int follower_take(struct follower *follower, const struct fed_record *fed, struct error *err);

/* Finds a sample's thread, adopting it if need be. It is NULL for one that is not recorded. */
int follower_thread_of(struct follower *follower, const struct sample *sample,
		       struct thread **thread, struct error *err);

#endif
