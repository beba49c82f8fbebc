// SPDX-License-Identifier: GPL-2.0-only
#include "store/checkpoint.h"

#include "util/blocks.h"
#include "util/macros.h"

struct process {
	struct event start; /* as it is to be yielded */
	uint64_t resident_bytes;
	struct hash_table thread_names; /* by tid */
	VECTOR(struct event) mappings; /* oldest first, as later ones replace what they overlap */
	VECTOR(struct blocks) heaps; /* a block's `thread` is its tid */
};

struct checkpoint {
	struct sink sink;
	const struct catalog *catalog;
	struct hash_table processes; /* by pid */
	struct hash_table warnings; /* by text, whether it means that calls are missing */
	uint64_t lost_events;
};

static void process_clear(struct process *process)
{
	vector_for_each(heap, &process->heaps)
		blocks_fini(heap);
	vector_fini(&process->heaps);
	vector_fini(&process->mappings);
	hash_table_fini(&process->thread_names);
}

/* Adds the process if its start was lost. */
static struct process *process_of(struct checkpoint *checkpoint, uint32_t pid)
{
	struct process *process = hash_table_find(&checkpoint->processes, pid);

	if (process)
		return process;
	process = hash_table_insert(&checkpoint->processes, pid, NULL);
	if (process) {
		process->start =
			(struct event){ .kind = EVENT_PROCESS_START, .pid = pid, .tid = pid };
		process->thread_names = HASH_TABLE_OF(uint32_t);
	}
	return process;
}

static void end_process(struct checkpoint *checkpoint, uint32_t pid)
{
	struct process *process = hash_table_find(&checkpoint->processes, pid);

	if (!process)
		return;
	process_clear(process);
	hash_table_remove_found(&checkpoint->processes, process);
}

/*
 * Inherited blocks are not the child's, so none is carried. The child is yielded with no parent,
 * since the parent's blocks at the checkpoint say nothing of those that the child may release.
 */
static int start_process(struct checkpoint *checkpoint, const struct event *event)
{
	end_process(checkpoint, event->pid);

	struct process *process = process_of(checkpoint, event->pid);
	const struct process *parent =
		hash_table_find(&checkpoint->processes, event->task.parent_pid);

	if (!process)
		return -ENOMEM;
	process->start = *event;
	if (event->task.origin != PROCESS_FORKED)
		return 0;
	process->start.task.parent_pid = 0;
	if (!parent)
		return 0;
	process->start.task.name = event->task.name ?: parent->start.task.name;
	for (size_t i = 0; i < parent->mappings.count; i++)
		if (vector_push(&process->mappings, parent->mappings.items[i]))
			return -ENOMEM;
	return 0;
}

static void exec_process(struct process *process, const struct event *event)
{
	process_clear(process);
	process->start.task.name = event->task.name;
	process->start.task.origin = PROCESS_LAUNCHED;
}

static int name_thread(struct process *process, const struct event *event)
{
	uint32_t *name = hash_table_insert(&process->thread_names, event->tid, NULL);

	if (!name)
		return -ENOMEM;
	*name = event->task.name;
	return 0;
}

static bool covers(const struct event *outer, const struct event *inner)
{
	uint64_t offset = inner->mapping.address - outer->mapping.address;

	return offset <= outer->mapping.size && inner->mapping.size <= outer->mapping.size - offset;
}

static int add_mapping(struct process *process, const struct event *event)
{
	size_t kept = 0;

	vector_for_each(mapping, &process->mappings)
		if (!covers(event, mapping))
			process->mappings.items[kept++] = *mapping;
	process->mappings.count = kept;
	return vector_push(&process->mappings, *event);
}

static int forget_piece(void *context, const struct piece *piece)
{
	(void)context;
	(void)piece;
	return 0;
}

