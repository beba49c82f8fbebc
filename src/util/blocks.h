// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_UTIL_BLOCKS_H
#define MEMPROBE_UTIL_BLOCKS_H

/* One process's live blocks: by address, or, in a heap of ranges, as extents that can be cut. */

#include <stdbool.h>
#include <stdint.h>

#include "util/hash_table.h"

struct block {
	uint64_t size;
	uint64_t time_ns;
	uint32_t stack;
	uint32_t thread : 30; /* the replay's index of the one that allocated it */
	uint32_t counted : 1; /* it passes the replay's filter */
	uint32_t carried : 1;
};

struct blocks {
	struct hash_table by_address; /* of struct block */
	void *ranges; /* a search tree */
};

#define BLOCKS_EMPTY ((struct blocks){ .by_address = HASH_TABLE_OF(struct block) })

/* Bytes taken out of the set. `block.size` is how many. */
struct piece {
	uint64_t address;
	struct block block;
	unsigned int remnants; /* 0 for a whole block, 1 for an end of one, 2 for its middle */
};

/* A negative result is passed on to the caller. */
typedef int (*piece_visitor)(void *context, const struct piece *piece);

void blocks_fini(struct blocks *blocks);

/* The range must be vacant, not empty, and must not wrap round. Returns 0 or -ENOMEM. */
int blocks_add_range(struct blocks *blocks, uint64_t address, const struct block *block);

/* Takes out whatever lies in the range, which is as for blocks_add_range but for being vacant. */
int blocks_cut_range(struct blocks *blocks, uint64_t address, uint64_t size, piece_visitor visit,
		     void *context);

/* Finds one of the blocks that touch the range, which is as for blocks_cut_range. */
bool blocks_find_range(const struct blocks *blocks, uint64_t address, uint64_t size,
		       struct piece *whole);

/* Shows each block whole, in no particular order. */
int blocks_visit(const struct blocks *blocks, piece_visitor visit, void *context);

#endif
