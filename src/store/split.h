// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STORE_SPLIT_H
#define MEMPROBE_STORE_SPLIT_H

/* A sink that writes a run as successive recordings, each of which opens alone. */

#include "event/catalog.h"
#include "event/event.h"

/* Embedded in whatever supplies the files. */
struct split_files {
	/*
	 * Returns a descriptor for part `number`, counted from 1, and sets `name` for messages; or
	 * a negative errno. Both stay the supplier's. By now the previous part is finished.
	 */
	int (*open)(struct split_files *files, unsigned int number, const char **name,
		    struct error *err);
};

struct split;

/*
 * Parts end at multiples of `interval_ns`, which is not 0, since run.start_ns. The first is opened
 * by the first event, tick or finish. The catalog and `files` must outlive it. NULL without memory.
 */
struct split *split_new(const struct catalog *catalog, uint64_t interval_ns,
			struct split_files *files);
void split_free(struct split *split);
DEFINE_CLEANUP(struct split *, split_free)

struct sink *split_sink(struct split *split);

/* Ends the last part at the catalog's run.end_ns. */
int split_finish(struct split *split, struct error *err);

#endif
