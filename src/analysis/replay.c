// SPDX-License-Identifier: GPL-2.0-only
/* The replay's sink: follows time, processes and threads, and hands blocks to replay_blocks.c. */
#include "analysis/replay_state.h"

#include <string.h>

#include "util/hash.h"
#include "util/macros.h"

enum {
	MAX_WARNINGS = 100
};

static struct replayed_process *find_process(const struct replay *replay, uint32_t pid)
{
	const uint32_t *index = hash_table_find(&replay->process_by_pid, pid);

	return index ? &replay->processes.items[*index] : NULL;
}

static struct replayed_process *add_process(struct replay *replay, uint32_t pid)
{
	const struct replayed_process process = {
		.pid = pid,
		.counted = !replay->filter.pid || replay->filter.pid == pid,
		.start_ns = replay->now_ns,
		.newest_thread = NO_THREAD,
		.blocks = BLOCKS_EMPTY,
	};

	if (vector_push(&replay->processes, process))
		return NULL;

	uint32_t *index = hash_table_insert(&replay->process_by_pid, pid, NULL);

	if (!index)
		return NULL;
	*index = replay->processes.count - 1;
	return &replay->processes.items[*index];
}

/* Finds or adds the event's thread, and its process too if the start of that was lost. */
static struct replayed_thread *look_up_thread(struct replay *replay, const struct event *event)
{
	struct replayed_process *process =
		find_process(replay, event->pid) ?: add_process(replay, event->pid);

	if (!process || vector_reserve(&replay->threads, replay->threads.count + 1))
		return NULL;

	uint32_t process_index = process - replay->processes.items;
	bool added;
	uint32_t *index = hash_table_insert(&replay->thread_by_ids,
					    hash_pair(event->pid, event->tid), &added);

	if (!index)
		return NULL;
	if (added || replay->threads.items[*index].process != process_index) {
		*index = replay->threads.count++;
		replay->threads.items[*index] =
			(struct replayed_thread){ .tid = event->tid,
						  .process = process_index,
						  .older_sibling = process->newest_thread };
		process->newest_thread = *index;
	}
	return &replay->threads.items[*index];
}

static struct replayed_thread *thread_of(struct replay *replay, const struct event *event)
{
	uint64_t ids = hash_pair(event->pid, event->tid);

	if (!replay->latest_thread || replay->latest_ids != ids) {
		replay->latest_thread = look_up_thread(replay, event);
		replay->latest_ids = ids;
	}
	return replay->latest_thread;
}

static void set_resident(struct replay *replay, struct replayed_process *process, uint64_t bytes)
{
	struct overview *overview = &replay->overview;

	if (!process->counted)
		return;
	overview->resident_bytes += bytes - process->resident_bytes;
	overview->peak_resident_bytes =
		MAX(overview->peak_resident_bytes, overview->resident_bytes);
	process->resident_bytes = bytes;

	struct interval *interval = timeline_at(&overview->timeline, replay->elapsed_ns);

	interval->resident_bytes = overview->resident_bytes;
	interval->highest_resident_bytes =
		MAX(interval->highest_resident_bytes, overview->resident_bytes);
}

static int end_process(struct replay *replay, struct replayed_process *process, struct error *err)
{
	hash_table_remove(&replay->process_by_pid, process->pid);
	replay->latest_thread = NULL;
	set_resident(replay, process, 0);
	return replay_drop_blocks(replay, process, CHANGE_UNFREED, err);
}

static int start_process(struct replay *replay, const struct event *event, struct error *err)
{
	struct replayed_process *namesake = find_process(replay, event->pid);
	int result = namesake ? end_process(replay, namesake, err) : 0;

	if (result)
		return result;

	struct replayed_process *process = add_process(replay, event->pid);

	if (!process)
		return error_no_memory(err);
	process->name = event->task.name;
	process->attached = event->task.origin == PROCESS_ATTACHED;
	if (event->task.origin != PROCESS_FORKED)
		return 0;

	const struct replayed_process *parent = find_process(replay, event->task.parent_pid);

	process->attached = !parent || parent->attached;
	if (parent) {
		process->name = process->name ?: parent->name;
		process->parent = parent - replay->processes.items;
		process->inherited_blocks =
			parent->inherited_blocks + parent->blocks.by_address.count;
	}
	return 0;
}

static int exec_process(struct replay *replay, struct replayed_process *process,
			const struct event *event, struct error *err)
{
	const uint32_t *leader =
		hash_table_find(&replay->thread_by_ids, hash_pair(event->pid, event->pid));

	if (leader && &replay->processes.items[replay->threads.items[*leader].process] == process)
		replay->threads.items[*leader].name = STRING_NONE;
	process->name = event->task.name;
	process->attached = false;
	process->inherited_blocks = 0;
	return replay_drop_blocks(replay, process, CHANGE_DISCARDED, err);
}

static int name_thread(struct replay *replay, const struct event *event, struct error *err)
{
	struct replayed_thread *thread = thread_of(replay, event);

	if (!thread)
		return error_no_memory(err);
	thread->name = event->task.name;
	return 0;
}

static int take_process_event(struct replay *replay, const struct event *event, struct error *err)
{
	struct replayed_process *process = find_process(replay, event->pid);

	if (!process)
		return 0;
	switch (event->kind) {
	case EVENT_PROCESS_EXEC:
		return exec_process(replay, process, event, err);
	case EVENT_PROCESS_EXIT:
		return end_process(replay, process, err);
	case EVENT_THREAD_NAME:
		return name_thread(replay, event, err);
	case EVENT_THREAD_EXIT:
		hash_table_remove(&replay->thread_by_ids, hash_pair(event->pid, event->tid));
		replay->latest_thread = NULL;
		return 0;
	case EVENT_RESIDENT:
		set_resident(replay, process, event->amount);
		return 0;
	default:
		return 0;
	}
}

