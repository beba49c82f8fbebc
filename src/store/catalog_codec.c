// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stacks are most of a large catalog. Each keeps the outer frames of the one before it and goes on
 * inwards, naming each location by its rank among those that lately followed the same caller.
 */
#include "store/catalog_codec.h"

#include "store/chunk.h"
#include "util/macros.h"

/* What catalog_new() puts in. */
enum {
	PRESET_STRINGS = 2,
	PRESET_MODULES = 1,
	PRESET_HEAPS = 1,
	PRESET_STACKS = 1,
};

/* Bytes of memory, with the slack of growing tables. Strings and stacks add their own size. */
enum {
	COST_INTERNED = 128,
	COST_LOCATION = 48,
	COST_FRAME = 24,
	COST_WORD = 128,
};

enum {
	DRAFT_FULL_SIZE = 1 << 20,
	LOCATION_MAX_FRAMES = 1 << 16,
};

/* A step along a stack: one of its two ends, or CALLEE_LOCATION plus a location. */
enum {
	CALLEE_END_WHOLE,
	CALLEE_END_TRUNCATED,
	CALLEE_LOCATION,
};

static bool charge(struct catalog_codec *codec, uint64_t cost)
{
	codec->cost += cost;
	return codec->cost <= CATALOG_MAX_COST;
}

static uint64_t stack_cost(const struct stack *stack)
{
	return COST_INTERNED + stack->depth * sizeof(uint32_t);
}

/* The step that is `level` frames from the outermost. */
static uint32_t callee_at(const struct stack *stack, size_t level)
{
	if (level == stack->depth)
		return stack->truncated ? CALLEE_END_TRUNCATED : CALLEE_END_WHOLE;
	return CALLEE_LOCATION + stack->locations[stack->depth - 1 - level];
}

static struct recent *callees_of(struct catalog_codec *codec, uint32_t caller)
{
	return &codec->callees[caller % CALLER_CONTEXTS];
}

static void put_string(struct catalog_codec *codec, const char *text, struct draft *draft)
{
	charge(codec, COST_INTERNED + strlen(text));
	buffer_string(&draft->sections[SECTION_STRINGS], text);
}

static void put_module(struct catalog_codec *codec, const struct module *module,
		       struct draft *draft)
{
	charge(codec, COST_INTERNED);
	draft_put(draft, SECTION_MODULES, module->path);
	draft_put(draft, SECTION_MODULES, module->build_id);
	draft_put(draft, SECTION_MODULES, module->elf_machine);
	draft_put(draft, SECTION_MODULES, module->word_size);
}

static void put_heap(const struct heap *heap, struct draft *draft)
{
	draft_put(draft, SECTION_HEAPS, heap->name);
	draft_put(draft, SECTION_HEAPS, heap->ranges);
}

static void put_location(struct catalog_codec *codec, const struct catalog *catalog,
			 const struct location *location, struct draft *draft)
{
	size_t count = MIN(location->frame_count, (uint32_t)LOCATION_MAX_FRAMES);
	const struct frame *end =
		&catalog->frames.items[location->first_frame] + location->frame_count;

	charge(codec, COST_LOCATION + count * COST_FRAME);
	draft_put(draft, SECTION_LOCATIONS, location->module);
	draft_put(draft, SECTION_LOCATIONS, count - 1);
	draft_put_signed(draft, SECTION_OFFSETS, location->offset - codec->last_offset);
	codec->last_offset = location->offset;
	for (const struct frame *frame = end - count; frame < end; frame++) {
		const struct frame *last = &codec->last_frame;

		draft_put_signed(draft, SECTION_FRAMES, (uint64_t)frame->function - last->function);
		draft_put(draft, SECTION_FRAMES, frame->file);
		draft_put(draft, SECTION_FRAMES, frame->line);
		codec->last_frame = *frame;
	}
}

static void put_callee(struct catalog_codec *codec, uint32_t caller, uint32_t callee,
		       struct draft *draft)
{
	struct recent *recent = callees_of(codec, caller);
	unsigned int rank = recent_rank(recent, callee);

	draft_put(draft, SECTION_CALLEE_RANKS, rank);
	if (rank == RECENT_COUNT)
		draft_put_signed(draft, SECTION_CALLEES, (uint64_t)callee - codec->highest_callee);
	recent_promote(recent, rank, callee);
	codec->highest_callee = MAX(codec->highest_callee, callee);
}

