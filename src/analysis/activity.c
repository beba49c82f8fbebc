// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/activity.h"

#include "util/clock.h"
#include "util/macros.h"

/* Rates cover between one and two of these. */
#define MARK_EVERY_NS (2 * NS_PER_SECOND)

void activity_fini(struct activity *activity)
{
	vector_fini(&activity->lines);
	vector_fini(&activity->stacks);
	vector_fini(&activity->older.by_stack);
	vector_fini(&activity->newer.by_stack);
}

static int renew_marks(struct activity *activity)
{
	const struct replay *replay = activity->replay;
	struct marks spare = activity->older;

	if (replay_elapsed_ns(replay) - activity->newer.elapsed_ns < MARK_EVERY_NS)
		return 0;
	activity->older = activity->newer;
	activity->newer = spare;
	activity->newer.elapsed_ns = replay_elapsed_ns(replay);
	if (vector_resize(&activity->newer.by_stack, replay_site_count(replay)))
		return -ENOMEM;
	for (size_t stack = 0; stack < replay_site_count(replay); stack++) {
		struct share share = replay_site(replay, stack);

		activity->newer.by_stack.items[stack] =
			(struct mark){ share.live_bytes, share.totals.allocations,
				       share.totals.bytes };
	}
	return 0;
}

static struct reading read_stack(const struct activity *activity, uint32_t stack)
{
	static const struct marks start;
	const struct marks *since = activity->ended ? &start : &activity->older;
	struct mark then =
		stack < since->by_stack.count ? since->by_stack.items[stack] : (struct mark){ 0 };
	struct share now = replay_site(activity->replay, stack);
	double seconds = (double)MAX(replay_elapsed_ns(activity->replay) - since->elapsed_ns, 1) /
			 NS_PER_SECOND;
	double live_bytes = activity->ended ? now.totals.unfreed_bytes : now.live_bytes;
	double live_blocks = activity->ended ? now.totals.unfreed_blocks : now.live_blocks;
	double allocations = now.totals.allocations - then.allocations;

	return (struct reading){
		.stack = stack,
		.gauges = {
			[GAUGE_LIVE_BYTES] = live_bytes,
			[GAUGE_LIVE_BLOCKS] = live_blocks,
			[GAUGE_GROWTH] = (live_bytes - then.live_bytes) / seconds,
			[GAUGE_ALLOCATION_RATE] = allocations / seconds,
			[GAUGE_BYTE_RATE] = (now.totals.bytes - then.bytes) / seconds,
			[GAUGE_ALLOCATIONS] = now.totals.allocations,
		},
	};
}

static void add_gauges(struct reading *sum, const struct reading *part)
{
	for (size_t gauge = 0; gauge < GAUGE_KINDS; gauge++)
		sum->gauges[gauge] += part->gauges[gauge];
}

struct line_entry {
	size_t index;
	double most_held;
};

static int add_to_line(struct activity *activity, struct hash_table *entries,
		       const struct reading *reading)
{
	bool added;
	struct line_entry *entry = hash_table_insert(entries, reading->key, &added);

	if (!entry)
		return -ENOMEM;
	if (added) {
		*entry = (struct line_entry){ activity->lines.count,
					      reading->gauges[GAUGE_LIVE_BYTES] };
		return vector_push(&activity->lines, *reading);
	}

	struct reading *line = &activity->lines.items[entry->index];

	add_gauges(line, reading);
	if (reading->gauges[GAUGE_LIVE_BYTES] > entry->most_held) {
		entry->most_held = reading->gauges[GAUGE_LIVE_BYTES];
		line->stack = reading->stack;
	}
	return 0;
}

int activity_update(struct activity *activity)
{
	CLEANUP(hash_table_fini) struct hash_table entries = HASH_TABLE_OF(struct line_entry);

	activity->whole = (struct reading){ 0 };
	activity->lines.count = activity->stacks.count = 0;
	if (naming_update(activity->naming) || renew_marks(activity))
		return -ENOMEM;
	for (uint32_t stack = 0; stack < replay_site_count(activity->replay); stack++) {
		struct reading reading = read_stack(activity, stack);

		if (!reading.gauges[GAUGE_ALLOCATIONS] && !reading.gauges[GAUGE_LIVE_BLOCKS])
			continue;
		reading.label = naming_site(activity->naming, stack).label;
		reading.key = naming_label(activity->naming, reading.label)->keys[GRAIN_LINE];
		add_gauges(&activity->whole, &reading);
		if (vector_push(&activity->stacks, reading) ||
		    add_to_line(activity, &entries, &reading))
			return -ENOMEM;
	}
	return 0;
}

int activity_stacks_of(const struct activity *activity, uint32_t key, struct reading_list *list)
{
	list->count = 0;
	vector_for_each(reading, &activity->stacks)
		if (reading->key == key && vector_push(list, *reading))
			return -ENOMEM;
	return 0;
}

static int compare_readings(const void *left, const void *right, void *context)
{
	const struct reading *a = left, *b = right;
	enum gauge by = *(const enum gauge *)context;
	int order = COMPARE(b->gauges[by], a->gauges[by]);

	for (size_t gauge = 0; !order && gauge < GAUGE_KINDS; gauge++)
		order = COMPARE(b->gauges[gauge], a->gauges[gauge]);
	return order ?: COMPARE(a->stack, b->stack);
}

void readings_sort(struct reading_list *list, enum gauge by)
{
	if (list->count)
		qsort_r(list->items, list->count, sizeof(*list->items), compare_readings, &by);
}
