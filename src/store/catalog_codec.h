// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STORE_CATALOG_CODEC_H
#define MEMPROBE_STORE_CATALOG_CODEC_H

/* Puts a growing catalog into sections, and builds one from them. */

#include "event/catalog.h"
#include "store/format.h"
#include "store/recent.h"

enum {
	/* What a file's catalog may take in memory. A writer stops where a reader would refuse. */
	CATALOG_MAX_COST = 768 << 20,
	CALLER_CONTEXTS = 1 << 15,
};

/* The same in both directions. All zeroes is the start. */
struct catalog_codec {
	uint64_t cost;
	/* Entries written, beyond those that every catalog starts with. */
	size_t strings, modules, heaps, locations, stacks, words;
	uint64_t last_offset;
	struct frame last_frame;
	uint32_t highest_callee;
	struct recent callees[CALLER_CONTEXTS];
};

/*
 * Puts new entries into the draft, a few megabytes at most. Returns 1 if there are more, for
 * another chunk, 0 if that was all, or -EFBIG past CATALOG_MAX_COST.
 */
int catalog_encode(struct catalog_codec *codec, const struct catalog *catalog, struct draft *draft);

/* Adds the chunk's entries. Returns 0, -EBADMSG, -ENOMEM, or -EFBIG past CATALOG_MAX_COST. */
int catalog_decode(struct catalog_codec *codec, struct catalog *catalog, struct chunk *chunk);

#endif
