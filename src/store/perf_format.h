// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STORE_PERF_FORMAT_H
#define MEMPROBE_STORE_PERF_FORMAT_H

/* What perf adds to the kernel's records to make a perf.data. All is in the writer's byte order. */

#include <linux/perf_event.h>
#include <stdint.h>

#include "event/qt_names.h"

#define PERF_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" */
#define TRACING_MAGIC "\027\010Dtracing"

enum {
	PIPE_HEADER_SIZE = 16, /* the magic number and the size alone */
	FEATURE_WORDS = 4,
	BUILD_ID_BYTES = 20,
};

struct perf_section {
	uint64_t offset;
	uint64_t size;
};

/* A section for each feature follows the data. */
struct perf_header {
	uint64_t magic;
	uint64_t size;
	uint64_t attr_size; /* of an attr and the section that locates its ids */
	struct perf_section attrs;
	struct perf_section data;
	struct perf_section unused;
	uint64_t features[FEATURE_WORDS];
};

enum perf_feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_IDS = 2,
	FEATURE_ARCH = 6,
	FEATURE_COMMAND = 11,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_FOLDER = 24,
};

enum perf_own_record {
	RECORD_FIRST_OWN = 64,
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66, /* the data follows the record */
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71, /* likewise */
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED_PADDED = 83,
};

#endif
