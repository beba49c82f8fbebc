// SPDX-License-Identifier: GPL-2.0-only
#include "scene.h"
#include "unit.h"
#include "util/clock.h"
#include "util/macros.h"

enum {
	TICKS = 1000
};

static const struct trend *trend_of(const struct scene *scene, uint32_t stack)
{
	vector_for_each(trend, &scene->findings.trends)
		if (trend->stack == stack)
			return trend;
	return NULL;
}

/* Keeps the latest `capacity` blocks. */
static void add_to_cache(struct scene *scene, uint32_t stack, uint64_t *cache, size_t capacity,
			 size_t tick)
{
	if (tick >= capacity)
		scene_release(scene, cache[tick % capacity]);
	cache[tick % capacity] = scene_allocate(scene, stack, 10000);
}

static void add_to_batch(struct scene *scene, uint32_t stack, uint64_t *batch, size_t capacity,
			 size_t tick)
{
	for (size_t i = 0; tick && tick % capacity == 0 && i < capacity; i++)
		scene_release(scene, batch[i]);
	batch[tick % capacity] = scene_allocate(scene, stack, 5000);
}

TEST(a_leak_is_told_from_a_cache_and_from_churn)
{
	CLEANUP(scene_fini) struct scene scene;
	uint64_t cached[200], batched[255];

	scene_init(&scene, &(struct findings_options){ .trends = true });

	uint32_t leak = scene_stack(&scene, "malloc|make|leak"),
		 cache = scene_stack(&scene, "malloc|make|cache");
	uint32_t late = scene_stack(&scene, "malloc|late"),
		 batch = scene_stack(&scene, "malloc|batch");
	uint32_t churn = scene_stack(&scene, "malloc|churn");

	for (size_t tick = 0; tick < TICKS; tick++, scene.time_ns += 10 * NS_PER_MS) {
		scene_allocate(&scene, leak, 100);
		if (tick > TICKS * 7 / 10)
			scene_allocate(&scene, late, 10);
		add_to_cache(&scene, cache, cached, ARRAY_SIZE(cached), tick);
		add_to_batch(&scene, batch, batched, ARRAY_SIZE(batched), tick);
		scene_release(&scene, scene_allocate(&scene, churn, 1 << 20));
	}
	scene_finish(&scene);
	ck_assert_uint_eq(scene.findings.trends.items[0].stack, leak);
	ck_assert(trend_of(&scene, leak)->rising);
	ck_assert_double_eq_tol(trend_of(&scene, leak)->bytes_per_second, 10000, 300);
	ck_assert(trend_of(&scene, late)->rising);
	ck_assert(!trend_of(&scene, cache)->rising);
	ck_assert_double_eq_tol(trend_of(&scene, cache)->level_since_ns, 2e9, 3e8);
	ck_assert_ptr_null(trend_of(&scene, batch));
	ck_assert_ptr_null(trend_of(&scene, churn));
}

TEST(growth_shows_though_it_is_freed_on_the_way_out)
{
	CLEANUP(scene_fini) struct scene scene;
	uint64_t blocks[TICKS];

	scene_init(&scene, &(struct findings_options){ .trends = true });

	uint32_t hoard = scene_stack(&scene, "malloc|hoard");

	for (size_t tick = 0; tick < TICKS; tick++, scene.time_ns += 10 * NS_PER_MS)
		blocks[tick] = scene_allocate(&scene, hoard, 100);
	for (size_t tick = 0; tick < TICKS; tick++, scene.time_ns += 3 * NS_PER_MS)
		scene_release(&scene, blocks[tick]);
	scene_finish(&scene);
	ck_assert_uint_eq(scene.findings.trends.count, 1);
	ck_assert(trend_of(&scene, hoard)->rising);
}

TEST(buffers_grown_step_by_step_are_found)
{
	CLEANUP(scene_fini) struct scene scene;

	scene_init(&scene, &(struct findings_options){ .chains = true });

	uint32_t append = scene_stack(&scene, "realloc|append"),
		 push = scene_stack(&scene, "malloc|push");
	uint32_t once = scene_stack(&scene, "realloc|once");

	for (int buffer = 0; buffer < 3; buffer++) {
		uint64_t text = scene_allocate(&scene, append, 10),
			 vector = scene_allocate(&scene, push, 1);

		for (uint64_t size = 20; size <= 100; size += 10)
			text = scene_resize(&scene, text, append, size);
		for (uint64_t size = 2; size <= 16; size *= 2) {
			uint64_t larger = scene_allocate(&scene, push, size);

			scene_release(&scene, vector);
			vector = larger;
		}
		scene_resize(&scene, scene_allocate(&scene, once, 1), once, 2);
	}
	scene_finish(&scene);

	const struct chain *chains = scene.findings.chains.items;

	ck_assert_uint_eq(scene.findings.chains.count, 2);
	ck_assert_uint_eq(chains[0].stack, append);
	ck_assert_uint_eq(chains[0].steps, 27);
	ck_assert_uint_eq(chains[0].buffers, 3);
	ck_assert_uint_eq(chains[0].outgrown_bytes, 3 * 450);
	ck_assert_uint_eq(chains[1].steps, 12);
	ck_assert_uint_eq(chains[1].largest, 16);
}