static void put_stack(struct catalog_codec *codec, const struct catalog *catalog, uint32_t index,
		      struct draft *draft)
{
	struct stack stack = catalog_stack(catalog, index);
	struct stack previous = catalog_stack(catalog, index - 1);
	size_t kept = 0;

	charge(codec, stack_cost(&stack));
	while (kept < MIN(stack.depth, previous.depth) &&
	       callee_at(&stack, kept) == callee_at(&previous, kept))
		kept++;
	draft_put(draft, SECTION_STACKS, previous.depth - kept);
	for (size_t level = kept; level <= stack.depth; level++)
		put_callee(codec, level ? callee_at(&stack, level - 1) : 0,
			   callee_at(&stack, level), draft);
}

/* Takes the tables in an order that puts each entry after all that it refers to. */
static bool put_next_entry(struct catalog_codec *codec, const struct catalog *catalog,
			   struct draft *draft)
{
	if (PRESET_STRINGS + codec->strings < interner_count(&catalog->strings)) {
		put_string(codec, catalog_string(catalog, PRESET_STRINGS + codec->strings++),
			   draft);
	} else if (codec->words < catalog->run.command.count) {
		charge(codec, COST_WORD);
		draft_put(draft, SECTION_COMMAND, catalog->run.command.items[codec->words++]);
	} else if (PRESET_MODULES + codec->modules < interner_count(&catalog->modules)) {
		put_module(codec, catalog_module(catalog, PRESET_MODULES + codec->modules++),
			   draft);
	} else if (PRESET_HEAPS + codec->heaps < catalog->heaps.count) {
		put_heap(&catalog->heaps.items[PRESET_HEAPS + codec->heaps++], draft);
	} else if (codec->locations < catalog->locations.count) {
		put_location(codec, catalog, &catalog->locations.items[codec->locations++], draft);
	} else if (PRESET_STACKS + codec->stacks < interner_count(&catalog->stacks)) {
		put_stack(codec, catalog, PRESET_STACKS + codec->stacks++, draft);
	} else {
		return false;
	}
	return true;
}

int catalog_encode(struct catalog_codec *codec, const struct catalog *catalog, struct draft *draft)
{
	size_t full = draft_size(draft) + DRAFT_FULL_SIZE;

	while (put_next_entry(codec, catalog, draft)) {
		if (codec->cost > CATALOG_MAX_COST)
			return -EFBIG;
		if (draft_size(draft) >= full)
			return 1;
	}
	return 0;
}

static uint32_t get_u32(struct chunk *chunk, enum section section)
{
	return chunk_get_below(chunk, section, UINT64_C(1) << 32);
}

static uint32_t get_string_index(struct chunk *chunk, enum section section,
				 const struct catalog *catalog)
{
	return chunk_get_below(chunk, section, interner_count(&catalog->strings));
}

/* An entry that a file repeats would get its old index and shift all later ones. */
static int expect_new(uint32_t index, size_t old_count)
{
	return index == old_count ? 0 : -EBADMSG;
}

static int get_string(struct catalog_codec *codec, struct catalog *catalog, struct chunk *chunk)
{
	size_t count = interner_count(&catalog->strings);
	const char *text;
	uint32_t index;

	if (!cursor_string(&chunk->sections[SECTION_STRINGS], &text))
		return -EBADMSG;
	if (!charge(codec, COST_INTERNED + strlen(text)))
		return -EFBIG;
	return catalog_add_string(catalog, text, &index) ?: expect_new(index, count);
}

static int get_word(struct catalog_codec *codec, struct catalog *catalog, struct chunk *chunk)
{
	uint32_t word = get_string_index(chunk, SECTION_COMMAND, catalog);

	return charge(codec, COST_WORD) ? vector_push(&catalog->run.command, word) : -EFBIG;
}

static int get_module(struct catalog_codec *codec, struct catalog *catalog, struct chunk *chunk)
{
	size_t count = interner_count(&catalog->modules);
	struct module module;
	uint32_t index;

	module.path = get_string_index(chunk, SECTION_MODULES, catalog);
	module.build_id = get_string_index(chunk, SECTION_MODULES, catalog);
	module.elf_machine = get_u32(chunk, SECTION_MODULES);
	module.word_size = get_u32(chunk, SECTION_MODULES);
	if (module.word_size != 0 && module.word_size != 4 && module.word_size != 8)
		return -EBADMSG;
	if (!charge(codec, COST_INTERNED))
		return -EFBIG;
	return catalog_add_module(catalog, &module, &index) ?: expect_new(index, count);
}

