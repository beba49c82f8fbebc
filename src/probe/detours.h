// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_PROBE_DETOURS_H
#define MEMPROBE_PROBE_DETOURS_H

/*
 * A function that ends by jumping into another file, as to operator new or mmap, returns from
 * there. This pairs each such jump with each library, whichever of the two is seen first, so that
 * the callee's return sites get probes. All zeroes is empty.
 */

#include "probe/probe_set.h"
#include "util/interner.h"

struct detour {
	const char *callee;
	struct probe_site site; /* the jumping function's entry */
	size_t libraries_tried;
	bool followed; /* some library's return sites have probes */
	bool lost; /* some library's could not be found */
};

struct detour_library {
	int fd;
	const char *path;
};

struct detours {
	VECTOR(struct detour) list;
	VECTOR(struct detour_library) libraries;
	struct interner strings;
};

void detours_fini(struct detours *detours);

/* These copy what they are given, and return 0 or a negative errno. */
int detours_add(struct detours *detours, const char *callee, const struct probe_site *site);
int detours_add_library(struct detours *detours, int fd, const char *path);

/* A pair that has not been given before, valid until the next addition; or NULL. */
struct detour *detours_next(struct detours *detours, struct detour_library *library);

/* Describes the `index`th detour whose calls may be missed. False past the last. */
bool detours_missing(const struct detours *detours, size_t index, struct error *description);

#endif
