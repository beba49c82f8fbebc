// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CLI_INPUT_H
#define MEMPROBE_CLI_INPUT_H

/* How the reading commands choose their file, tell its format and feed it to a sink. */

#include <limits.h>

#include "analysis/replay.h"
#include "event/catalog.h"
#include "event/event.h"

struct input {
	const char *path; /* NULL for the newest recording in the current folder; "-" for stdin */
	const char *sysroot; /* where an import finds the traced machine's files; may be NULL */
};

/* If there is no path yet, points it at the newest recording's name, and says so on stderr. */
int input_choose(struct input *input, char newest[static NAME_MAX + 1], struct error *err);

/*
 * Chooses, if need be, then reads into a new catalog and its replay, and finishes that. Fails if
 * its filter asks for a heap, a process or a time that the recording does not have. `sink` may be
 * NULL; otherwise it takes each event after the replay.
 */
int input_replay(const struct input *input, struct catalog *catalog, struct replay *replay,
		 struct sink *sink, struct error *err);

#endif