static int get_heap(struct catalog_codec *codec, struct catalog *catalog, struct chunk *chunk)
{
	size_t count = catalog->heaps.count;
	uint32_t name = get_string_index(chunk, SECTION_HEAPS, catalog);
	bool ranges = chunk_get_below(chunk, SECTION_HEAPS, 2);
	uint16_t index;

	(void)codec;
	if (count == HEAP_MAX_COUNT)
		return -EBADMSG;
	return catalog_add_heap(catalog, catalog_string(catalog, name), ranges, &index)
		       ?: expect_new(index, count);
}

static int get_location(struct catalog_codec *codec, struct catalog *catalog, struct chunk *chunk)
{
	CLEANUP(vector_fini) VECTOR(struct frame) frames = { 0 };
	uint32_t module =
		chunk_get_below(chunk, SECTION_LOCATIONS, interner_count(&catalog->modules));
	size_t count = 1 + chunk_get_below(chunk, SECTION_LOCATIONS, LOCATION_MAX_FRAMES);
	uint32_t index;

	if (!charge(codec, COST_LOCATION + count * COST_FRAME))
		return -EFBIG;
	if (vector_resize(&frames, count))
		return -ENOMEM;
	codec->last_offset += chunk_get_signed(chunk, SECTION_OFFSETS);
	vector_for_each(frame, &frames) {
		uint64_t function =
			codec->last_frame.function + chunk_get_signed(chunk, SECTION_FRAMES);

		frame->function = chunk_check(chunk, function, interner_count(&catalog->strings));
		frame->file = get_string_index(chunk, SECTION_FRAMES, catalog);
		frame->line = get_u32(chunk, SECTION_FRAMES);
		codec->last_frame = *frame;
	}
	return catalog_add_location(catalog, module, codec->last_offset, frames.items, count,
				    &index);
}

static uint32_t get_callee(struct catalog_codec *codec, uint32_t caller, size_t location_count,
			   struct chunk *chunk)
{
	struct recent *recent = callees_of(codec, caller);
	unsigned int rank = chunk_get_below(chunk, SECTION_CALLEE_RANKS, RECENT_COUNT + 1);
	uint64_t stated = rank < RECENT_COUNT ? recent->values[rank]
					      : codec->highest_callee +
							chunk_get_signed(chunk, SECTION_CALLEES);
	uint32_t callee = chunk_check(chunk, stated, CALLEE_LOCATION + location_count);

	recent_promote(recent, rank, callee);
	codec->highest_callee = MAX(codec->highest_callee, callee);
	return callee;
}

static int get_stack(struct catalog_codec *codec, struct catalog *catalog, struct chunk *chunk)
{
	size_t count = interner_count(&catalog->stacks);
	struct stack previous = catalog_stack(catalog, count - 1);
	size_t dropped = chunk_get_below(chunk, SECTION_STACKS, previous.depth + 1);
	size_t depth = previous.depth - dropped;
	uint32_t locations[STACK_MAX_DEPTH], *end = locations + STACK_MAX_DEPTH;
	uint32_t callee = depth ? callee_at(&previous, depth - 1) : 0;
	uint32_t index;

	memcpy(end - depth, previous.locations + dropped, depth * sizeof(*locations));
	for (;;) {
		callee = get_callee(codec, callee, catalog->locations.count, chunk);
		if (callee < CALLEE_LOCATION)
			break;
		if (depth == STACK_MAX_DEPTH || chunk->malformed)
			return -EBADMSG;
		*(end - ++depth) = callee - CALLEE_LOCATION;
	}

	struct stack stack = { end - depth, depth, callee == CALLEE_END_TRUNCATED };

	if (!charge(codec, stack_cost(&stack)))
		return -EFBIG;
	return catalog_add_stack(catalog, &stack, &index) ?: expect_new(index, count);
}

int catalog_decode(struct catalog_codec *codec, struct catalog *catalog, struct chunk *chunk)
{
	static const struct {
		enum section section;
		int (*get)(struct catalog_codec *, struct catalog *, struct chunk *);
	} tables[] = {
		{ SECTION_STRINGS, get_string },     { SECTION_COMMAND, get_word },
		{ SECTION_MODULES, get_module },     { SECTION_HEAPS, get_heap },
		{ SECTION_LOCATIONS, get_location }, { SECTION_STACKS, get_stack },
	};

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		while (chunk_has(chunk, tables[i].section)) {
			int result = tables[i].get(codec, catalog, chunk);

			if (result)
				return result;
		}
	}
	return chunk->malformed ? -EBADMSG : 0;
}
