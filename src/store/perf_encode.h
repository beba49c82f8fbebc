// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STORE_PERF_ENCODE_H
#define MEMPROBE_STORE_PERF_ENCODE_H

/* The bytes of the perf.data that memprobe writes. */

#include "event/catalog.h"
#include "event/event.h"
#include "store/perf_format.h"
#include "util/buffer.h"

enum written_event {
	WRITTEN_MALLOC, /* size */
	WRITTEN_MALLOC_RETURN, /* block */
	WRITTEN_REALLOC, /* old block, size */
	WRITTEN_REALLOC_RETURN, /* block */
	WRITTEN_FREE, /* block */
	WRITTEN_DISCARD, /* block. Not a call: exec has discarded it */
	WRITTEN_EVENTS
};

/* Whose record it is, and when. */
struct stamp {
	uint32_t pid;
	uint32_t tid;
	uint64_t time_ns;
};

struct written_sample {
	enum written_event event;
	uint64_t values[2];
	const uint64_t *addresses; /* innermost first */
	size_t depth;
};

struct written_mapping {
	uint64_t address;
	uint64_t size;
	uint64_t file_offset;
	uint64_t gap; /* what the loader left between the file's start and this part */
	uint32_t module;
};

void perf_encode_sample(struct buffer *out, struct stamp stamp,
			const struct written_sample *sample);
void perf_encode_name(struct buffer *out, struct stamp stamp, const char *name, bool is_exec);
void perf_encode_mapping(struct buffer *out, struct stamp stamp, const struct catalog *catalog,
			 const struct written_mapping *mapping);
/* `type` is PERF_RECORD_FORK or PERF_RECORD_EXIT. */
void perf_encode_task(struct buffer *out, struct stamp stamp, uint32_t type, uint32_t parent_pid);
void perf_encode_loss(struct buffer *out, struct stamp stamp, uint64_t count);
void perf_encode_round(struct buffer *out);

/* What comes before the records, and in a file after them. `machine` goes into events' names. */
void perf_encode_pipe_head(struct buffer *out, const char *machine);
void perf_encode_file_head(struct buffer *out, uint64_t data_size);
void perf_encode_file_tail(struct buffer *out, uint64_t offset, const char *machine,
			   const struct catalog *catalog);

#endif