static int change_range(struct blocks *heap, const struct event *event, struct block *block)
{
	uint64_t address = event->block.address;

	block->size = MIN(block->size, UINT64_MAX - address);
	if (!block->size)
		return 0;

	int result = blocks_cut_range(heap, address, block->size, forget_piece, NULL);

	return result || event->kind == EVENT_RELEASE ? result
						      : blocks_add_range(heap, address, block);
}

static int change_heap(const struct catalog *catalog, struct process *process,
		       const struct event *event)
{
	struct block block = {
		.size = event->block.size,
		.time_ns = event->time_ns,
		.stack = event->block.stack,
		.thread = event->tid,
	};

	if (event->block.flags & BLOCK_CARRIED)
		block.time_ns -= MIN(event->block.age_ns, event->time_ns);
	while (process->heaps.count <= event->block.heap)
		if (vector_push(&process->heaps, BLOCKS_EMPTY))
			return -ENOMEM;

	struct blocks *heap = &process->heaps.items[event->block.heap];

	if (catalog->heaps.items[event->block.heap].ranges)
		return change_range(heap, event, &block);
	if (event->kind == EVENT_RELEASE) {
		hash_table_remove(&heap->by_address, event->block.address);
		return 0;
	}

	struct block *slot = hash_table_insert(&heap->by_address, event->block.address, NULL);

	if (!slot)
		return -ENOMEM;
	*slot = block;
	return 0;
}

static int change_process(struct checkpoint *checkpoint, const struct event *event)
{
	struct process *process = hash_table_find(&checkpoint->processes, event->pid);

	if (!process)
		return 0;
	switch (event->kind) {
	case EVENT_PROCESS_EXEC:
		exec_process(process, event);
		return 0;
	case EVENT_THREAD_NAME:
		return name_thread(process, event);
	case EVENT_THREAD_EXIT:
		hash_table_remove(&process->thread_names, event->tid);
		return 0;
	case EVENT_MAPPING:
		return add_mapping(process, event);
	case EVENT_RESIDENT:
		process->resident_bytes = event->amount;
		return 0;
	default:
		return 0;
	}
}

static int add_warning(struct checkpoint *checkpoint, const struct event *event)
{
	bool *incomplete = hash_table_insert(&checkpoint->warnings, event->warning.text, NULL);

	if (!incomplete)
		return -ENOMEM;
	*incomplete |= event->warning.incomplete;
	return 0;
}

static int advance(struct checkpoint *checkpoint, const struct event *event)
{
	struct process *process;

	switch (event->kind) {
	case EVENT_ALLOCATION:
	case EVENT_RELEASE:
		process = process_of(checkpoint, event->pid);
		return process ? change_heap(checkpoint->catalog, process, event) : -ENOMEM;
	case EVENT_PROCESS_START:
		return start_process(checkpoint, event);
	case EVENT_PROCESS_EXIT:
		end_process(checkpoint, event->pid);
		return 0;
	case EVENT_LOSS:
		checkpoint->lost_events += event->amount;
		return 0;
	case EVENT_WARNING:
		return add_warning(checkpoint, event);
	default:
		return change_process(checkpoint, event);
	}
}

static int take(struct sink *sink, const struct event *event, struct error *err)
{
	return advance(container_of(sink, struct checkpoint, sink), event) ? error_no_memory(err)
									   : 0;
}

struct checkpoint *checkpoint_new(const struct catalog *catalog)
{
	struct checkpoint *checkpoint = calloc(1, sizeof(*checkpoint));

	if (!checkpoint)
		return NULL;
	checkpoint->sink.take = take;
	checkpoint->catalog = catalog;
	checkpoint->processes = HASH_TABLE_OF(struct process);
	checkpoint->warnings = HASH_TABLE_OF(bool);
	return checkpoint;
}

void checkpoint_free(struct checkpoint *checkpoint)
{
	if (!checkpoint)
		return;
	hash_table_for_each(struct process, process, &checkpoint->processes)
		process_clear(process);
	hash_table_fini(&checkpoint->processes);
	hash_table_fini(&checkpoint->warnings);
	free(checkpoint);
}

