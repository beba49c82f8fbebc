// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STORE_PERF_METADATA_H
#define MEMPROBE_STORE_PERF_METADATA_H

/*
 * What a perf.data says about its records. A file has it all before the first of them; a pipe
 * adds to it as it goes. The adding functions return 0, -EBADMSG, -E2BIG or -ENOMEM.
 */

#include "capture/kernel_record.h"
#include "capture/trace_format.h"
#include "store/perf_format.h"
#include "util/interner.h"

enum {
	PERF_MAX_EVENTS = 4096,
	PERF_MAX_IDS = 1 << 22,
};

struct perf_build_id {
	uint8_t bytes[BUILD_ID_BYTES];
	size_t size; /* 0 for none */
};

struct perf_metadata {
	VECTOR(struct perf_event_attr) attrs;
	struct hash_table attr_by_id; /* of uint32_t */
	VECTOR(struct trace_format *) formats; /* of the memory events alone */
	bool has_tracing_data;
	struct interner paths;
	VECTOR(struct perf_build_id) build_ids; /* in the order of the paths */
	VECTOR(char *) command; /* what followed "--" on perf's command line */
};

#define PERF_METADATA_EMPTY ((struct perf_metadata){ .attr_by_id = HASH_TABLE_OF(uint32_t) })

void perf_metadata_fini(struct perf_metadata *metadata);

int perf_metadata_add_attr(struct perf_metadata *metadata, struct cursor bytes, struct cursor ids);

/* A feature that memprobe has no use for is passed over. */
int perf_metadata_add_feature(struct perf_metadata *metadata, uint64_t feature, struct cursor data);

int perf_metadata_add_build_id(struct perf_metadata *metadata, const struct kernel_record *record);

/* The index of the attr that a kernel's record comes from, or -1. */
int perf_metadata_attr_of(const struct perf_metadata *metadata, const struct kernel_record *record);

/* 0 where the record has no time. */
uint64_t perf_metadata_time_of(const struct perf_metadata *metadata,
			       const struct kernel_record *record);

/* From the mapping's record if that has it, or else from the list. */
struct perf_build_id perf_metadata_build_id_of(const struct perf_metadata *metadata,
					       const struct kernel_record *record,
					       const char *path);

#endif
