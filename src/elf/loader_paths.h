// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ELF_LOADER_PATHS_H
#define MEMPROBE_ELF_LOADER_PATHS_H

/* Where a system keeps its shared libraries. Missing or damaged files name none. */

#include "util/cursor.h"
#include "util/interner.h"

struct loader_paths {
	int root; /* as in root.h */
	char *cache_file;
	struct cursor cache; /* from the header that its offsets count from */
	/* Those of ld.so.conf, then the customary ones of every architecture. */
	struct interner folders;
};

/* Returns 0 or -ENOMEM. */
int loader_paths_init(struct loader_paths *paths, int root);
void loader_paths_fini(struct loader_paths *paths);

static inline void cleanup_loader_paths_fini(struct loader_paths *paths)
{
	loader_paths_fini(paths);
}

/*
 * Offers every path at which the library may be, for any architecture, likeliest first. A result
 * other than 0 ends the search and is returned.
 */
int loader_paths_search(const struct loader_paths *paths, const char *name,
			int (*visit)(void *context, const char *path), void *context);

#endif
