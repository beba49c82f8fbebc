// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STORE_RECORDING_H
#define MEMPROBE_STORE_RECORDING_H

/* The .memprobe file, as a sink and as a source. memprobe-recording(5) describes the format. */

#include "event/catalog.h"
#include "event/event.h"

struct recording_writer;

/*
 * Writes to `fd`, which stays the caller's, from the first event, tick or finish on. `name` is
 * for messages. The catalog must outlive the writer. NULL without memory.
 */
struct recording_writer *recording_writer_new(int fd, const char *name,
					      const struct catalog *catalog);
void recording_writer_free(struct recording_writer *writer);
DEFINE_CLEANUP(struct recording_writer *, recording_writer_free)

/* Given ticks, the file is never more than half a second behind. */
struct sink *recording_writer_sink(struct recording_writer *writer);

/* Writes what is left and the catalog's run.end_ns. Without it the file reads as cut short. */
int recording_writer_finish(struct recording_writer *writer, struct error *err);

/*
 * Fills a new catalog and feeds the sink, reading `fd` from where it stands. A cut or damaged file
 * is read up to its last whole chunk and sets run.cut_short. Every index handed out is in range.
 * Times come back rounded down to whole microseconds since run.start_ns, and never before it.
 */
int recording_read(int fd, const char *name, struct catalog *catalog, struct sink *sink,
		   struct error *err);

#endif
