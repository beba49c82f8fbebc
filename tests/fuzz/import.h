// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_FUZZ_IMPORT_H
#define MEMPROBE_FUZZ_IMPORT_H

/* Feeds an import's events to both of the sinks that keep state about blocks and tasks. */

#include <fcntl.h>

#include "analysis/replay.h"
#include "event/tee.h"
#include "fuzz.h"
#include "import/import.h"
#include "store/perf_writer.h"

static inline int fuzz_import(typeof(import_perf_data) import, const uint8_t *data, size_t size)
{
	CLEANUP(catalog_free) struct catalog *catalog = catalog_new();
	CLEANUP(replay_free) struct replay *replay = replay_new(catalog, NULL);
	CLEANUP(close) int input = fuzz_file(data, size);
	CLEANUP(close) int output = open("/dev/null", O_WRONLY);
	CLEANUP(perf_writer_free)
	struct perf_writer *writer =
		perf_writer_new(output, "nothing", catalog,
				&(struct perf_writer_options){ .form = PERF_FORM_PIPE });
	/*
	 * Nothing lies beneath this root, so the import finds none of the files that an input
	 * names.
	 */
	struct import_source source = { input, "input", "/proc/self/fdinfo" };
	struct error err = { 0 };
	struct tee tee;

	tee_init(&tee, replay_sink(replay), perf_writer_sink(writer));
	if (import(&source, catalog, &tee.sink, &err)
		    ? !err.message[0]
		    : replay_finish(replay, &err) || perf_writer_finish(writer, &err) ||
			      catalog->run.end_ns < catalog->run.start_ns)
		abort();
	return 0;
}

#endif
