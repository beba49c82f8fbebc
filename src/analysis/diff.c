// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/diff.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/frames.h"
#include "analysis/short_name.h"
#include "util/macros.h"

/* Numbers functions, and then stacks of functions, alike for both sides. */
struct matcher {
	struct interner functions;
	struct interner stacks;
	VECTOR(uint32_t) function_of_frame; /* of the side being added; one more than the number */
	VECTOR(uint32_t) key;
};

static void cleanup_matcher_fini(struct matcher *matcher)
{
	interner_fini(&matcher->functions);
	interner_fini(&matcher->stacks);
	vector_fini(&matcher->function_of_frame);
	vector_fini(&matcher->key);
}

/* Without a name, an offset means something only if the other side ran the very same file. */
static char *identity_of(const struct stack_frame *frame, const struct catalog *other)
{
	uint32_t index;
	char *identity;

	if (*frame->function)
		return short_name(frame->function);
	if (!*frame->build_id ||
	    !interner_find(&other->strings, frame->build_id, strlen(frame->build_id), &index))
		return strdup("");
	return asprintf(&identity, "%s+%" PRIx64, frame->build_id, frame->offset) < 0 ? NULL
										      : identity;
}

static int number_stack(struct matcher *matcher, struct frame_walk walk,
			const struct catalog *other, uint32_t *number)
{
	struct stack_frame frame;

	matcher->key.count = 0;
	while (frame_walk_next(&walk, &frame)) {
		uint32_t *function = &matcher->function_of_frame.items[frame.index];

		if (!*function) {
			CLEANUP(free) char *identity = identity_of(&frame, other);

			if (!identity ||
			    interner_add(&matcher->functions, identity, strlen(identity), function))
				return -ENOMEM;
			++*function;
		}
		if (vector_push(&matcher->key, *function))
			return -ENOMEM;
	}
	return interner_add(&matcher->stacks, matcher->key.items,
			    matcher->key.count * sizeof(*matcher->key.items), number);
}

static int add_side(struct diff *diff, struct matcher *matcher, enum diff_side side)
{
	const struct findings *findings = diff->sides[side];

	matcher->function_of_frame.count = 0;
	if (vector_resize(&matcher->function_of_frame, findings->catalog->frames.count))
		return -ENOMEM;
	for (size_t i = 0; i < findings->sites.count; i++) {
		const struct site *site = &findings->sites.items[i];
		const struct diff_entry entry = { .side = side, .stack = site->stack };
		uint32_t number;

		if (number_stack(matcher, frame_walk_start(findings->catalog, site->stack),
				 diff->sides[!side]->catalog, &number) ||
		    (number == diff->count && vector_push(diff, entry)))
			return -ENOMEM;
		totals_add(&diff->items[number].totals[side], &site->totals);
	}
	return 0;
}

static void drop_unchanged(struct diff *diff)
{
	size_t kept = 0;

	vector_for_each(entry, diff)
		if (memcmp(&entry->totals[DIFF_OLD], &entry->totals[DIFF_NEW],
			   sizeof(struct totals)) != 0)
			diff->items[kept++] = *entry;
	diff->count = kept;
}

int diff_build(struct diff *diff, const struct findings *old, const struct findings *new)
{
	CLEANUP(matcher_fini) struct matcher matcher = { 0 };

	diff->sides[DIFF_OLD] = old;
	diff->sides[DIFF_NEW] = new;
	if (add_side(diff, &matcher, DIFF_NEW) || add_side(diff, &matcher, DIFF_OLD))
		return -ENOMEM;
	drop_unchanged(diff);
	return 0;
}

uint64_t diff_distance(const struct totals totals[DIFF_SIDES], enum figure figure)
{
	uint64_t old = totals_figure(&totals[DIFF_OLD], figure);
	uint64_t new = totals_figure(&totals[DIFF_NEW], figure);

	return MAX(old, new) - MIN(old, new);
}

static int compare_entries(const void *left, const void *right, void *context)
{
	const struct diff_entry *a = left, *b = right;
	enum figure by = *(const enum figure *)context;
	int order = COMPARE(diff_distance(b->totals, by), diff_distance(a->totals, by));

	for (enum figure next = 0; !order && next < FIGURE_KINDS; next++)
		order = COMPARE(diff_distance(b->totals, next), diff_distance(a->totals, next));
	return order ?: COMPARE(b->side, a->side) ?: COMPARE(a->stack, b->stack);
}

void diff_sort(struct diff *diff, enum figure by)
{
	if (diff->count)
		qsort_r(diff->items, diff->count, sizeof(*diff->items), compare_entries, &by);
}

int diff_by_function(struct diff *merged, const struct diff *diff, enum figure by)
{
	CLEANUP(interner_fini) struct interner names = { 0 };
	CLEANUP(vector_fini) VECTOR(uint64_t) largest = { 0 };

	memcpy(merged->sides, diff->sides, sizeof(merged->sides));
	for (size_t i = 0; i < diff->count; i++) {
		const struct diff_entry *entry = &diff->items[i];
		const struct naming *naming = diff->sides[entry->side]->naming;
		uint64_t distance = diff_distance(entry->totals, by);
		const char *name =
			naming_label(naming, naming_site(naming, entry->stack).label)->name;
		uint32_t number;

		if (interner_add(&names, name, strlen(name), &number) ||
		    vector_resize(merged, interner_count(&names)) ||
		    vector_resize(&largest, merged->count))
			return -ENOMEM;

		struct diff_entry *sum = &merged->items[number];

		if (distance >= largest.items[number]) {
			largest.items[number] = distance;
			sum->side = entry->side;
			sum->stack = entry->stack;
		}
		totals_add(&sum->totals[DIFF_OLD], &entry->totals[DIFF_OLD]);
		totals_add(&sum->totals[DIFF_NEW], &entry->totals[DIFF_NEW]);
	}
	drop_unchanged(merged);
	diff_sort(merged, by);
	return 0;
}
