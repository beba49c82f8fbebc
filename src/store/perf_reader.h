// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STORE_PERF_READER_H
#define MEMPROBE_STORE_PERF_READER_H

/* Takes the kernel's records out of a perf.data of either form, compressed or not. */

#include "store/perf_metadata.h"
#include "store/perf_order.h"

struct perf_reading {
	/* Set by the caller, who also releases the metadata. */
	int fd; /* a regular file */
	const char *name;
	perf_record_handler handle; /* gets the records in time order */
	void *context;
	struct perf_metadata metadata;

	bool is_pipe;
	bool cut_short; /* or damaged: what came before has been handed over */
	uint64_t late_records;
};

/* Whether a file that starts so is a perf.data, if only one that cannot be read. */
bool perf_recognise(const void *head, size_t size);

int perf_read(struct perf_reading *reading, struct error *err);

#endif
