// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/timeline.h"

#include "util/macros.h"

static struct interval merged(const struct interval *earlier, const struct interval *later)
{
	return (struct interval){
		.highest_bytes = MAX(earlier->highest_bytes, later->highest_bytes),
		.live_bytes = later->live_bytes,
		.highest_resident_bytes =
			MAX(earlier->highest_resident_bytes, later->highest_resident_bytes),
		.resident_bytes = later->resident_bytes,
		.allocations = earlier->allocations + later->allocations,
		.allocated_bytes = earlier->allocated_bytes + later->allocated_bytes,
	};
}

static void halve(struct timeline *timeline)
{
	struct interval *intervals = timeline->intervals;

	for (size_t i = 0; i < timeline->count; i++)
		intervals[i / 2] = i % 2 ? merged(&intervals[i / 2], &intervals[i]) : intervals[i];
	timeline->count = (timeline->count + 1) / 2;
	timeline->width_log2++;
}

void timeline_extend(struct timeline *timeline, uint64_t elapsed_ns)
{
	struct interval last = { 0 };

	while (elapsed_ns >> timeline->width_log2 >= TIMELINE_CAPACITY)
		halve(timeline);
	if (timeline->count)
		last = timeline->intervals[timeline->count - 1];
	while (timeline->count <= elapsed_ns >> timeline->width_log2)
		timeline->intervals[timeline->count++] = (struct interval){
			.highest_bytes = last.live_bytes,
			.live_bytes = last.live_bytes,
			.highest_resident_bytes = last.resident_bytes,
			.resident_bytes = last.resident_bytes,
		};
}

struct interval timeline_between(const struct timeline *timeline, uint64_t from_ns, uint64_t to_ns)
{
	struct interval sum = { 0 };

	for (uint64_t i = from_ns >> timeline->width_log2;
	     i < timeline->count && i <= to_ns >> timeline->width_log2; i++)
		sum = merged(&sum, &timeline->intervals[i]);
	return sum;
}
