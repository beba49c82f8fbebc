// SPDX-License-Identifier: GPL-2.0-only
/*
 * A trend is judged on its floor: at each sample, the bytes below which the site never falls
 * again. Churn leaves the floor flat, a cache raises it early, and a leak keeps raising it.
 */
#include "analysis/trends.h"

#include <string.h>

#include "util/clock.h"
#include "util/macros.h"

enum {
	FIRST_INTERVAL_NS = 10000,
	FEWEST_RISES = 4,
	/* Steady growth gains a third of its bytes in each third of its time. */
	NOTABLE_GAIN_DIVISOR = 10,
	LEVEL_PERCENT = 95,
};

struct series {
	uint64_t live_bytes;
	uint64_t samples[TREND_MAX_SAMPLES];
};

struct trends {
	struct observer observer;
	const struct replay *replay;
	VECTOR(struct series) sites; /* by stack */
	struct series whole;
	size_t sample_count;
	uint64_t interval_ns;
};

static void sample(struct series *series, size_t count)
{
	series->samples[count] = series->live_bytes;
	if (count + 1 < TREND_MAX_SAMPLES)
		return;
	for (size_t i = 1; i < TREND_MAX_SAMPLES / 2; i++)
		series->samples[i] = series->samples[2 * i];
}

/* Takes the samples that are due. When they run out, every other one is dropped. */
static void catch_up(struct trends *trends)
{
	uint64_t from_ns = replay_filter(trends->replay)->from_ns;
	uint64_t elapsed_ns = MAX(replay_elapsed_ns(trends->replay), from_ns) - from_ns;

	while (trends->sample_count <= elapsed_ns / trends->interval_ns) {
		vector_for_each(site, &trends->sites)
			sample(site, trends->sample_count);
		sample(&trends->whole, trends->sample_count);
		if (++trends->sample_count == TREND_MAX_SAMPLES) {
			trends->sample_count /= 2;
			trends->interval_ns *= 2;
		}
	}
}

static int notice(struct observer *observer, const struct change *change, struct error *err)
{
	struct trends *trends = container_of(observer, struct trends, observer);
	bool arrives = change->kind == CHANGE_ALLOCATED || change->kind == CHANGE_CARRIED;
	uint64_t bytes = arrives ? change->size : -change->size;

	if (change->kind != CHANGE_CARRIED)
		catch_up(trends);
	if (change->stack >= trends->sites.count &&
	    vector_resize(&trends->sites, (size_t)change->stack + 1))
		return error_no_memory(err);
	trends->sites.items[change->stack].live_bytes += bytes;
	trends->whole.live_bytes += bytes;
	return 0;
}

struct trends *trends_new(struct replay *replay)
{
	struct trends *trends = calloc(1, sizeof(*trends));

	if (!trends)
		return NULL;
	trends->observer.notice = notice;
	trends->replay = replay;
	trends->interval_ns = FIRST_INTERVAL_NS;
	replay_observe(replay, &trends->observer);
	return trends;
}

void trends_free(struct trends *trends)
{
	if (!trends)
		return;
	vector_fini(&trends->sites);
	free(trends);
}

/* A program that frees everything on its way out was growing all the same. */
static size_t samples_before_shutdown(const struct trends *trends)
{
	const uint64_t *whole = trends->whole.samples;
	size_t count = trends->sample_count, highest = count - count / 4 - 1;

	for (size_t i = highest; i < count; i++)
		if (whole[i] >= whole[highest])
			highest = i;
	while (count > highest + 1 &&
	       (whole[count - 1] < whole[count - 2] || whole[count - 1] < whole[highest] / 2))
		count--;
	return count;
}

/* Returns how many times the floor rises. */
static size_t find_floor(const uint64_t *samples, size_t count, uint64_t *floor)
{
	size_t rises = 0;

	floor[count - 1] = samples[count - 1];
	for (size_t i = count - 1; i > 0; i--) {
		floor[i - 1] = MIN(samples[i - 1], floor[i]);
		rises += floor[i - 1] < floor[i];
	}
	return rises;
}

/*
 * The last tooth of a saw rises too. So the last third must gain, and either the third before it
 * gained as well, or the gain is well beyond anything that the site has given back.
 */
static bool keeps_rising(const uint64_t *samples, const uint64_t *floor, size_t last, size_t third)
{
	uint64_t notable = (floor[last] - floor[0]) / NOTABLE_GAIN_DIVISOR, given_back = 0;
	uint64_t late = floor[last] - floor[last - third];
	uint64_t middle = floor[last - third] - floor[last - 2 * third];

	for (size_t i = last / 3; i < last; i++)
		given_back = MAX(given_back, samples[i] - floor[i]);
	return late > notable &&
	       ((middle > notable && middle > given_back / 8) || late / 2 > given_back);
}

/* Returns whether there is a trend at all: what appears only near the end has none yet. */
static bool judge(const struct trends *trends, struct trend *trend, size_t count)
{
	uint64_t floor[TREND_MAX_SAMPLES];
	size_t rises = find_floor(trend->samples, count, floor), last = count - 1, start = 0,
	       level = 0;

	if (!rises)
		return false;
	while (!trend->samples[start + 1])
		start++;
	while (100.0 * floor[level] < (double)LEVEL_PERCENT * floor[last])
		level++;

	size_t third = (last - start) / 3;

	trend->gained_bytes = floor[last] - floor[0];
	trend->level_since_ns =
		replay_filter(trends->replay)->from_ns + level * trends->interval_ns;
	trend->rising = rises >= FEWEST_RISES && keeps_rising(trend->samples, floor, last, third);
	if (trend->rising)
		trend->bytes_per_second = (double)(floor[last] - floor[last - third]) *
					  NS_PER_SECOND / third / trends->interval_ns;
	return trend->rising || level <= last - last / 8;
}

static int compare_trends(const void *left, const void *right)
{
	const struct trend *a = left, *b = right;

	return COMPARE(b->rising, a->rising) ?: COMPARE(b->gained_bytes, a->gained_bytes)
						      ?: COMPARE(a->stack, b->stack);
}

static int add_up(const struct trends *trends, const struct naming *naming, size_t count,
		  struct hash_table *sums)
{
	for (uint32_t stack = 0; stack < trends->sites.count; stack++) {
		static const struct series nothing;
		const uint64_t *samples = trends->sites.items[stack].samples;
		uint64_t key;
		bool added;

		if (memcmp(samples, nothing.samples, count * sizeof(*samples)) == 0)
			continue;

		struct trend *sum = naming_site_key(naming, stack, true, &key)
					    ? NULL
					    : hash_table_insert(sums, key, &added);

		if (!sum)
			return -ENOMEM;
		if (added ||
		    samples[count - 1] > trends->sites.items[sum->stack].samples[count - 1])
			sum->stack = stack;
		for (size_t i = 0; i < count; i++)
			sum->samples[i] += samples[i];
	}
	return 0;
}

int trends_rank(struct trends *trends, const struct naming *naming, struct trend_list *list)
{
	CLEANUP(hash_table_fini) struct hash_table sums = HASH_TABLE_OF(struct trend);

	catch_up(trends);
	list->sample_count = samples_before_shutdown(trends);
	if (add_up(trends, naming, list->sample_count, &sums))
		return -ENOMEM;
	hash_table_for_each(struct trend, sum, &sums)
		if (judge(trends, sum, list->sample_count) && vector_push(list, *sum))
			return -ENOMEM;
	vector_sort(list, compare_trends);
	return 0;
}
