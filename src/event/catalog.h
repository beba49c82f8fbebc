// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_EVENT_CATALOG_H
#define MEMPROBE_EVENT_CATALOG_H

/*
 * What events refer to by index. Entries are only ever appended, by the source, on the thread that
 * calls the sink. Sinks read the tables directly. Every string is untrusted bytes.
 *
 * The adding functions return 0 or -ENOMEM. All but catalog_add_location give the old index for an
 * entry that is already there.
 */

#include <stdbool.h>
#include <stdint.h>

#include "util/cleanup.h"
#include "util/interner.h"
#include "util/vector.h"

enum {
	STRING_NONE = 0, /* the empty string: not known */
	MODULE_NONE = 0, /* code outside any file */
	STACK_NONE = 0, /* no frames, and truncated */
	HEAP_MALLOC = 0,
	STACK_MAX_DEPTH = 4096,
	HEAP_MAX_COUNT = 256,
};

enum run_mode {
	MODE_EXACT,
	MODE_GROWTH, /* blocks are estimates of resident memory gained */
};

/* Set by the source before its first event, except the last two, set when it ends. */
struct run {
	VECTOR(uint32_t) command; /* strings */
	enum run_mode mode;
	uint64_t start_ns;
	uint64_t end_ns;
	bool cut_short;
};

struct heap {
	uint32_t name;
	/* Blocks are address ranges: a release or an allocation may cover parts of several. */
	bool ranges;
};

struct module {
	uint32_t path; /* as the process saw it */
	uint32_t build_id; /* in hexadecimal */
	uint32_t elf_machine;
	uint32_t word_size; /* 4 or 8; 0 when not known */
};

struct frame {
	uint32_t function; /* demangled */
	uint32_t file;
	uint32_t line; /* 0 when not known */
};

/* One code address. In a caller it lies inside the call instruction. */
struct location {
	uint64_t offset; /* in the module's file; the address itself for MODULE_NONE */
	uint32_t module;
	uint32_t first_frame;
	uint32_t frame_count; /* at least 1, innermost first; all but the last are inlined */
};

/* Innermost first, starting at the allocator function. Valid as long as the catalog. */
struct stack {
	const uint32_t *locations;
	size_t depth;
	bool truncated;
};

struct catalog {
	struct run run;
	struct interner strings;
	struct interner modules;
	struct interner stacks;
	VECTOR(struct heap) heaps;
	VECTOR(struct location) locations;
	VECTOR(struct frame) frames;
};

/* Holds STRING_NONE, MODULE_NONE, STACK_NONE and HEAP_MALLOC. NULL without memory. */
struct catalog *catalog_new(void);
void catalog_free(struct catalog *catalog);
DEFINE_CLEANUP(struct catalog *, catalog_free)

/* NULL is STRING_NONE. */
int catalog_add_string(struct catalog *catalog, const char *text, uint32_t *index);
int catalog_add_module(struct catalog *catalog, const struct module *module, uint32_t *index);

/* -E2BIG past HEAP_MAX_COUNT. */
int catalog_add_heap(struct catalog *catalog, const char *name, bool ranges, uint16_t *index);

/* With no frames, the location gets one unnamed frame. */
int catalog_add_location(struct catalog *catalog, uint32_t module, uint64_t offset,
			 const struct frame *frames, size_t frame_count, uint32_t *index);

/* A stack deeper than STACK_MAX_DEPTH is cut there and marked truncated. */
int catalog_add_stack(struct catalog *catalog, const struct stack *stack, uint32_t *index);

/* Sets run.command from a NULL-terminated list. */
int catalog_set_command(struct catalog *catalog, char *const *words);

const char *catalog_string(const struct catalog *catalog, uint32_t index);
const struct module *catalog_module(const struct catalog *catalog, uint32_t index);
struct stack catalog_stack(const struct catalog *catalog, uint32_t index);

#endif
