// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/slices.h"

#include "util/hash.h"
#include "util/macros.h"

enum {
	/* Past so many cohorts beyond two for each site, slices get wider to bound the memory. */
	SPARE_COHORTS = 1 << 20,
	FEWEST_SLICES = 16,
};

static struct cohort *cohort_in(struct hash_table *cohorts, uint32_t subject, uint16_t first,
				uint16_t last)
{
	struct cohort *cohort =
		hash_table_insert(cohorts, hash_pair(subject, first * SLICES_MAX + last), NULL);

	if (cohort) {
		cohort->subject = subject;
		cohort->first = first;
		cohort->last = last;
	}
	return cohort;
}

int cohorts_add(struct hash_table *cohorts, const struct cohort *cohort)
{
	struct cohort *sum = cohort_in(cohorts, cohort->subject, cohort->first, cohort->last);

	if (!sum)
		return -ENOMEM;
	for (size_t i = 0; i < COHORT_SUMS; i++)
		sum->sums[i] += cohort->sums[i];
	return 0;
}

/* If the slice has reached a new height since the cohort last changed, all of it came before. */
static void settle(const struct slices *slices, struct cohort *cohort)
{
	uint64_t peak_number = slices->items[cohort->last].peak_number;

	if (cohort->peak_number != peak_number)
		cohort->sums[SUM_RISE] = cohort->sums[SUM_NET];
	cohort->peak_number = peak_number;
}

/* Of a slice and the one it merges with. */
static size_t higher_of_pair(const struct slices *slices, size_t slice)
{
	size_t earlier = slice - slice % 2, later = MIN(earlier + 1, slices->count - 1);

	return slices->items[later].highest_bytes > slices->items[earlier].highest_bytes ? later
											 : earlier;
}

static int halve_cohorts(const struct slices *slices, struct hash_table *cohorts)
{
	CLEANUP(hash_table_fini) struct hash_table old = *cohorts;

	*cohorts = HASH_TABLE_OF(struct cohort);
	hash_table_for_each(struct cohort, cohort, &old) {
		size_t higher = higher_of_pair(slices, cohort->last);

		settle(slices, cohort);
		if (cohort->last != higher)
			cohort->sums[SUM_RISE] = cohort->last < higher ? cohort->sums[SUM_NET] : 0;
		cohort->first /= 2;
		cohort->last /= 2;
		if (cohorts_add(cohorts, cohort))
			return -ENOMEM;
	}
	return 0;
}

int slices_halve(struct slices *slices)
{
	for (size_t kind = 0; kind < COHORT_KINDS; kind++)
		if (halve_cohorts(slices, &slices->cohorts[kind]))
			return -ENOMEM;
	for (size_t i = 0; i < slices->count; i += 2) {
		slices->items[i / 2] = slices->items[higher_of_pair(slices, i)];
		slices->items[i / 2].peak_number = 0;
	}
	slices->count = (slices->count + 1) / 2;
	slices->width_log2++;
	return 0;
}

static int extend(struct slices *slices, uint64_t elapsed_ns)
{
	while (elapsed_ns >> slices->width_log2 >= slices->capacity)
		if (slices_halve(slices))
			return -ENOMEM;
	for (; slices->count <= elapsed_ns >> slices->width_log2; slices->count++)
		slices->items[slices->count] = (struct slice){
			.highest_bytes = slices->live_bytes,
			.highest_ns = (uint64_t)slices->count << slices->width_log2,
		};
	return 0;
}

static bool adds_bytes(const struct change *change)
{
	return change->kind == CHANGE_ALLOCATED || change->kind == CHANGE_CARRIED;
}

static int post_to_site(struct slices *slices, const struct change *change, uint16_t first)
{
	struct cohort *cohort = cohort_in(&slices->cohorts[COHORTS_BY_STACK], change->stack, first,
					  slices->count - 1);
	uint64_t bytes = adds_bytes(change) ? change->size : -change->size;

	if (!cohort)
		return -ENOMEM;
	settle(slices, cohort);
	if (change->kind == CHANGE_ALLOCATED) {
		cohort->sums[SUM_ALLOCATIONS]++;
		cohort->sums[SUM_BYTES] += bytes;
	}
	if (change->kind != CHANGE_UNFREED) {
		cohort->sums[SUM_KEPT_BYTES] += bytes;
		cohort->sums[SUM_KEPT_BLOCKS] +=
			adds_bytes(change) ? 1 : (uint64_t)change->remnants - 1;
	}
	cohort->sums[SUM_TEMPORARY] += change->temporary;
	cohort->sums[SUM_NET] += bytes;
	slices->live_bytes += bytes;
	return 0;
}

static int post_to_histogram(struct slices *slices, const struct change *change, uint16_t first)
{
	bool freed = change->kind == CHANGE_FREED && !change->remnants;

	if (!freed && change->kind != CHANGE_ALLOCATED)
		return 0;

	struct cohort *cohort = cohort_in(
		&slices->cohorts[freed ? COHORTS_BY_LIFETIME : COHORTS_BY_SIZE],
		histogram_bin_of(freed ? change->age_ns : change->size), first, slices->count - 1);

	if (!cohort)
		return -ENOMEM;
	cohort->sums[SUM_ALLOCATIONS]++;
	cohort->sums[SUM_BYTES] += change->size;
	return 0;
}

static int notice(struct observer *observer, const struct change *change, struct error *err)
{
	struct slices *slices = container_of(observer, struct slices, observer);
	uint64_t now_ns = replay_elapsed_ns(slices->replay);

	if (slices->capacity > FEWEST_SLICES &&
	    slices->cohorts[COHORTS_BY_STACK].count >
		    SPARE_COHORTS + 2 * replay_site_count(slices->replay))
		slices->capacity /= 2;
	if (extend(slices, now_ns))
		return error_no_memory(err);

	uint16_t first = (now_ns - MIN(change->age_ns, now_ns)) >> slices->width_log2;
	struct slice *slice = &slices->items[slices->count - 1];

	if (post_to_site(slices, change, first) || post_to_histogram(slices, change, first))
		return error_no_memory(err);
	if (slices->live_bytes > slice->highest_bytes)
		*slice = (struct slice){ slices->live_bytes, now_ns, slice->peak_number + 1 };
	return 0;
}

struct slices *slices_new(struct replay *replay, size_t capacity)
{
	struct slices *slices = calloc(1, sizeof(*slices));

	if (!slices)
		return NULL;
	slices->observer.notice = notice;
	slices->replay = replay;
	slices->capacity = MIN(capacity, SLICES_MAX);
	for (size_t kind = 0; kind < COHORT_KINDS; kind++)
		slices->cohorts[kind] = HASH_TABLE_OF(struct cohort);
	replay_observe(replay, &slices->observer);
	return slices;
}

void slices_free(struct slices *slices)
{
	for (size_t kind = 0; slices && kind < COHORT_KINDS; kind++)
		hash_table_fini(&slices->cohorts[kind]);
	free(slices);
}

int slices_finish(struct slices *slices)
{
	if (extend(slices, replay_elapsed_ns(slices->replay)))
		return -ENOMEM;
	hash_table_for_each(struct cohort, cohort, &slices->cohorts[COHORTS_BY_STACK])
		settle(slices, cohort);
	return 0;
}
