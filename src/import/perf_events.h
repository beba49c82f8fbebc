// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_IMPORT_PERF_EVENTS_H
#define MEMPROBE_IMPORT_PERF_EVENTS_H

/* The memory events among those of a perf.data, and their samples. */

#include "import/importer.h"
#include "import/silences.h"
#include "store/perf_metadata.h"

struct recorded_event;

struct perf_events {
	VECTOR(struct recorded_event) by_attr;
	size_t formats_seen;
	bool exported; /* memprobe wrote them */
	uint64_t bad_samples;
	struct silences silences; /* which the caller tells of forks and exits */
};

#define PERF_EVENTS_EMPTY ((struct perf_events){ .silences = SILENCES_EMPTY })

void perf_events_fini(struct perf_events *events);

/* Takes a sample of any event. */
int perf_events_take(struct perf_events *events, const struct perf_metadata *metadata,
		     const struct kernel_record *record, struct importer *importer,
		     struct error *err);

/* Fails if there is no memory event, and warns of what the events cannot have seen. */
int perf_events_judge(struct perf_events *events, const struct perf_metadata *metadata,
		      struct importer *importer, struct error *err);

#endif
