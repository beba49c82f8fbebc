// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_STACK_ADDRESS_SPACE_H
#define MEMPROBE_STACK_ADDRESS_SPACE_H

/*
 * The executable mappings of one process, and the stacks that run through them. Locations enter
 * the catalog, with their names, the first time a stack meets them. For one thread only.
 */

#include "arch/registers.h"
#include "event/catalog.h"
#include "util/cursor.h"

struct image_options {
	const char *sysroot; /* where debug files are looked for first, or NULL */
	const char *symbol_file; /* symbols for a stripped executable, or NULL */
	bool debuginfod; /* may use the network */
};

/* Every ELF file in use, each read once however many processes map it. */
struct image_cache;
struct image;
struct address_space;

/* The catalog and the options' strings must outlive the cache. NULL without memory. */
struct image_cache *image_cache_new(struct catalog *catalog, const struct image_options *options);
void image_cache_free(struct image_cache *cache);

/*
 * The image of a mapped file, owned by the cache; NULL without memory. `fd` stays the caller's and
 * is -1 where the file cannot be opened: such an image, like a damaged one, has no names and ends
 * stacks as truncated. "[vdso]" with -1 stands for this kernel's. `path` is the process's name for
 * the file, and `pid`, unless 0, a process whose root folder may hold its debug files.
 */
struct image *image_cache_get(struct image_cache *cache, int fd, const char *path, uint32_t pid);

/* Its index in the catalog. */
uint32_t image_module(const struct image *image);

/* These two return NULL without memory. A copy is cheap: it is made at every fork. */
struct address_space *address_space_new(struct image_cache *cache);
struct address_space *address_space_copy(const struct address_space *space);
void address_space_free(struct address_space *space);

/* Replaces whatever the range overlaps. `image` is NULL for anonymous code. 0 or -ENOMEM. */
int address_space_map(struct address_space *space, uint64_t address, uint64_t size,
		      uint64_t file_offset, struct image *image);

/* Leaves the range without known code. 0 or -ENOMEM. */
int address_space_unmap(struct address_space *space, uint64_t address, uint64_t size);

size_t address_space_mapping_count(const struct address_space *space);

/* The image mapped at an address, or NULL. */
struct image *address_space_image(const struct address_space *space, uint64_t address);

/* The location of an address; for a caller, pass its return address less one. 0 or -ENOMEM. */
int address_space_locate(struct address_space *space, uint64_t address, uint32_t *location);

enum unwind_end {
	UNWIND_COMPLETE, /* reached the outermost frame */
	UNWIND_TRUNCATED,
	/* Met a return address outside all known code, as a pending uretprobe's trampoline is. */
	UNWIND_UNKNOWN_CODE,
};

struct unwound {
	enum unwind_end end;
	size_t depth; /* at least 1: the first location is the program counter's */
	uint64_t top; /* of a complete stack: the stack pointer in its outermost frame */
	uint32_t locations[STACK_MAX_DEPTH];
};

/* Enters the stack in the catalog. 0 or -ENOMEM. */
static inline int unwound_intern(const struct unwound *unwound, struct catalog *catalog,
				 uint32_t *index)
{
	struct stack stack = { unwound->locations, unwound->depth,
			       unwound->end != UNWIND_COMPLETE };

	return catalog_add_stack(catalog, &stack, index);
}

/* `stack` is the memory from the stack pointer upwards. Never guesses a frame. 0 or -ENOMEM. */
int address_space_unwind(struct address_space *space, const struct arch *arch,
			 const struct registers *registers, struct cursor stack,
			 struct unwound *result);

#endif
