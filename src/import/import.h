// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_IMPORT_IMPORT_H
#define MEMPROBE_IMPORT_IMPORT_H

/* Sources that read what other tools have recorded of Qt Creator's memory events. */

#include "event/catalog.h"
#include "event/event.h"

struct import_source {
	int fd; /* a regular file, at its start */
	const char *name;
	const char *sysroot; /* where the traced machine's files are; NULL for this machine */
};

/* These two fill a new catalog and feed the sink. */
int import_perf_data(const struct import_source *source, struct catalog *catalog, struct sink *sink,
		     struct error *err);
int import_ftrace(const struct import_source *source, struct catalog *catalog, struct sink *sink,
		  struct error *err);

/* Whether a file that starts so is ftrace's text. For perf.data there is perf_recognise. */
bool ftrace_recognise(const void *head, size_t size);

#endif
