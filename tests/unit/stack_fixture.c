// SPDX-License-Identifier: GPL-2.0-only
#include "stack_fixture.h"

#include "unit.h"
#include "util/file.h"

struct image *stack_fixture_image(const struct stack_fixture *fixture, const char *path)
{
	CLEANUP(close) int fd = file_open_regular(path);
	struct image *image = image_cache_get(fixture->cache, fd, path, 0);

	ck_assert_ptr_nonnull(image);
	return image;
}

static void map_line(const struct stack_fixture *fixture, char *line)
{
	uint64_t start = strtoull(line, &line, 16);
	uint64_t end = strtoull(line + 1, &line, 16);
	bool executable = line[3] == 'x';
	uint64_t offset = strtoull(line + 5, &line, 16);
	char *path = line + strcspn(line, "/[");

	if (!executable)
		return;
	path[strcspn(path, "\n")] = '\0';
	ck_assert_int_eq(address_space_map(fixture->space, start, end - start, offset,
					   *path ? stack_fixture_image(fixture, path) : NULL),
			 0);
}

struct stack_fixture stack_fixture_new(pid_t pid)
{
	struct stack_fixture fixture = { .catalog = catalog_new() };
	char line[8192];

	fixture.cache = image_cache_new(fixture.catalog, &(struct image_options){ 0 });
	fixture.space = address_space_new(fixture.cache);
	if (!pid)
		return fixture;
	snprintf(line, sizeof(line), "/proc/%d/maps", pid);

	CLEANUP(fclose) FILE *maps = fopen(line, "re");

	ck_assert_ptr_nonnull(maps);
	while (fgets(line, sizeof(line), maps))
		map_line(&fixture, line);
	return fixture;
}

void stack_fixture_fini(struct stack_fixture *fixture)
{
	address_space_free(fixture->space);
	image_cache_free(fixture->cache);
	catalog_free(fixture->catalog);
}

const struct location *stack_fixture_locate(const struct stack_fixture *fixture, uint64_t address)
{
	uint32_t index;

	ck_assert_int_eq(address_space_locate(fixture->space, address, &index), 0);
	return &fixture->catalog->locations.items[index];
}

const char *stack_fixture_function(const struct stack_fixture *fixture,
				   const struct location *location)
{
	const struct frame *frames = &fixture->catalog->frames.items[location->first_frame];

	return catalog_string(fixture->catalog, frames[location->frame_count - 1].function);
}
