// SPDX-License-Identifier: GPL-2.0-only
#include "util/blocks.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>

#include "util/macros.h"

struct range {
	uint64_t address;
	struct block block;
};

static uint64_t end_of(const struct range *range)
{
	return range->address + range->block.size;
}

/* Ranges that overlap are equal, so a search finds one of those that its key touches. */
static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return end_of(a) <= b->address ? -1 : end_of(b) <= a->address;
}

void blocks_fini(struct blocks *blocks)
{
	hash_table_fini(&blocks->by_address);
	tdestroy(blocks->ranges, free);
	blocks->ranges = NULL;
}

int blocks_add_range(struct blocks *blocks, uint64_t address, const struct block *block)
{
	struct range *range = malloc(sizeof(*range));

	if (!range)
		return -ENOMEM;
	*range = (struct range){ address, *block };
	if (tsearch(range, &blocks->ranges, compare_ranges))
		return 0;
	free(range);
	return -ENOMEM;
}

/* Shrinking a range in place keeps the tree in order. */
static int cut(struct blocks *blocks, struct range *range, const struct range *gap,
	       struct piece *piece)
{
	uint64_t start = MAX(range->address, gap->address), end = MIN(end_of(range), end_of(gap));
	struct range tail = { end, range->block };

	tail.block.size = end_of(range) - end;
	*piece =
		(struct piece){ start, range->block, (start > range->address) + !!tail.block.size };
	piece->block.size = end - start;
	if (start > range->address) {
		range->block.size = start - range->address;
		return tail.block.size ? blocks_add_range(blocks, end, &tail.block) : 0;
	}
	if (tail.block.size) {
		*range = tail;
		return 0;
	}
	tdelete(range, &blocks->ranges, compare_ranges);
	free(range);
	return 0;
}

int blocks_cut_range(struct blocks *blocks, uint64_t address, uint64_t size, piece_visitor visit,
		     void *context)
{
	const struct range gap = { address, { .size = size } };
	struct range **found;
	int result = 0;

	while (!result && (found = tfind(&gap, &blocks->ranges, compare_ranges))) {
		struct piece piece;

		result = cut(blocks, *found, &gap, &piece) ?: visit(context, &piece);
	}
	return result;
}

bool blocks_find_range(const struct blocks *blocks, uint64_t address, uint64_t size,
		       struct piece *whole)
{
	const struct range key = { address, { .size = size } };
	struct range *const *found = tfind(&key, &blocks->ranges, compare_ranges);

	if (found)
		*whole = (struct piece){ (*found)->address, (*found)->block, 0 };
	return found;
}

struct visit {
	piece_visitor visitor;
	void *context;
	int result;
};

static void visit_block(struct visit *visit, uint64_t address, const struct block *block)
{
	if (!visit->result)
		visit->result =
			visit->visitor(visit->context, &(struct piece){ address, *block, 0 });
}

static void visit_node(const void *node, VISIT stage, void *visit)
{
	const struct range *range = *(const struct range *const *)node;

	if (stage == postorder || stage == leaf)
		visit_block(visit, range->address, &range->block);
}

int blocks_visit(const struct blocks *blocks, piece_visitor visit, void *context)
{
	struct visit state = { visit, context, 0 };

	twalk_r(blocks->ranges, visit_node, &state);
	hash_table_for_each(struct block, block, &blocks->by_address)
		visit_block(&state, hash_table_key(block), block);
	return state.result;
}
