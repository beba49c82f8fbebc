// SPDX-License-Identifier: GPL-2.0-only
/* The replay against a naive model, which keeps a slot per address and adds everything up anew. */
#include <string.h>

#include "scene.h"
#include "unit.h"
#include "util/macros.h"

enum {
	PIDS = 3,
	THREADS = 2,
	ADDRESSES = 24,
	SITES = 5,
	STEPS = 400,
	ROUNDS = 150,
	MAX_PROCESSES = PIDS + STEPS,
};

struct slot {
	enum {
		VACANT,
		OWN,
		INHERITED,
	} state;
	uint64_t size;
	uint64_t serial; /* of the call that allocated it */
	unsigned int site;
};

struct model_process {
	unsigned int index;
	struct slot slots[ADDRESSES];
	uint64_t latest_call[THREADS];
};

struct model {
	struct scene scene;
	uint32_t stacks[SITES];
	struct model_process running[PIDS];
	unsigned int process_count;
	uint64_t calls;
	struct totals whole, sites[SITES], processes[MAX_PROCESSES];
	uint64_t missed_frees, inherited_frees;
};

#define ADD(model, process, site, member, amount)                                    \
	((model)->whole.member += (amount), (model)->sites[site].member += (amount), \
	 (model)->processes[(process)->index].member += (amount))

static void measure_peaks(struct model *model)
{
	uint64_t by_site[SITES] = { 0 }, all = 0;

	for (const struct model_process *process = model->running; process < model->running + PIDS;
	     process++) {
		uint64_t own = 0, *peak = &model->processes[process->index].peak_bytes;

		for (const struct slot *slot = process->slots; slot < process->slots + ADDRESSES;
		     slot++) {
			by_site[slot->site] += slot->state == OWN ? slot->size : 0;
			own += slot->state == OWN ? slot->size : 0;
		}
		*peak = MAX(*peak, own);
		all += own;
	}
	if (all <= model->whole.peak_bytes)
		return;
	model->whole.peak_bytes = all;
	for (int site = 0; site < SITES; site++)
		model->sites[site].peak_bytes = by_site[site];
}

static void end_process(struct model *model, struct model_process *process)
{
	for (struct slot *slot = process->slots; slot < process->slots + ADDRESSES; slot++) {
		ADD(model, process, slot->site, unfreed_bytes, slot->state == OWN ? slot->size : 0);
		ADD(model, process, slot->site, unfreed_blocks, slot->state == OWN);
		slot->state = VACANT;
	}
}

/* Exits, and has its pid taken by a fork of another. */
static void replace_process(struct model *model, unsigned int pid)
{
	unsigned int parent = (pid + 1) % PIDS;
	struct model_process *process = &model->running[pid];

	end_process(model, process);
	scene_send(&model->scene, (struct event){ .kind = EVENT_PROCESS_EXIT });
	*process = (struct model_process){ .index = model->process_count++ };
	for (int address = 0; address < ADDRESSES; address++)
		process->slots[address].state =
			model->running[parent].slots[address].state ? INHERITED : VACANT;
	model->scene.pid = SCENE_PID + parent;
	scene_start(&model->scene, SCENE_PID + pid, PROCESS_FORKED);
}

static void call_allocator(struct model *model, struct model_process *process, unsigned int thread)
{
	unsigned int address = unit_random() % (unit_random() % 2 ? 3 : ADDRESSES),
		     site = unit_random() % SITES;
	struct slot *slot = &process->slots[address];
	struct event event = { EVENT_RELEASE, .block.address = address };
	uint64_t previous_call = process->latest_call[thread];

	process->latest_call[thread] = ++model->calls;
	if (unit_random() % 20 == 0) {
		event.kind = EVENT_FAILURE;
		model->whole.failed++;
		model->processes[process->index].failed++;
	} else if (slot->state == VACANT || (slot->state == OWN && unit_random() % 20 == 0)) {
		model->missed_frees += slot->state == OWN;
		*slot = (struct slot){ OWN, unit_random() % 50, model->calls, site };
		event.kind = EVENT_ALLOCATION;
		event.block.size = slot->size;
		event.block.stack = model->stacks[site];
		ADD(model, process, site, allocations, 1);
		ADD(model, process, site, bytes, slot->size);
	} else {
		ADD(model, process, slot->site, frees, slot->state == OWN);
		ADD(model, process, slot->site, temporary,
		    slot->state == OWN && slot->serial == previous_call);
		model->inherited_frees += slot->state == INHERITED;
		slot->state = VACANT;
	}
	scene_send(&model->scene, event);
}

