// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CLI_DESTINATION_H
#define MEMPROBE_CLI_DESTINATION_H

/* Where a live session's recording goes: one file, successive files, or a ring in memory. */

#include "cli/session.h"

struct destination_options {
	const char *path; /* NULL for NAME.PID.memprobe */
	uint64_t split_ns;
	uint64_t ring_bytes;
};

struct destination;

/* Checks that the file can be written, and leaves an older one of that name alone. */
int destination_open(const struct destination_options *options, const struct session *session,
		     const struct catalog *catalog, struct destination **opened, struct error *err);
void destination_close(struct destination *destination);
DEFINE_CLEANUP(struct destination *, destination_close)

/* The file takes its name at the first tick, which shows that the run has started. */
struct sink *destination_sink(struct destination *destination);

/* Writes what a ring holds now. */
int destination_snapshot(struct destination *destination, struct error *err);

int destination_finish(struct destination *destination, struct error *err);

/* Of the latest file. NULL until the run has started. */
const char *destination_path(const struct destination *destination);

#endif
