// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_PROBE_DEFINITIONS_H
#define MEMPROBE_PROBE_DEFINITIONS_H

/* Allocators as data: the files of probes/, compiled in, and the user's own. */

#include <stdbool.h>

#include "util/cleanup.h"
#include "util/error.h"

enum call_kind {
	CALL_ALLOCATE,
	CALL_RESIZE,
	CALL_RELEASE,
	/* vfork: the calling thread's next child uses this process's heaps until it execs. */
	CALL_SHARE,
};

struct definitions;

/* Starts with the built-in allocators. */
int definitions_new(struct definitions **result, struct error *err);
void definitions_free(struct definitions *definitions);
DEFINE_CLEANUP(struct definitions *, definitions_free)

int definitions_load(struct definitions *definitions, const char *path, struct error *err);

/*
 * Whether a shared library of this name, without its folder, is likely to hold an allocator.
 * Quick, reads no file, and may be called from any thread.
 */
bool definitions_expect_library(const struct definitions *definitions, const char *file_name);

#endif
