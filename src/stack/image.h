// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STACK_IMAGE_H
#define MEMPROBE_STACK_IMAGE_H

/* What the files of this folder know of an image. Each part is read when it is first needed. */

#include "elf/debug_file.h"
#include "stack/address_space.h"
#include "stack/frame_rule.h"
#include "stack/source_map.h"
#include "stack/symbol_table.h"

/* All that a stack needs of one address. */
struct code_point {
	const struct frame_rule *rule;
	uint32_t location;
};

struct image {
	struct image_cache *cache;
	uint32_t module;
	const char *path;
	uint32_t pid; /* the last process seen to map it */
	struct hash_table points; /* file offset -> struct code_point */

	struct mapped_elf *file; /* NULL if it cannot be read */
	const struct arch *arch; /* NULL if it cannot be unwound */

	bool loaded;
	struct mapped_elf *debug_file, *embedded_file;
	struct symbol_table symbols;
	struct debug_dwarf dwarf;
	struct source_map *sources;
	Dwarf_CFI *eh_frame;
};

/* A code point by its address in one arrangement of mappings. */
struct recent_point {
	uint64_t address;
	uint64_t layout;
	struct code_point point;
};

enum {
	RECENT_POINT_BITS = 14
};

struct image_cache {
	struct catalog *catalog;
	struct image_options options;
	struct interner identities;
	VECTOR(struct image *) images; /* in the order of their identities */
	struct image *anonymous; /* all code outside files, with addresses for offsets */
	struct interner rules;
	uint64_t last_layout;
	struct recent_point recent[1 << RECENT_POINT_BITS];
};

/* The image that is really at an address where a process maps `image`. NULL without memory. */
struct image *image_for_mapping(struct image *image, uint64_t address);

/* Returns 0 or -ENOMEM. */
int image_find_point(struct image *image, uint64_t offset, struct code_point *point);

void image_free(struct image *image);

#endif