struct sink *checkpoint_sink(struct checkpoint *checkpoint)
{
	return &checkpoint->sink;
}

bool checkpoint_has_processes(const struct checkpoint *checkpoint)
{
	return checkpoint->processes.count;
}

/* Where yielded events go. After a failure the rest are dropped. */
struct outlet {
	struct sink *sink;
	uint64_t time_ns;
	struct error *err;
	int result;
};

static void yield(struct outlet *out, uint32_t pid, uint32_t tid, struct event event)
{
	event.pid = pid;
	event.tid = tid;
	event.time_ns = out->time_ns;
	if (out->result >= 0)
		out->result = out->sink->take(out->sink, &event, out->err);
}

struct pieces {
	VECTOR(struct piece) list;
};

static int collect_piece(void *context, const struct piece *piece)
{
	return vector_push(&((struct pieces *)context)->list, *piece);
}

static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	return COMPARE(a->block.time_ns, b->block.time_ns) ?: COMPARE(a->address, b->address);
}

/* Oldest first, which is the order that a recording predicts best. */
static void yield_heap(struct outlet *out, uint32_t pid, uint16_t heap, const struct blocks *blocks)
{
	struct pieces pieces = { 0 };

	if (blocks_visit(blocks, collect_piece, &pieces))
		out->result = error_no_memory(out->err);
	vector_sort(&pieces.list, compare_pieces);
	vector_for_each(piece, &pieces.list) {
		struct event event = { .kind = EVENT_ALLOCATION };

		event.block.address = piece->address;
		event.block.size = piece->block.size;
		event.block.stack = piece->block.stack;
		event.block.heap = heap;
		event.block.flags = BLOCK_CARRIED;
		event.block.age_ns = out->time_ns - piece->block.time_ns;
		yield(out, pid, piece->block.thread, event);
	}
	vector_fini(&pieces.list);
}

static void yield_process(struct outlet *out, const struct process *process)
{
	uint32_t pid = process->start.pid;

	yield(out, pid, pid, process->start);
	hash_table_for_each(uint32_t, name, &process->thread_names)
		yield(out, pid, hash_table_key(name),
		      (struct event){ .kind = EVENT_THREAD_NAME, .task.name = *name });
	for (size_t i = 0; i < process->mappings.count; i++)
		yield(out, pid, pid, process->mappings.items[i]);
	if (process->resident_bytes)
		yield(out, pid, pid,
		      (struct event){ .kind = EVENT_RESIDENT, .amount = process->resident_bytes });
	for (size_t heap = 0; heap < process->heaps.count; heap++)
		yield_heap(out, pid, heap, &process->heaps.items[heap]);
}

static int compare_starts(const void *left, const void *right)
{
	const struct event *a = &(*(const struct process *const *)left)->start;
	const struct event *b = &(*(const struct process *const *)right)->start;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->pid, b->pid);
}

int checkpoint_yield(const struct checkpoint *checkpoint, uint64_t time_ns, struct sink *sink,
		     struct error *err)
{
	CLEANUP(vector_fini) VECTOR(const struct process *) processes = { 0 };
	struct outlet out = { sink, time_ns, err, 0 };

	if (checkpoint->lost_events)
		yield(&out, 0, 0,
		      (struct event){ .kind = EVENT_LOSS, .amount = checkpoint->lost_events });
	hash_table_for_each(bool, incomplete, &checkpoint->warnings)
		yield(&out, 0, 0,
		      (struct event){ .kind = EVENT_WARNING,
				      .warning = { hash_table_key(incomplete), *incomplete } });
	hash_table_for_each(struct process, process, &checkpoint->processes)
		if (vector_push(&processes, process))
			return error_no_memory(err);
	vector_sort(&processes, compare_starts);
	vector_for_each(process, &processes)
		yield_process(&out, *process);
	return out.result;
}
