// SPDX-License-Identifier: GPL-2.0-only
#include "store/perf_layout.h"

#include "elf/elf_file.h"
#include "util/file.h"

void layout_fini(struct layout *layout)
{
	vector_fini(&layout->mappings);
	hash_table_fini(&layout->addresses);
}

/* How much further apart the file's start and this code are in memory than in the file. */
static uint64_t find_gap(const char *path, uint64_t offset, uint64_t size)
{
	CLEANUP(close) int fd = file_open_regular(path);
	CLEANUP(elf_file_close) struct elf_file *file = fd < 0 ? NULL : elf_file_open(fd);
	const GElf_Phdr *first = file ? elf_file_segment(file, PT_LOAD) : NULL;

	if (!first)
		return 0;
	vector_for_each(segment, &file->segments)
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
		    segment->p_offset < offset + size &&
		    offset < segment->p_offset + segment->p_filesz)
			return (segment->p_vaddr - segment->p_offset) -
			       (first->p_vaddr - first->p_offset);
	return 0;
}

struct written_mapping layout_describe(const struct catalog *catalog, const struct event *event)
{
	const char *path =
		catalog_string(catalog, catalog_module(catalog, event->mapping.module)->path);
	struct written_mapping mapping = { event->mapping.address, event->mapping.size,
					   event->mapping.file_offset,
					   .module = event->mapping.module };

	if (path[0] == '/')
		mapping.gap = find_gap(path, mapping.file_offset, mapping.size);
	return mapping;
}

int layout_add(struct layout *layout, const struct written_mapping *mapping)
{
	hash_table_fini(&layout->addresses);
	return vector_push(&layout->mappings, *mapping);
}

static uint64_t find_address(const struct layout *layout, const struct location *location)
{
	if (location->module == MODULE_NONE)
		return location->offset;
	for (size_t i = layout->mappings.count; i-- > 0;) {
		const struct written_mapping *mapping = &layout->mappings.items[i];
		uint64_t distance = location->offset - mapping->file_offset;

		if (mapping->module == location->module && distance < mapping->size)
			return mapping->address + distance;
	}
	return 0;
}

int layout_find(struct layout *layout, const struct catalog *catalog, struct stack stack,
		uint64_t *addresses)
{
	for (size_t i = 0; i < stack.depth; i++) {
		bool added;
		uint64_t *known = hash_table_insert(&layout->addresses, stack.locations[i], &added);

		if (!known)
			return -ENOMEM;
		if (added)
			*known =
				find_address(layout, &catalog->locations.items[stack.locations[i]]);
		addresses[i] = *known;
	}
	return 0;
}
