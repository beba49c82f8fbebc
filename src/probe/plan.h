// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_PROBE_PLAN_H
#define MEMPROBE_PROBE_PLAN_H

/* Definitions applied to ELF files: where to probe, and what to fetch there. Needs no privilege. */

#include <stddef.h>

#include "probe/definitions.h"
#include "probe/sightings.h"

enum return_method {
	RETURNS_AUTO,
	RETURNS_URETPROBE,
	RETURNS_SITES,
};

struct plan_options {
	enum return_method returns;
	const char *symbol_file; /* symbols for a stripped executable, or NULL */
	const char *root; /* the target's root folder, searched for debug files; may be NULL */
	struct sightings *sightings; /* learns of every file added; may be NULL */
};

struct plan;

/* The definitions and the options' strings must outlive the plan. NULL without memory. */
struct plan *plan_new(const struct definitions *definitions, const struct plan_options *options);
void plan_free(struct plan *plan);
DEFINE_CLEANUP(struct plan *, plan_free)

/*
 * Adds every allocator that the open file defines, and returns how many functions that is: 0 for
 * a file with none, one that is not ELF, or one already added. The plan keeps a descriptor of its
 * own and probes through it, so the file may be deleted or in another mount namespace. `path` is
 * the name under which the target knows the file.
 */
int plan_add_file(struct plan *plan, int fd, const char *path, struct error *err);

size_t plan_function_count(const struct plan *plan);

/* What the user should hear: a refused function, a stripped static program. */
struct plan_warning {
	const char *text;
	bool incomplete; /* allocator calls will be missed */
};

/* NULL past the last. */
const struct plan_warning *plan_warning(const struct plan *plan, size_t index);

#endif
