// SPDX-License-Identifier: GPL-2.0-only
#include "store/event_codec.h"
#include "store/event_details.h"

static void get_thread(struct event_model *model, struct chunk *chunk)
{
	unsigned int value = chunk_get_below(chunk, SECTION_THREADS, 2 * THREAD_SLOTS);

	model->thread_slot = value % THREAD_SLOTS;
	if (value < THREAD_SLOTS)
		return;
	model_thread(model)->pid = chunk_get_below(chunk, SECTION_DETAILS, UINT64_C(1) << 32);
	model_thread(model)->tid = chunk_get_below(chunk, SECTION_DETAILS, UINT64_C(1) << 32);
}

static uint64_t get_duration(struct chunk *chunk, enum section section)
{
	return chunk_get_below(chunk, section, UINT64_MAX / TIME_UNIT_NS + 1) * TIME_UNIT_NS;
}

static void get_attributes(struct event_model *model, const struct catalog *catalog,
			   unsigned int op, struct chunk *chunk, struct event *event)
{
	struct thread_model *thread = model_thread(model);

	if (op & OP_ATTRIBUTES) {
		thread->heap = chunk_get_below(chunk, SECTION_DETAILS, catalog->heaps.count);
		event->block.flags = chunk_get(chunk, SECTION_DETAILS) & BLOCK_CARRIED;
		if (event->block.flags & BLOCK_CARRIED)
			event->block.age_ns = get_duration(chunk, SECTION_AGES);
	}
	if (op & OP_RESIZED)
		event->block.flags |= BLOCK_RESIZED;
	event->block.heap = thread->heap;
}

static uint32_t get_stack(struct event_model *model, const struct catalog *catalog,
			  struct chunk *chunk)
{
	unsigned int rank = chunk_get_below(chunk, SECTION_STACK_RANKS, RANK_OTHER_STACK + 1);
	uint64_t stack;

	if (rank < RECENT_COUNT)
		stack = model_next_stacks(model)->values[rank];
	else if (rank == RANK_NEW_STACK)
		stack = model->highest_stack + 1;
	else
		stack = model_thread(model)->stack + chunk_get_signed(chunk, SECTION_STACK_INDEXES);
	stack = chunk_check(chunk, stack, interner_count(&catalog->stacks));
	model_note_stack(model, rank, stack);
	return stack;
}

static uint64_t get_fresh_address(const struct thread_model *thread, const struct bin *bin,
				  enum form form, struct chunk *chunk)
{
	if (form == FORM_ALLOCATE_LAST_RELEASED)
		return thread->released;

	uint64_t base = form == FORM_ALLOCATE_NEAR_BIN ? bin->fresh : thread->frontier;
	uint64_t unit = form == FORM_ALLOCATE_UNALIGNED ? 1 : GRANULE;

	return base + chunk_get_signed(chunk, SECTION_ALLOCATED) * unit;
}

static void get_allocation(struct event_model *model, const struct catalog *catalog,
			   unsigned int op, struct chunk *chunk, struct event *event)
{
	enum form form = op & OP_FORM_MASK;
	unsigned int rank = BIN_DEPTH;

	event->kind = EVENT_ALLOCATION;
	event->block.stack = get_stack(model, catalog, chunk);
	event->block.size = op & OP_SIZE ? chunk_get(chunk, SECTION_SIZES)
					 : *model_size(model, event->block.stack);

	const struct bin *bin = model_bin(model, granules_of(event->block.size));

	if (form == FORM_ALLOCATE_FROM_BIN) {
		rank = chunk_get_below(chunk, SECTION_REUSES, BIN_DEPTH);
		event->block.address = bin->released[rank];
	} else {
		event->block.address = get_fresh_address(model_thread(model), bin, form, chunk);
	}
	model_note_allocation(model, event, rank);
}

static uint64_t get_released_address(struct event_model *model, enum form form, struct chunk *chunk)
{
	const struct thread_model *thread = model_thread(model);

	if (form == FORM_RELEASE_FROM_NEWEST)
		return model_release_slot(model,
					  model->newest_slot - chunk_get(chunk, SECTION_DISTANCES));
	if (form == FORM_RELEASE_FROM_LAST)
		return model_release_slot(
			model, thread->released_slot + chunk_get_signed(chunk, SECTION_DISTANCES));

	uint64_t unit = form == FORM_RELEASE_UNALIGNED ? 1 : GRANULE;

	return thread->released + chunk_get_signed(chunk, SECTION_RELEASED) * unit;
}

static void get_release(struct event_model *model, unsigned int op, struct chunk *chunk,
			struct event *event)
{
	event->kind = EVENT_RELEASE;
	if (op & OP_SIZE)
		event->block.size = chunk_get(chunk, SECTION_SIZES);
	event->block.address = get_released_address(model, op & OP_FORM_MASK, chunk);
	model_thread(model)->released = event->block.address;
}

/* Returns false for an event to be skipped. */
static bool get_event(struct event_model *model, const struct catalog *catalog, unsigned int op,
		      struct chunk *chunk, struct event *event)
{
	enum form form = chunk_check(chunk, op & OP_FORM_MASK, FORM_COUNT);

	if (op & OP_THREAD)
		get_thread(model, chunk);
	if (__builtin_add_overflow(model->time_ns, get_duration(chunk, SECTION_TIMES),
				   &model->time_ns))
		chunk->malformed = true;
	event->time_ns = model->time_ns;
	event->pid = model_thread(model)->pid;
	event->tid = model_thread(model)->tid;
	if (form == FORM_DETAILED)
		return event_details_get(event, catalog, chunk);
	get_attributes(model, catalog, op, chunk, event);
	if (form < FORM_RELEASE_FROM_NEWEST)
		get_allocation(model, catalog, op, chunk, event);
	else
		get_release(model, op, chunk, event);
	return true;
}

int events_decode(struct event_model *model, const struct catalog *catalog, struct chunk *chunk,
		  struct sink *sink, struct error *err)
{
	uint8_t op;

	while (!chunk->malformed && cursor_u8(&chunk->sections[SECTION_EVENTS], &op)) {
		struct event event = { 0 };

		if (!get_event(model, catalog, op, chunk, &event) || chunk->malformed)
			continue;

		int result = sink->take(sink, &event, err);

		if (result < 0)
			return result;
	}
	return 0;
}
