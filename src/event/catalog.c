// SPDX-License-Identifier: GPL-2.0-only
#include "event/catalog.h"

#include <string.h>

#include "util/macros.h"

struct catalog *catalog_new(void)
{
	CLEANUP(catalog_free) struct catalog *catalog = calloc(1, sizeof(*catalog));
	uint32_t index;
	uint16_t heap;

	if (!catalog || catalog_add_string(catalog, "", &index) ||
	    catalog_add_module(catalog, &(struct module){ 0 }, &index) ||
	    catalog_add_stack(catalog, &(struct stack){ .truncated = true }, &index) ||
	    catalog_add_heap(catalog, "malloc", false, &heap))
		return NULL;
	return TAKE(catalog);
}

void catalog_free(struct catalog *catalog)
{
	if (!catalog)
		return;
	vector_fini(&catalog->run.command);
	interner_fini(&catalog->strings);
	interner_fini(&catalog->modules);
	interner_fini(&catalog->stacks);
	vector_fini(&catalog->heaps);
	vector_fini(&catalog->locations);
	vector_fini(&catalog->frames);
	free(catalog);
}

int catalog_add_string(struct catalog *catalog, const char *text, uint32_t *index)
{
	return interner_add(&catalog->strings, text ? text : "", text ? strlen(text) : 0, index);
}

int catalog_add_module(struct catalog *catalog, const struct module *module, uint32_t *index)
{
	return interner_add(&catalog->modules, module, sizeof(*module), index);
}

int catalog_add_heap(struct catalog *catalog, const char *name, bool ranges, uint16_t *index)
{
	struct heap heap = { .ranges = ranges };

	if (catalog_add_string(catalog, name, &heap.name))
		return -ENOMEM;
	for (*index = 0; *index < catalog->heaps.count; ++*index)
		if (catalog->heaps.items[*index].name == heap.name)
			return 0;
	return *index < HEAP_MAX_COUNT ? vector_push(&catalog->heaps, heap) : -E2BIG;
}

int catalog_add_location(struct catalog *catalog, uint32_t module, uint64_t offset,
			 const struct frame *frames, size_t frame_count, uint32_t *index)
{
	struct location location = {
		.offset = offset,
		.module = module,
		.first_frame = catalog->frames.count,
		.frame_count = MAX(frame_count, 1),
	};

	if (vector_resize(&catalog->frames, catalog->frames.count + location.frame_count))
		return -ENOMEM;
	if (frame_count)
		memcpy(&catalog->frames.items[location.first_frame], frames,
		       frame_count * sizeof(*frames));
	*index = catalog->locations.count;
	return vector_push(&catalog->locations, location);
}

/* A stack is interned as its truncation flag followed by its locations. */
int catalog_add_stack(struct catalog *catalog, const struct stack *stack, uint32_t *index)
{
	size_t depth = MIN(stack->depth, (size_t)STACK_MAX_DEPTH);
	uint32_t words[1 + STACK_MAX_DEPTH];

	words[0] = stack->truncated || depth < stack->depth;
	if (depth)
		memcpy(words + 1, stack->locations, depth * sizeof(*words));
	return interner_add(&catalog->stacks, words, (1 + depth) * sizeof(*words), index);
}

int catalog_set_command(struct catalog *catalog, char *const *words)
{
	catalog->run.command.count = 0;
	for (; *words; words++) {
		uint32_t word;

		if (catalog_add_string(catalog, *words, &word) ||
		    vector_push(&catalog->run.command, word))
			return -ENOMEM;
	}
	return 0;
}

const char *catalog_string(const struct catalog *catalog, uint32_t index)
{
	return interner_get(&catalog->strings, index)->bytes;
}

const struct module *catalog_module(const struct catalog *catalog, uint32_t index)
{
	return interner_get(&catalog->modules, index)->bytes;
}

struct stack catalog_stack(const struct catalog *catalog, uint32_t index)
{
	const struct interned *entry = interner_get(&catalog->stacks, index);
	const uint32_t *words = entry->bytes;

	return (struct stack){ words + 1, entry->size / sizeof(*words) - 1, words[0] };
}