static int take_warning(struct quality *quality, const struct event *event, struct error *err)
{
	quality->calls_missing |= event->warning.incomplete;
	vector_for_each(text, &quality->warnings)
		if (*text == event->warning.text)
			return 0;
	if (quality->warnings.count < MAX_WARNINGS &&
	    vector_push(&quality->warnings, event->warning.text))
		return error_no_memory(err);
	return 0;
}

static void choose_heap(struct replay *replay, uint16_t heap_in_use)
{
	const struct catalog *catalog = replay->catalog;

	if (!replay->filter.heap) {
		replay->heap = catalog->run.mode == MODE_GROWTH ? heap_in_use : HEAP_MALLOC;
		return;
	}
	for (; replay->heaps_searched < catalog->heaps.count; replay->heaps_searched++) {
		uint32_t name = catalog->heaps.items[replay->heaps_searched].name;

		if (strcmp(catalog_string(catalog, name), replay->filter.heap) == 0)
			replay->heap = replay->heaps_searched;
	}
}

static int take_call(struct replay *replay, const struct event *event, struct error *err)
{
	if (event->kind == EVENT_ALLOCATION)
		replay->overview.heap_allocations[event->block.heap] +=
			!(event->block.flags & BLOCK_CARRIED);
	if (replay->heap < 0)
		choose_heap(replay, event->block.heap);
	if (event->block.heap != replay->heap)
		return 0;

	struct replayed_thread *thread = thread_of(replay, event);

	if (!thread)
		return error_no_memory(err);
	if (event->kind == EVENT_ALLOCATION)
		return replay_allocate(replay, thread, event, err);
	if (event->kind == EVENT_RELEASE)
		return replay_release(replay, thread, event, err);
	replay_fail(replay, thread);
	return 0;
}

/* Moves the clock on, no further than the filter allows. Returns whether it got there. */
static bool advance(struct replay *replay, uint64_t time_ns)
{
	uint64_t start_ns = replay->catalog->run.start_ns, limit_ns = replay->filter.to_ns;
	uint64_t elapsed_ns = MAX(time_ns, start_ns) - start_ns;
	bool within = !limit_ns || elapsed_ns <= limit_ns;

	replay->elapsed_ns = MAX(replay->elapsed_ns, within ? elapsed_ns : limit_ns);
	replay->now_ns = start_ns + replay->elapsed_ns;
	return within;
}

static int take(struct sink *sink, const struct event *event, struct error *err)
{
	struct replay *replay = container_of(sink, struct replay, sink);
	bool within = advance(replay, event->time_ns);

	/* Losses and warnings are noticed after the fact, so later ones may concern the window. */
	switch (event->kind) {
	case EVENT_LOSS:
		replay->overview.quality.lost_events += event->amount;
		return 0;
	case EVENT_WARNING:
		return take_warning(&replay->overview.quality, event, err);
	case EVENT_ALLOCATION:
	case EVENT_RELEASE:
	case EVENT_FAILURE:
		return within ? take_call(replay, event, err) : 0;
	case EVENT_PROCESS_START:
		return within ? start_process(replay, event, err) : 0;
	default:
		return within ? take_process_event(replay, event, err) : 0;
	}
}

static int tick(struct sink *sink, uint64_t time_ns, struct error *err)
{
	struct replay *replay = container_of(sink, struct replay, sink);

	(void)err;
	advance(replay, time_ns);
	timeline_at(&replay->overview.timeline, replay->elapsed_ns);
	return 0;
}

struct replay *replay_new(const struct catalog *catalog, const struct replay_filter *filter)
{
	struct replay *replay = calloc(1, sizeof(*replay));

	if (!replay)
		return NULL;
	replay->sink = (struct sink){ take, tick };
	replay->catalog = catalog;
	if (filter)
		replay->filter = *filter;
	replay->heap = -1;
	replay->process_by_pid = HASH_TABLE_OF(uint32_t);
	replay->thread_by_ids = HASH_TABLE_OF(uint32_t);
	return replay;
}

void replay_free(struct replay *replay)
{
	if (!replay)
		return;
	vector_for_each(process, &replay->processes)
		blocks_fini(&process->blocks);
	vector_fini(&replay->processes);
	vector_fini(&replay->threads);
	vector_fini(&replay->sites);
	vector_fini(&replay->overview.quality.warnings);
	hash_table_fini(&replay->process_by_pid);
	hash_table_fini(&replay->thread_by_ids);
	free(replay);
}

void replay_observe(struct replay *replay, struct observer *observer)
{
	observer->next = replay->observers;
	replay->observers = observer;
}

struct sink *replay_sink(struct replay *replay)
{
	return &replay->sink;
}

/* Guesses that the event is of the same process as the latest one; a wrong guess does no harm. */
void replay_prefetch(const struct replay *replay, const struct event *event)
{
	if (!replay->latest_thread ||
	    (event->kind != EVENT_ALLOCATION && event->kind != EVENT_RELEASE))
		return;

	const struct replayed_process *process =
		&replay->processes.items[replay->latest_thread->process];

	hash_table_prefetch(&process->blocks.by_address, event->block.address);
}

int replay_finish(struct replay *replay, struct error *err)
{
	advance(replay, replay->catalog->run.end_ns);

	struct interval *last = timeline_at(&replay->overview.timeline, replay->elapsed_ns);
	uint64_t live_bytes = last->live_bytes;
	int result = 0;

	vector_for_each(process, &replay->processes)
		if (!result)
			result = replay_drop_blocks(replay, process, CHANGE_UNFREED, err);
	/* The heap did not shrink because the recording ended. */
	last->live_bytes = live_bytes;
	return result;
}
