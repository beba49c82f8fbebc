// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_ALLOCATORS_H
#define MEMPROBE_CAPTURE_ALLOCATORS_H

/*
 * The allocators in the files that the targets map, and the probes on them. Root registers its own
 * probes as files turn up; an ordinary user has those that `memprobe install` left.
 */

#include "capture/taps.h"
#include "probe/plan.h"

typedef VECTOR(const char *) path_list;

struct allocator_options {
	path_list definition_files;
	path_list libraries; /* if any, the only files to probe */
	struct plan_options plan;
};

struct allocators;

/* The options and the tasks must outlive it. Close the taps first, or the probes are still busy. */
int allocators_new(const struct allocator_options *options, struct tasks *tasks,
		   struct allocators **created, struct error *err);
void allocators_free(struct allocators *allocators);

/* Looks into a file, once. Returns 1 if it holds an allocator that is or will be probed. */
int allocators_examine(struct allocators *allocators, int fd, const char *path, struct error *err);

/* The same, for dependencies_walk: returns 0 on success. */
int allocators_visit(void *allocators, int fd, const char *path, struct error *err);

/* Whether the mapped file may hold an allocator and has not been examined. For any thread. */
bool allocators_await(struct allocators *allocators, const struct mapping_record *mapping);

/* Probes what has been found since the last call. Returns 1 if that added taps. */
int allocators_commit(struct allocators *allocators, struct taps *taps, struct error *err);

/* See fitter_adjust. */
void allocators_adjust(struct allocators *allocators);

/* When the recording ends: warns of what was never found. */
int allocators_finish(struct allocators *allocators, struct error *err);

#endif
