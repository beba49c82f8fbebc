// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_COVERAGE_H
#define MEMPROBE_CAPTURE_COVERAGE_H

/*
 * Which running threads have been given which taps, and which of their children lack them. Adding
 * a tap is a step, and so is reopening one. A fork inherits events early and makes its record late,
 * so a thread is in doubt after a step until it is seen outside a fork.
 */

#include <stdbool.h>

#include "capture/kernel_record.h"
#include "util/hash_table.h"

struct steps_taken {
	size_t first; /* the earliest that a child not yet seen may lack */
	size_t count;
	uint64_t sure_ns; /* later forks inherit them all; UINT64_MAX while in doubt */
	uint64_t user_ticks; /* its user time when the doubt began */
};

struct coverage {
	struct hash_table threads; /* struct steps_taken by tid */
	struct steps_taken overall; /* stands for the threads that had ended or were not known */
	size_t doubts;
	uint64_t sure_ns; /* the latest of all */
	uint64_t merged_ns;
	uint64_t next_look_ns;
};

#define COVERAGE_EMPTY ((struct coverage){ .threads = HASH_TABLE_OF(struct steps_taken) })

void coverage_fini(struct coverage *coverage);

/* How many steps were taken on the thread itself. */
size_t coverage_steps_of(const struct coverage *coverage, uint32_t tid);

/* Steps from `first` up to `count` have just been taken on it. Returns 0 or -ENOMEM. */
int coverage_note_thread(struct coverage *coverage, uint32_t tid, size_t first, size_t count,
			 bool cannot_fork);

/* Every known thread now has `count` steps. */
void coverage_note_all(struct coverage *coverage, size_t count);

/*
 * These three follow the stream. The first returns the first step that the child may lack, or
 * SIZE_MAX.
 */
size_t coverage_see_fork(struct coverage *coverage, const struct task_record *fork,
			 uint64_t time_ns);
void coverage_see_sample(struct coverage *coverage, uint32_t tid, uint64_t time_ns);
void coverage_see_exit(struct coverage *coverage, uint32_t tid);

/*
 * Whether no child that lacks a step can turn up any more. Looks at the doubtful threads in /proc.
 */
bool coverage_is_whole(struct coverage *coverage, uint64_t merged_ns);

#endif
