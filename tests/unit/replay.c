// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "analysis/lookahead.h"
#include "analysis/tally.h"
#include "scene.h"
#include "unit.h"
#include "util/clock.h"
#include "util/macros.h"

#define SCENE(name, ...)                       \
	CLEANUP(scene_fini) struct scene name; \
	scene_init(&(name), &(struct findings_options){ .filter = { __VA_ARGS__ } })

static struct totals totals_of(const struct scene *scene)
{
	return replay_totals(scene->findings.replay);
}

static const struct quality *quality_of(const struct scene *scene)
{
	return &replay_overview(scene->findings.replay)->quality;
}

static void assert_one_warning(const struct scene *scene, const char *words)
{
	ck_assert_uint_eq(scene->findings.warnings.lines.count, 1);
	ck_assert_ptr_nonnull(strstr(scene->findings.warnings.lines.items[0], words));
}

TEST(realloc_makes_the_block_before_it_temporary)
{
	SCENE(scene, 0);
	scene_resize(&scene, scene_allocate(&scene, STACK_NONE, 10), STACK_NONE, 30);
	ck_assert_uint_eq(totals_of(&scene).temporary, 1);
	ck_assert_uint_eq(totals_of(&scene).peak_bytes, 30);
	ck_assert_uint_eq(quality_of(&scene)->truncated_stacks, 2);
}

TEST(a_call_in_another_heap_does_not_break_a_temporary)
{
	SCENE(scene, 0);
	uint64_t block = scene_allocate(&scene, STACK_NONE, 10);

	ck_assert_int_eq(catalog_add_heap(scene.findings.catalog, "pool", false, &scene.heap), 0);
	scene_allocate(&scene, STACK_NONE, 500);
	scene.heap = HEAP_MALLOC;
	scene_release(&scene, block);
	scene_finish(&scene);
	ck_assert_uint_eq(totals_of(&scene).temporary, 1);
	ck_assert_uint_eq(totals_of(&scene).bytes, 10);
	ck_assert_ptr_nonnull(strstr(scene.findings.hints.lines.items[0], "--heap pool"));
}

TEST(a_child_cannot_release_more_than_it_inherited)
{
	SCENE(scene, 0);
	uint64_t block = scene_allocate(&scene, STACK_NONE, 10);

	scene_start(&scene, SCENE_PID + 1, PROCESS_FORKED);
	scene_release(&scene, block);
	scene_release(&scene, block);
	scene_finish(&scene);
	ck_assert_uint_eq(totals_of(&scene).unfreed_bytes, 10);
	ck_assert_uint_eq(quality_of(&scene)->unmatched_frees, 1);
	assert_one_warning(&scene, "never seen allocated");
}

TEST(blocks_from_before_an_attach_are_counted_apart_until_exec)
{
	SCENE(scene, 0);
	scene_start(&scene, SCENE_PID + 1, PROCESS_ATTACHED);
	scene_release(&scene, 1);

	uint64_t block = scene_allocate(&scene, STACK_NONE, 10);

	scene_start(&scene, SCENE_PID + 2, PROCESS_FORKED);
	scene_release(&scene, 2);
	scene_release(&scene, block);
	ck_assert_uint_eq(quality_of(&scene)->pre_attach_frees, 2);
	ck_assert_uint_eq(quality_of(&scene)->inherited_frees, 1);
	ck_assert_uint_eq(quality_of(&scene)->unmatched_frees, 0);
	scene_send(&scene, (struct event){ .kind = EVENT_PROCESS_EXEC });
	scene_release(&scene, 3);
	ck_assert_uint_eq(quality_of(&scene)->unmatched_frees, 1);
}

TEST(a_carried_block_is_live_and_old_but_no_allocation)
{
	SCENE(scene, .older_than_ns = 500);
	for (uint64_t age_ns = 0; age_ns <= 1000; age_ns += 1000)
		scene_send(&scene,
			   (struct event){ EVENT_ALLOCATION, .block = { .address = age_ns,
									.size = 64,
									.flags = BLOCK_CARRIED,
									.age_ns = age_ns } });
	scene_finish(&scene);
	ck_assert_uint_eq(totals_of(&scene).allocations + totals_of(&scene).bytes, 0);
	ck_assert_uint_eq(totals_of(&scene).peak_bytes, 128);
	ck_assert_uint_eq(totals_of(&scene).unfreed_bytes, 64);
	ck_assert_uint_eq(scene.findings.warnings.lines.count, 0);
}

TEST(a_window_counts_its_own_blocks_up_to_its_end)
{
	SCENE(scene, .from_ns = NS_PER_SECOND, .to_ns = 2 * NS_PER_SECOND);
	uint64_t early = scene_allocate(&scene, STACK_NONE, 1);

	scene.time_ns += NS_PER_SECOND;
	uint64_t within = scene_allocate(&scene, STACK_NONE, 20);

	scene_release(&scene, early);
	scene.time_ns += 2 * NS_PER_SECOND;
	scene_release(&scene, within);
	scene_allocate(&scene, STACK_NONE, 300);
	scene_finish(&scene);

	struct totals totals = totals_of(&scene);
	const struct totals expected = { .allocations = 1,
					 .bytes = 20,
					 .peak_bytes = 20,
					 .unfreed_bytes = 20,
					 .unfreed_blocks = 1 };

	ck_assert_mem_eq(&totals, &expected, sizeof(totals));
	ck_assert_uint_eq(quality_of(&scene)->unmatched_frees, 0);
	ck_assert_uint_eq(replay_elapsed_ns(scene.findings.replay), 2 * NS_PER_SECOND);
}

