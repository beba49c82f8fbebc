// SPDX-License-Identifier: GPL-2.0-only
#include "stack/mappings.h"
#include "util/macros.h"

struct address_space *address_space_new(struct image_cache *cache)
{
	struct address_space *space = malloc(sizeof(*space));

	if (space)
		*space = (struct address_space){ .cache = cache, .layout = ++cache->last_layout };
	return space;
}

struct address_space *address_space_copy(const struct address_space *space)
{
	CLEANUP(free) struct address_space *copy = address_space_new(space->cache);

	if (!copy || vector_resize(&copy->mappings, space->mappings.count))
		return NULL;
	for (size_t i = 0; i < space->mappings.count; i++)
		copy->mappings.items[i] = space->mappings.items[i];
	copy->layout = space->layout;
	return TAKE(copy);
}

void address_space_free(struct address_space *space)
{
	if (!space)
		return;
	vector_fini(&space->mappings);
	free(space);
}

/* The index of the first mapping that ends above the address. */
static size_t first_above(const struct address_space *space, uint64_t address)
{
	size_t low = 0, high = space->mappings.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (space->mappings.items[middle].end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static const struct code_mapping *find_mapping(const struct address_space *space, uint64_t address)
{
	size_t index = first_above(space, address);

	if (index == space->mappings.count || space->mappings.items[index].start > address)
		return NULL;
	return &space->mappings.items[index];
}

/* Puts the mapping in, and keeps what sticks out of it at either end. No image leaves a hole. */
static int replace(struct address_space *space, struct code_mapping added)
{
	const struct code_mapping *before = find_mapping(space, added.start);
	const struct code_mapping *after = find_mapping(space, added.end);
	size_t first = first_above(space, added.start), end = first_above(space, added.end);
	struct code_mapping pieces[3];
	size_t count = 0;

	if (before && before->start < added.start) {
		pieces[count] = *before;
		pieces[count++].end = added.start;
	}
	if (added.image)
		pieces[count++] = added;
	if (after) {
		pieces[count] = *after;
		pieces[count].file_offset += added.end - after->start;
		pieces[count++].start = added.end;
		end++;
	}
	if (vector_reserve(&space->mappings, space->mappings.count + ARRAY_SIZE(pieces)))
		return -ENOMEM;

	struct code_mapping *mappings = space->mappings.items;
	size_t following = space->mappings.count - end;

	memmove(&mappings[first + count], &mappings[end], following * sizeof(*mappings));
	memcpy(&mappings[first], pieces, count * sizeof(*mappings));
	space->mappings.count = first + count + following;
	space->layout = ++space->cache->last_layout;
	return 0;
}

int address_space_map(struct address_space *space, uint64_t address, uint64_t size,
		      uint64_t file_offset, struct image *image)
{
	struct code_mapping added = { address, address + size, file_offset, NULL };

	if (added.end <= added.start)
		return 0;
	if (!image) {
		added.image = space->cache->anonymous;
		added.file_offset = address;
	} else {
		added.image = image_for_mapping(image, address);
		if (!added.image)
			return -ENOMEM;
	}
	return replace(space, added);
}

int address_space_unmap(struct address_space *space, uint64_t address, uint64_t size)
{
	struct code_mapping hole = { address, address + size, 0, NULL };

	return hole.end <= hole.start ? 0 : replace(space, hole);
}

size_t address_space_mapping_count(const struct address_space *space)
{
	return space->mappings.count;
}

struct image *address_space_image(const struct address_space *space, uint64_t address)
{
	const struct code_mapping *mapping = find_mapping(space, address);

	return mapping && mapping->image != space->cache->anonymous ? mapping->image : NULL;
}

int address_space_remember(struct address_space *space, uint64_t address,
			   struct recent_point *entry)
{
	const struct code_mapping *mapping = find_mapping(space, address);
	struct recent_point found = { .address = address, .layout = space->layout };

	if (!mapping)
		return -ENOENT;
	if (image_find_point(mapping->image, address - mapping->start + mapping->file_offset,
			     &found.point))
		return -ENOMEM;
	*entry = found;
	return 0;
}

int address_space_locate(struct address_space *space, uint64_t address, uint32_t *location)
{
	struct code_point point;
	int status = address_space_point(space, address, &point);

	if (status == -ENOENT)
		status = image_find_point(space->cache->anonymous, address, &point);
	if (!status)
		*location = point.location;
	return status;
}
