// SPDX-License-Identifier: GPL-2.0-only
/* Slices against replays of the same random events that start and end where the slices do. */
#include "analysis/slices.h"

#include "scene.h"
#include "unit.h"
#include "util/macros.h"

enum {
	SITES = 4,
	SLOTS = 12,
	STEPS = 300,
	ROUNDS = 40,
	CAPACITY = 12,
};

/* Fills the slot if it is vacant, and otherwise empties it. */
struct step {
	uint64_t pause_ns;
	uint64_t size;
	unsigned int slot;
	unsigned int site;
};

struct story {
	struct step steps[STEPS];
	uint32_t stacks[SITES];
};

static void invent(struct story *story)
{
	for (size_t i = 0; i < STEPS; i++)
		story->steps[i] = (struct step){
			.pause_ns = unit_random() % (unit_random() % 50 ? 40 : 4000),
			.size = unit_random() % 5 * 100,
			.slot = unit_random() % SLOTS,
			.site = unit_random() % SITES,
		};
}

static void play(struct scene *scene, struct story *story)
{
	static const char *const frames[SITES] = { "a|main", "b|main", "c|main", "d|main" };
	uint64_t addresses[SLOTS] = { 0 };

	for (size_t i = 0; i < SITES; i++)
		story->stacks[i] = scene_stack(scene, frames[i]);
	for (const struct step *step = story->steps; step < story->steps + STEPS; step++) {
		uint64_t *address = &addresses[step->slot];

		scene->time_ns += step->pause_ns;
		if (*address)
			scene_release(scene, *address);
		*address =
			*address ? 0 : scene_allocate(scene, story->stacks[step->site], step->size);
	}
	scene_finish(scene);
}

static struct slices *play_in_slices(struct scene *scene, struct story *story)
{
	invent(story);
	scene_init(scene, NULL);

	struct slices *slices = slices_new(scene->findings.replay, CAPACITY);

	ck_assert_ptr_nonnull(slices);
	play(scene, story);
	ck_assert_int_eq(slices_finish(slices), 0);
	return slices;
}

static uint64_t sum_within(const struct slices *slices, enum cohort_kind kind, uint32_t subject,
			   size_t first, size_t last, enum cohort_sum which)
{
	uint64_t sum = 0;

	hash_table_for_each(const struct cohort, cohort, &slices->cohorts[kind])
		if (cohort->subject == subject && cohort->first >= first && cohort->last <= last)
			sum += cohort->sums[which];
	return sum;
}

static uint64_t held_at_highest(const struct slices *slices, uint32_t stack, size_t slice)
{
	uint64_t sum = 0;

	hash_table_for_each(const struct cohort, cohort, &slices->cohorts[COHORTS_BY_STACK])
		if (cohort->subject == stack && cohort->last <= slice)
			sum += cohort->sums[cohort->last < slice ? SUM_NET : SUM_RISE];
	return sum;
}

static struct totals totals_of(const struct replay *replay, uint32_t stack)
{
	return stack < replay_site_count(replay) ? replay_site(replay, stack).totals
						 : (struct totals){ 0 };
}

static void check_run(const struct slices *slices, struct story *story, size_t first, size_t last)
{
	const struct findings_options
		options = { .filter = {
				    .from_ns = (uint64_t)first << slices->width_log2,
				    .to_ns = ((uint64_t)(last + 1) << slices->width_log2) - 1,
			    } };
	CLEANUP(scene_fini) struct scene scene;

	scene_init(&scene, &options);
	play(&scene, story);
	for (size_t i = 0; i < SITES; i++) {
		struct totals totals = totals_of(scene.findings.replay, story->stacks[i]);
		const uint64_t expected[] = { [SUM_ALLOCATIONS] = totals.allocations,
					      [SUM_BYTES] = totals.bytes,
					      [SUM_TEMPORARY] = totals.temporary,
					      [SUM_KEPT_BYTES] = totals.unfreed_bytes,
					      [SUM_KEPT_BLOCKS] = totals.unfreed_blocks };

		for (size_t sum = 0; sum < ARRAY_SIZE(expected); sum++)
			ck_assert_uint_eq(sum_within(slices, COHORTS_BY_STACK, story->stacks[i],
						     first, last, sum),
					  expected[sum]);
	}

	const struct overview *overview = replay_overview(scene.findings.replay);

	for (size_t bin = 0; bin < HISTOGRAM_BINS; bin++) {
		ck_assert_uint_eq(sum_within(slices, COHORTS_BY_SIZE, bin, first, last, SUM_BYTES),
				  overview->sizes.bins[bin].bytes);
		ck_assert_uint_eq(
			sum_within(slices, COHORTS_BY_LIFETIME, bin, first, last, SUM_ALLOCATIONS),
			overview->lifetimes.bins[bin].blocks);
	}
}

TEST(any_run_of_slices_counts_as_a_replay_of_that_time)
{
	for (int round = 0; round < ROUNDS; round++) {
		CLEANUP(scene_fini) struct scene scene;
		struct story story;
		struct slices *slices = play_in_slices(&scene, &story);
		size_t first = unit_random() % slices->count;

		check_run(slices, &story, first, first + unit_random() % (slices->count - first));
		slices_free(slices);
	}
}

static void check_highest_points(const struct slices *slices, const struct story *story)
{
	size_t peak_slice = replay_overview(slices->replay)->peak_ns >> slices->width_log2;

	for (size_t slice = 0; slice < slices->count; slice++) {
		uint64_t all = 0;

		for (size_t i = 0; i < SITES; i++)
			all += held_at_highest(slices, story->stacks[i], slice);
		ck_assert_uint_eq(all, slices->items[slice].highest_bytes);
	}
	for (size_t i = 0; i < SITES; i++)
		ck_assert_uint_eq(held_at_highest(slices, story->stacks[i], peak_slice),
				  totals_of(slices->replay, story->stacks[i]).peak_bytes);
}

TEST(each_highest_point_is_shared_out_exactly_however_often_slices_merge)
{
	for (int round = 0; round < ROUNDS; round++) {
		CLEANUP(scene_fini) struct scene scene;
		struct story story;
		struct slices *slices = play_in_slices(&scene, &story);

		while (slices->count > 1) {
			check_highest_points(slices, &story);
			ck_assert_int_eq(slices_halve(slices), 0);
		}
		slices_free(slices);
	}
}
