// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STORE_PERF_WRITER_H
#define MEMPROBE_STORE_PERF_WRITER_H

/* A sink that writes one heap as the perf.data that Qt Creator expects. See memprobe-perf(1). */

#include "event/catalog.h"
#include "event/event.h"

enum perf_form {
	PERF_FORM_FILE, /* goes through a temporary file unless the descriptor is an empty file's */
	PERF_FORM_PIPE, /* is written out at every tick */
};

/* All zeroes is the file form of the whole malloc heap. */
struct perf_writer_options {
	enum perf_form form;
	const char *heap; /* a heap of ranges is refused */
	uint32_t pid;
	uint64_t from_ns; /* since the run's start */
	uint64_t to_ns;
};

struct perf_writer;

/*
 * `fd` stays the caller's, and messages call it `name`. The catalog and the strings must outlive
 * the writer. NULL without memory.
 */
struct perf_writer *perf_writer_new(int fd, const char *name, const struct catalog *catalog,
				    const struct perf_writer_options *options);
void perf_writer_free(struct perf_writer *writer);
DEFINE_CLEANUP(struct perf_writer *, perf_writer_free)

struct sink *perf_writer_sink(struct perf_writer *writer);

/* Call it once the source has ended. */
int perf_writer_finish(struct perf_writer *writer, struct error *err);

#endif
