// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_IMPORT_SILENCES_H
#define MEMPROBE_IMPORT_SILENCES_H

/*
 * Stock perf has nothing like capture/anchors.h, so the exit of one task can take the probes off a
 * forked process, and the file holds no record of that. A later call shows that it did not happen.
 * This finds the forked processes that made none.
 */

#include "event/emitter.h"
#include "util/hash_table.h"

struct silences {
	uint64_t exit_count;
	struct hash_table exits_at_last_call; /* uint64_t, by the pid of a living forked process */
	uint64_t silent_count;
	uint32_t lowest_silent_pid;
};

#define SILENCES_EMPTY ((struct silences){ .exits_at_last_call = HASH_TABLE_OF(uint64_t) })

void silences_fini(struct silences *silences);

/* Returns 0 or -ENOMEM. */
int silences_see_fork(struct silences *silences, uint32_t child_pid);
void silences_see_call(struct silences *silences, uint32_t pid);

/* A thread of the process has exited, and with `was_last` the process too. */
void silences_see_exit(struct silences *silences, uint32_t pid, bool was_last);

/* For the end of the file. */
int silences_warn(struct silences *silences, struct emitter *emitter, struct error *err);

#endif
