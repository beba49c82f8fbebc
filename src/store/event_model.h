// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STORE_EVENT_MODEL_H
#define MEMPROBE_STORE_EVENT_MODEL_H

/*
 * What the event encoder and decoder both remember of earlier events, to predict the next: a stack
 * follows the stacks it followed before and asks for the same size, an allocator hands out what was
 * just released or what lies next, and a release names a recent allocation. A wrong guess costs
 * bytes, never exactness. Every table has a fixed size, which is part of the format.
 */

#include "event/event.h"
#include "store/recent.h"

enum {
	THREAD_SLOTS = 256,
	STACK_CONTEXTS = 1 << 15,
	BIN_COUNT = 1 << 12,
	BIN_DEPTH = 7,
	WINDOW_SIZE = 1 << 16,
	GRANULE = 16, /* the unit of most address differences */
	/* Ranks beyond those of struct recent. */
	RANK_NEW_STACK = RECENT_COUNT,
	RANK_OTHER_STACK,
};

/* An event's first byte: a form, and the OP_ bits. */
enum form {
	FORM_DETAILED, /* neither an allocation nor a release */
	FORM_ALLOCATE_FROM_BIN,
	FORM_ALLOCATE_LAST_RELEASED,
	FORM_ALLOCATE_NEAR_FRONTIER,
	FORM_ALLOCATE_NEAR_BIN,
	FORM_ALLOCATE_UNALIGNED,
	FORM_RELEASE_FROM_NEWEST,
	FORM_RELEASE_FROM_LAST,
	FORM_RELEASE_NEAR,
	FORM_RELEASE_UNALIGNED,
	FORM_COUNT
};

enum {
	OP_FORM_MASK = 0x0f,
	OP_THREAD = 0x10, /* not the previous event's thread */
	OP_RESIZED = 0x20,
	OP_SIZE = 0x40, /* not the predicted size */
	OP_ATTRIBUTES = 0x80, /* not the thread's last heap, or flags beyond BLOCK_RESIZED */
};

struct thread_model {
	uint32_t pid;
	uint32_t tid;
	uint32_t stack;
	uint16_t heap;
	uint16_t released_slot; /* in the window */
	uint64_t released;
	uint64_t frontier; /* the end of the last block that came from no bin */
};

/* For one thread and size. */
struct bin {
	uint64_t released[BIN_DEPTH]; /* latest first */
	uint64_t fresh; /* the last address that was not among those */
};

/* All zeroes but for the time is the start. It holds no pointer, so a copy is a snapshot. */
struct event_model {
	uint64_t time_ns;
	uint32_t highest_stack;
	uint16_t newest_slot;
	uint8_t thread_slot;
	struct thread_model threads[THREAD_SLOTS];
	struct recent next_stacks[STACK_CONTEXTS];
	uint64_t sizes[STACK_CONTEXTS];
	struct bin bins[BIN_COUNT];
	/* The latest allocations, in a circle. */
	uint64_t window_addresses[WINDOW_SIZE];
	uint16_t window_granules[WINDOW_SIZE];
};

/* The room that a block takes in glibc, which suits other allocators well enough. */
static inline uint64_t granules_of(uint64_t size)
{
	return size <= 24 ? 2 : (size + 23) / GRANULE;
}

static inline struct thread_model *model_thread(struct event_model *model)
{
	return &model->threads[model->thread_slot];
}

static inline struct bin *model_bin(struct event_model *model, uint64_t granules)
{
	return &model->bins[(granules + 67 * (uint64_t)model->thread_slot) % BIN_COUNT];
}

static inline struct recent *model_next_stacks(struct event_model *model)
{
	return &model->next_stacks[model_thread(model)->stack % STACK_CONTEXTS];
}

static inline uint64_t *model_size(struct event_model *model, uint32_t stack)
{
	return &model->sizes[stack % STACK_CONTEXTS];
}

static inline void model_note_stack(struct event_model *model, unsigned int rank, uint32_t stack)
{
	recent_promote(model_next_stacks(model), rank, stack);
	model_thread(model)->stack = stack;
	if (stack > model->highest_stack)
		model->highest_stack = stack;
}

/* `rank` is the address's place in its bin, or BIN_DEPTH if it did not come from there. */
static inline void model_note_allocation(struct event_model *model, const struct event *event,
					 unsigned int rank)
{
	uint64_t address = event->block.address, granules = granules_of(event->block.size);
	struct bin *bin = model_bin(model, granules);

	if (rank < BIN_DEPTH) {
		for (unsigned int i = 0; i + 1 < BIN_DEPTH; i++)
			bin->released[i] = bin->released[i + (i >= rank)];
		bin->released[BIN_DEPTH - 1] = 0;
	} else {
		bin->fresh = address;
		model_thread(model)->frontier = address + granules * GRANULE;
	}
	*model_size(model, event->block.stack) = event->block.size;
	model->newest_slot++;
	model->window_addresses[model->newest_slot] = address;
	model->window_granules[model->newest_slot] = granules;
}

/* Notes the release of the block in a slot of the window, and returns its address. */
static inline uint64_t model_release_slot(struct event_model *model, uint16_t slot)
{
	struct bin *bin = model_bin(model, model->window_granules[slot]);

	for (unsigned int i = BIN_DEPTH - 1; i > 0; i--)
		bin->released[i] = bin->released[i - 1];
	bin->released[0] = model->window_addresses[slot];
	model_thread(model)->released_slot = slot;
	return bin->released[0];
}

#endif