TEST(an_incomplete_warning_spoils_the_result_and_is_told_once)
{
	SCENE(scene, 0);
	struct event event = { EVENT_WARNING, .warning.incomplete = false };

	ck_assert_int_eq(catalog_add_string(scene.findings.catalog, "a gap", &event.warning.text),
			 0);
	scene_allocate(&scene, STACK_NONE, 1);
	scene_send(&scene, event);
	ck_assert(replay_is_complete(scene.findings.replay));
	event.warning.incomplete = true;
	scene_send(&scene, event);
	scene_finish(&scene);
	ck_assert(!replay_is_complete(scene.findings.replay));
	assert_one_warning(&scene, "a gap");
}

TEST(an_empty_recording_says_why_it_may_be)
{
	SCENE(scene, 0);
	scene_finish(&scene);
	assert_one_warning(&scene, "allocator that was not probed");
}

TEST(growth_mode_takes_the_heap_in_use_and_ranks_by_unfreed)
{
	SCENE(scene, 0);
	scene.findings.catalog->run.mode = MODE_GROWTH;
	ck_assert_int_eq(catalog_add_heap(scene.findings.catalog, "resident", true, &scene.heap),
			 0);

	uint32_t stack = scene_stack(&scene, "fill|main");
	uint32_t in_libc = scene_stack(&scene, "memset;;/lib/libc.so.6|fill|main");

	scene_allocate(&scene, stack, 4096);
	scene_finish(&scene);
	ck_assert_str_eq(replay_heap_name(scene.findings.replay), "resident");
	ck_assert_int_eq(sites_default_figure(scene.findings.replay), FIGURE_UNFREED);
	ck_assert_str_eq(scene_path(&scene, stack), "fill|main");
	ck_assert_str_eq(scene_path(&scene, in_libc), "fill|main");
}

TEST(resident_memory_adds_up_over_running_processes)
{
	SCENE(scene, 0);
	scene_send(&scene, (struct event){ EVENT_RESIDENT, .amount = 100 });
	scene_start(&scene, SCENE_PID + 1, PROCESS_FORKED);
	scene_send(&scene, (struct event){ EVENT_RESIDENT, .amount = 50 });
	scene_send(&scene, (struct event){ .kind = EVENT_PROCESS_EXIT });
	scene_send(&scene, (struct event){ EVENT_RESIDENT, .amount = 999 });
	ck_assert_uint_eq(replay_overview(scene.findings.replay)->resident_bytes, 100);
	ck_assert_uint_eq(replay_overview(scene.findings.replay)->peak_resident_bytes, 150);
}

TEST(looking_ahead_loses_and_reorders_nothing)
{
	SCENE(scene, 0);
	struct replay *replay = scene.findings.replay;
	struct lookahead lookahead;
	struct sink *sink = lookahead_init(&lookahead, replay, replay_sink(replay));
	const uint64_t blocks = 20000;
	struct error err;
	int failed = 0;

	for (uint64_t i = 0; i < 2 * blocks; i++) {
		struct event event = {
			i < blocks ? EVENT_ALLOCATION : EVENT_RELEASE, SCENE_PID, SCENE_PID,
			.block = { .address = MIN(i, 2 * blocks - 1 - i), .size = 1 }
		};

		failed |= sink->take(sink, &event, &err);
	}
	ck_assert_uint_lt(totals_of(&scene).frees, blocks);
	ck_assert_int_eq(failed | lookahead_flush(&lookahead, &err), 0);
	ck_assert_uint_eq(totals_of(&scene).frees, blocks);
	ck_assert_uint_eq(totals_of(&scene).peak_bytes, blocks);
	ck_assert_uint_eq(totals_of(&scene).temporary, 1);
}

TEST(the_tally_counts_other_heaps_and_losses)
{
	CLEANUP(catalog_free) struct catalog *catalog = catalog_new();
	CLEANUP(tally_free) struct tally *tally = tally_new(catalog);
	struct event block = { EVENT_ALLOCATION, .block.size = 8 };
	struct sink *sink = tally_sink(tally);
	struct error err;

	ck_assert_int_eq(sink->take(sink, &block, &err), 0);
	ck_assert_int_eq(catalog_add_heap(catalog, "pool", false, &block.block.heap), 0);
	ck_assert_int_eq(sink->take(sink, &block, &err), 0);
	ck_assert_int_eq(sink->take(sink, &(struct event){ EVENT_LOSS, .amount = 3 }, &err), 0);

	struct tally_figures figures = tally_figures(tally);

	ck_assert_uint_eq(figures.totals.unfreed_bytes, 8);
	ck_assert_uint_eq(figures.other_allocations, 1);
	ck_assert_uint_eq(figures.lost_events, 3);
	ck_assert(!figures.complete);
}
