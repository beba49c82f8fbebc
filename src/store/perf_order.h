// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STORE_PERF_ORDER_H
#define MEMPROBE_STORE_PERF_ORDER_H

/*
 * Puts perf's records into time order. perf empties one CPU's ring after another and then marks
 * the end of a round, so a record may be older than some of the round before.
 */

#include "capture/kernel_record.h"
#include "util/error.h"
#include "util/vector.h"

/* The record is valid during the call alone. A negative result ends the reading. */
typedef int (*perf_record_handler)(void *context, const struct kernel_record *record,
				   uint64_t time_ns, struct error *err);

struct waiting_record {
	uint64_t time_ns;
	uint64_t number;
	struct kernel_record record; /* owns its body */
};

/* All zeroes but the handler is empty. */
struct perf_order {
	perf_record_handler handle;
	void *context;
	VECTOR(struct waiting_record) waiting;
	size_t waiting_bytes;
	uint64_t added;
	uint64_t latest_ns;
	uint64_t round_ends_ns[2]; /* latest_ns at the end of the last two rounds, older first */
	uint64_t handled_ns;
	uint64_t late_records; /* handed over after a younger one */
};

void perf_order_fini(struct perf_order *order);

/* A record with time 0 describes the state at the start, and gets the time of the next one. */
int perf_order_add(struct perf_order *order, const struct kernel_record *record, uint64_t time_ns,
		   struct error *err);

int perf_order_end_round(struct perf_order *order, struct error *err);
int perf_order_finish(struct perf_order *order, struct error *err);

#endif
