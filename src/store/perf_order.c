// SPDX-License-Identifier: GPL-2.0-only
#include "store/perf_order.h"

#include "util/macros.h"
#include "util/units.h"

/* Past this, the older half is handed over without waiting for the end of a round. */
#define MAX_WAITING_BYTES (384 * MIB)

enum {
	RECORD_OVERHEAD = 3 * sizeof(struct waiting_record)
};

void perf_order_fini(struct perf_order *order)
{
	vector_for_each(waiting, &order->waiting)
		free((void *)waiting->record.body.at);
	vector_fini(&order->waiting);
}

static int compare(const void *left, const void *right)
{
	const struct waiting_record *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->number, b->number);
}

static uint64_t first_time(const struct perf_order *order)
{
	vector_for_each(waiting, &order->waiting)
		if (waiting->time_ns)
			return waiting->time_ns;
	return 0;
}

/* Hands over the records up to that time, until no more than `kept_bytes` wait. */
static int hand_over(struct perf_order *order, uint64_t until_ns, size_t kept_bytes,
		     struct error *err)
{
	size_t done = 0;
	int result = 0;

	vector_sort(&order->waiting, compare);
	order->handled_ns = order->handled_ns ?: first_time(order);
	for (; !result && done < order->waiting.count && order->waiting_bytes > kept_bytes;
	     done++) {
		const struct waiting_record *waiting = &order->waiting.items[done];

		if (waiting->time_ns > until_ns)
			break;
		order->late_records += waiting->time_ns && waiting->time_ns < order->handled_ns;
		order->handled_ns = MAX(order->handled_ns, waiting->time_ns);
		result = order->handle(order->context, &waiting->record, order->handled_ns, err);
		order->waiting_bytes -= waiting->record.body.left + RECORD_OVERHEAD;
		free((void *)waiting->record.body.at);
	}
	order->waiting.count -= done;
	if (done)
		memmove(order->waiting.items, order->waiting.items + done,
			order->waiting.count * sizeof(*order->waiting.items));
	return result;
}

int perf_order_add(struct perf_order *order, const struct kernel_record *record, uint64_t time_ns,
		   struct error *err)
{
	struct waiting_record waiting = { time_ns, order->added++, *record };
	size_t size = record->body.left;

	if (vector_reserve(&order->waiting, order->waiting.count + 1))
		return error_no_memory(err);

	void *copy = malloc(MAX(size, 1));

	if (!copy)
		return error_no_memory(err);
	waiting.record.body.at = memcpy(copy, record->body.at, size);
	order->waiting.items[order->waiting.count++] = waiting;
	order->waiting_bytes += size + RECORD_OVERHEAD;
	order->latest_ns = MAX(order->latest_ns, time_ns);
	if (order->waiting_bytes <= MAX_WAITING_BYTES)
		return 0;
	return hand_over(order, UINT64_MAX, MAX_WAITING_BYTES / 2, err);
}

/* perf promises that one round's delay is enough, but does not always keep to that. */
int perf_order_end_round(struct perf_order *order, struct error *err)
{
	uint64_t settled_ns = order->round_ends_ns[0];

	order->round_ends_ns[0] = order->round_ends_ns[1];
	order->round_ends_ns[1] = order->latest_ns;
	return settled_ns ? hand_over(order, settled_ns, 0, err) : 0;
}

int perf_order_finish(struct perf_order *order, struct error *err)
{
	return hand_over(order, UINT64_MAX, 0, err);
}
