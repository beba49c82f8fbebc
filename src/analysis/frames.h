// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_FRAMES_H
#define MEMPROBE_ANALYSIS_FRAMES_H

/* Walks a stack of the catalog from the inside out, with inline frames expanded. */

#include "event/catalog.h"

/* The strings are the catalog's untrusted bytes, and empty when not known. */
struct stack_frame {
	uint32_t index; /* in the catalog's frames */
	const char *function;
	const char *file;
	const char *module; /* its path */
	const char *build_id;
	uint64_t offset;
	uint32_t line;
	bool inlined;
};

struct frame_walk {
	const struct catalog *catalog;
	struct stack rest;
	uint32_t next_inline;
};

static inline struct frame_walk frame_walk_start(const struct catalog *catalog, uint32_t stack)
{
	return (struct frame_walk){ catalog, catalog_stack(catalog, stack), 0 };
}

/* Returns false past the outermost frame. */
bool frame_walk_next(struct frame_walk *walk, struct stack_frame *frame);

/* One of a location's frames, counting from its innermost. */
struct stack_frame frame_at(const struct catalog *catalog, const struct location *location,
			    uint32_t nth);

#endif