static void step(struct model *model)
{
	unsigned int pid = unit_random() % PIDS, thread = unit_random() % THREADS,
		     choice = unit_random() % 100;

	model->scene.pid = SCENE_PID + pid;
	model->scene.tid = model->scene.pid + 1000 * thread;
	model->scene.time_ns += unit_random() % 3;
	if (choice == 0) {
		memset(model->running[pid].slots, 0, sizeof(model->running[pid].slots));
		scene_send(&model->scene, (struct event){ .kind = EVENT_PROCESS_EXEC });
	} else if (choice < 3) {
		replace_process(model, pid);
	} else {
		call_allocator(model, &model->running[pid], thread);
	}
	measure_peaks(model);
}

static void compare(const struct model *model)
{
	const struct replay *replay = model->scene.findings.replay;
	const struct overview *overview = replay_overview(replay);
	struct totals totals = replay_totals(replay), of_threads = { 0 };

	ck_assert_mem_eq(&totals, &model->whole, sizeof(totals));
	for (int site = 0; site < SITES; site++) {
		struct totals of_site = replay_site(replay, model->stacks[site]).totals;

		ck_assert_mem_eq(&of_site, &model->sites[site], sizeof(totals));
	}
	ck_assert_uint_eq(replay_process_count(replay), model->process_count);
	for (unsigned int i = 0; i < model->process_count; i++) {
		struct totals of_process = replay_process_totals(replay, i);

		ck_assert_mem_eq(&of_process, &model->processes[i], sizeof(totals));
	}
	for (size_t i = 0; i < replay_thread_count(replay); i++) {
		struct replay_thread thread = replay_thread(replay, i);

		totals_add(&of_threads, &thread.share.totals);
	}
	ck_assert_mem_eq(&of_threads, &totals, sizeof(totals));
	ck_assert_uint_eq(overview->quality.unmatched_frees, 0);
	ck_assert_uint_eq(overview->quality.missed_frees, model->missed_frees);
	ck_assert_uint_eq(overview->quality.inherited_frees, model->inherited_frees);

	struct interval all_time = timeline_between(&overview->timeline, 0, UINT64_MAX);

	ck_assert_uint_eq(all_time.highest_bytes, totals.peak_bytes);
	ck_assert_uint_eq(all_time.allocated_bytes, totals.bytes);
}

TEST(agrees_with_a_naive_model)
{
	static const char *const stacks[SITES] = { "malloc|a", "malloc|b", "calloc|c", "malloc|a|d",
						   "malloc" };
	static struct model model;

	for (int round = 0; round < ROUNDS; round++) {
		memset(&model, 0, sizeof(model));
		scene_init(&model.scene, NULL);
		for (int site = 0; site < SITES; site++)
			model.stacks[site] = scene_stack(&model.scene, stacks[site]);
		for (model.process_count = 1; model.process_count < PIDS; model.process_count++) {
			scene_start(&model.scene, SCENE_PID + model.process_count,
				    PROCESS_LAUNCHED);
			model.running[model.process_count].index = model.process_count;
		}
		for (int i = 0; i < STEPS; i++) {
			step(&model);
			model.scene.time_ns += (uint64_t)round * round * i;
		}
		for (int pid = 0; pid < PIDS; pid++)
			end_process(&model, &model.running[pid]);
		scene_finish(&model.scene);
		compare(&model);
		scene_fini(&model.scene);
	}
}

TEST(ranges_agree_with_a_map_of_every_byte)
{
	CLEANUP(scene_fini) struct scene scene;
	uint32_t owners[200] = { 0 };

	scene_init(&scene, &(struct findings_options){ .filter.heap = "mmap" });
	ck_assert_int_eq(catalog_add_heap(scene.findings.catalog, "mmap", true, &scene.heap), 0);

	uint32_t stacks[] = { STACK_NONE, scene_stack(&scene, "mmap|a"),
			      scene_stack(&scene, "mmap|b") };

	for (int i = 0; i < 3000; i++) {
		uint64_t start = unit_random() % 170, size = unit_random() % 30, held = 0;
		uint32_t stack = stacks[i ? unit_random() % ARRAY_SIZE(stacks) : 1];

		size += !i;
		scene_send(&scene, (struct event){ stack ? EVENT_ALLOCATION : EVENT_RELEASE,
						   .block = { .address = start,
							      .size = size,
							      .stack = stack,
							      .heap = scene.heap } });
		for (uint64_t at = start; at < start + size; at++)
			owners[at] = stack;
		for (size_t at = 0; at < ARRAY_SIZE(owners); at++)
			held += owners[at] == stacks[1];
		ck_assert_uint_eq(replay_site(scene.findings.replay, stacks[1]).live_bytes, held);
	}
	scene_finish(&scene);
	ck_assert_uint_eq(replay_overview(scene.findings.replay)->live_blocks, 0);
	ck_assert_uint_eq(scene.findings.warnings.lines.count, 0);
}
