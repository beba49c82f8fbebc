// SPDX-License-Identifier: GPL-2.0-only
#include "stack/range_index.h"

#include "util/macros.h"

void range_index_fini(struct range_index *index)
{
	vector_fini(&index->ranges);
}

int range_index_add(struct range_index *index, uint64_t start, uint64_t end, uint64_t value)
{
	if (start <= 1 || start >= end)
		return 0;
	return vector_push(&index->ranges, (struct range){ start, end, end, value });
}

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->value, b->value);
}

void range_index_sort(struct range_index *index)
{
	uint64_t reach = 0;

	vector_sort(&index->ranges, compare_ranges);
	vector_for_each(range, &index->ranges)
		range->reach = reach = MAX(reach, range->end);
}

static size_t count_starting_by(const struct range_index *index, uint64_t address)
{
	size_t low = 0, high = index->ranges.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (index->ranges.items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct range *range_index_next(const struct range_index *index, uint64_t address,
				     const struct range *previous)
{
	const struct range *ranges = index->ranges.items;
	size_t left = previous ? (size_t)(previous - ranges) : count_starting_by(index, address);

	while (left-- > 0 && ranges[left].reach > address)
		if (ranges[left].end > address)
			return &ranges[left];
	return NULL;
}
