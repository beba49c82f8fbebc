// SPDX-License-Identifier: GPL-2.0-only
#include "store/event_codec.h"
#include "store/event_details.h"
#include "util/hash.h"

static uint16_t *slot_hint(struct event_encoder *encoder, uint64_t address)
{
	return &encoder->slots[hash_mix(address) >> (64 - ADDRESS_HASH_BITS)];
}

static bool is_aligned(uint64_t difference)
{
	return difference % GRANULE == 0;
}

static void put_granules(struct draft *draft, enum section section, uint64_t difference)
{
	draft_put_signed(draft, section, (int64_t)difference / GRANULE);
}

static void put_time(struct event_model *model, uint64_t time_ns, struct draft *draft)
{
	uint64_t units = time_ns > model->time_ns ? (time_ns - model->time_ns) / TIME_UNIT_NS : 0;

	draft_put(draft, SECTION_TIMES, units);
	model->time_ns += units * TIME_UNIT_NS;
}

static bool is_thread_of(const struct thread_model *thread, const struct event *event)
{
	return thread->tid == event->tid && thread->pid == event->pid;
}

static unsigned int put_thread(struct event_model *model, const struct event *event,
			       struct draft *draft)
{
	if (is_thread_of(model_thread(model), event))
		return 0;
	model->thread_slot = event->tid % THREAD_SLOTS;

	struct thread_model *thread = model_thread(model);
	bool is_new = !is_thread_of(thread, event);

	draft_put(draft, SECTION_THREADS, is_new * THREAD_SLOTS + model->thread_slot);
	if (is_new) {
		draft_put(draft, SECTION_DETAILS, thread->pid = event->pid);
		draft_put(draft, SECTION_DETAILS, thread->tid = event->tid);
	}
	return OP_THREAD;
}

static unsigned int put_attributes(struct event_model *model, const struct event *event,
				   struct draft *draft)
{
	struct thread_model *thread = model_thread(model);
	unsigned int op = event->block.flags & BLOCK_RESIZED ? OP_RESIZED : 0;
	unsigned int flags = event->block.flags & ~BLOCK_RESIZED;

	if (!flags && event->block.heap == thread->heap)
		return op;
	draft_put(draft, SECTION_DETAILS, thread->heap = event->block.heap);
	draft_put(draft, SECTION_DETAILS, flags);
	if (flags & BLOCK_CARRIED)
		draft_put(draft, SECTION_AGES, event->block.age_ns / TIME_UNIT_NS);
	return op | OP_ATTRIBUTES;
}

static unsigned int put_size(uint64_t size, uint64_t predicted, struct draft *draft)
{
	if (size == predicted)
		return 0;
	draft_put(draft, SECTION_SIZES, size);
	return OP_SIZE;
}

static void put_stack(struct event_model *model, uint32_t stack, struct draft *draft)
{
	unsigned int rank = recent_rank(model_next_stacks(model), stack);

	if (rank == RECENT_COUNT && stack != model->highest_stack + 1) {
		rank = RANK_OTHER_STACK;
		draft_put_signed(draft, SECTION_STACK_INDEXES,
				 (uint64_t)stack - model_thread(model)->stack);
	}
	draft_put(draft, SECTION_STACK_RANKS, rank);
	model_note_stack(model, rank, stack);
}

static enum form put_fresh_address(const struct thread_model *thread, const struct bin *bin,
				   uint64_t address, struct draft *draft)
{
	uint64_t from_frontier = address - thread->frontier, from_bin = address - bin->fresh;

	if (address == thread->released)
		return FORM_ALLOCATE_LAST_RELEASED;
	if (is_aligned(from_bin) &&
	    (!is_aligned(from_frontier) || zigzag(from_bin) < zigzag(from_frontier))) {
		put_granules(draft, SECTION_ALLOCATED, from_bin);
		return FORM_ALLOCATE_NEAR_BIN;
	}
	if (is_aligned(from_frontier)) {
		put_granules(draft, SECTION_ALLOCATED, from_frontier);
		return FORM_ALLOCATE_NEAR_FRONTIER;
	}
	draft_put_signed(draft, SECTION_ALLOCATED, from_frontier);
	return FORM_ALLOCATE_UNALIGNED;
}

static unsigned int put_allocation(struct event_encoder *encoder, const struct event *event,
				   struct draft *draft)
{
	struct event_model *model = &encoder->model;
	const struct bin *bin = model_bin(model, granules_of(event->block.size));
	unsigned int op =
		put_size(event->block.size, *model_size(model, event->block.stack), draft);
	uint64_t address = event->block.address;
	unsigned int rank = 0;

	put_stack(model, event->block.stack, draft);
	while (rank < BIN_DEPTH && bin->released[rank] != address)
		rank++;
	if (rank < BIN_DEPTH) {
		draft_put(draft, SECTION_REUSES, rank);
		op |= FORM_ALLOCATE_FROM_BIN;
	} else {
		op |= put_fresh_address(model_thread(model), bin, address, draft);
	}
	model_note_allocation(model, event, rank);
	*slot_hint(encoder, address) = model->newest_slot;
	return op;
}

static enum form put_released_slot(struct event_model *model, uint16_t slot, struct draft *draft)
{
	uint16_t from_newest = model->newest_slot - slot;
	uint64_t from_last = zigzag((int16_t)(slot - model_thread(model)->released_slot));
	bool newest_is_nearer = from_newest <= from_last;

	draft_put(draft, SECTION_DISTANCES, newest_is_nearer ? from_newest : from_last);
	model_release_slot(model, slot);
	return newest_is_nearer ? FORM_RELEASE_FROM_NEWEST : FORM_RELEASE_FROM_LAST;
}

static unsigned int put_release(struct event_encoder *encoder, const struct event *event,
				struct draft *draft)
{
	struct event_model *model = &encoder->model;
	unsigned int op = put_size(event->block.size, 0, draft);
	uint64_t address = event->block.address;
	uint64_t from_last = address - model_thread(model)->released;
	uint16_t slot = *slot_hint(encoder, address);

	model_thread(model)->released = address;
	if (model->window_addresses[slot] == address)
		return op | put_released_slot(model, slot, draft);
	if (is_aligned(from_last)) {
		put_granules(draft, SECTION_RELEASED, from_last);
		return op | FORM_RELEASE_NEAR;
	}
	draft_put_signed(draft, SECTION_RELEASED, from_last);
	return op | FORM_RELEASE_UNALIGNED;
}

void event_encode(struct event_encoder *encoder, const struct event *event, struct draft *draft)
{
	unsigned int op = put_thread(&encoder->model, event, draft);

	put_time(&encoder->model, event->time_ns, draft);
	if (event->kind == EVENT_ALLOCATION) {
		op |= put_attributes(&encoder->model, event, draft);
		op |= put_allocation(encoder, event, draft);
	} else if (event->kind == EVENT_RELEASE) {
		op |= put_attributes(&encoder->model, event, draft);
		op |= put_release(encoder, event, draft);
	} else {
		event_details_put(event, draft);
	}
	buffer_u8(&draft->sections[SECTION_EVENTS], op);
}
