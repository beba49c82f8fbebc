// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_IMPORT_RELEASES_H
#define MEMPROBE_IMPORT_RELEASES_H

/*
 * A sink that leaves out glibc's own releases. When a thread ends, glibc calls free() on its cache
 * and on each block in it, which the program has freed already. So a thread's release of a block
 * that is not live is held back, and passed on only if the thread shows that it is not ending.
 */

#include "event/event.h"
#include "util/hash_table.h"

struct releases {
	struct sink sink;
	struct sink *next;
	struct hash_table live; /* pid → a set of addresses */
	struct hash_table held; /* tid → a vector of events */
};

void releases_init(struct releases *releases, struct sink *next);
void releases_fini(struct releases *releases);

#endif
