// SPDX-License-Identifier: GPL-2.0-only
#include "histories.h"

#include <string.h>
#include <sys/mman.h>

#include "store/recording.h"
#include "unit.h"
#include "util/file.h"
#include "util/macros.h"

uint64_t random_below(uint64_t limit)
{
	return unit_random() % limit;
}

static int append(struct sink *sink, const struct event *event, struct error *err)
{
	struct history *history = container_of(sink, struct history, sink);

	return vector_push(&history->events, *event) ? error_no_memory(err) : 0;
}

struct history *history_new(void)
{
	struct history *history = calloc(1, sizeof(*history));

	ck_assert_ptr_nonnull(history);
	history->sink.take = append;
	history->catalog = catalog_new();
	ck_assert_ptr_nonnull(history->catalog);
	return history;
}

void history_free(struct history *history)
{
	catalog_free(history->catalog);
	vector_fini(&history->events);
	free(history);
}

int history_file(void)
{
	int fd = memfd_create("recording", MFD_CLOEXEC);

	ck_assert_int_ge(fd, 0);
	return fd;
}

int history_file_of(const void *bytes, size_t size)
{
	int fd = history_file();

	ck_assert_int_eq(file_write_all(fd, bytes, size), 0);
	return fd;
}

int history_try_read(struct history *history, int fd, struct error *err)
{
	ck_assert_int_eq(lseek(fd, 0, SEEK_SET), 0);
	return recording_read(fd, "test", history->catalog, &history->sink, err);
}

struct history *history_read(int fd)
{
	struct history *history = history_new();
	struct error err = { 0 };

	ck_assert_msg(!history_try_read(history, fd, &err), "%s", err.message);
	return history;
}

static uint32_t add_name(struct catalog *catalog, const char *prefix, uint64_t choices)
{
	char name[64];
	uint32_t index;

	snprintf(name, sizeof(name), "%s\xff\n%u", prefix, (unsigned int)random_below(choices));
	ck_assert_int_eq(catalog_add_string(catalog, name, &index), 0);
	return index;
}

static uint32_t add_location(struct catalog *catalog)
{
	struct module module = { add_name(catalog, "/lib", 4), add_name(catalog, "id", 2), 62, 8 };
	struct frame frames[3];
	size_t count = random_below(ARRAY_SIZE(frames) + 1);
	uint32_t module_index, index;

	for (size_t i = 0; i < count; i++)
		frames[i] = (struct frame){ add_name(catalog, "function", 1000),
					    add_name(catalog, "file", 20), unit_random() };
	ck_assert_int_eq(catalog_add_module(catalog, &module, &module_index), 0);
	ck_assert_int_eq(
		catalog_add_location(catalog, module_index, unit_random(), frames, count, &index),
		0);
	return index;
}

uint32_t history_add_stack(struct catalog *catalog)
{
	struct stack base = catalog_stack(catalog, random_below(interner_count(&catalog->stacks)));
	size_t kept = random_below(base.depth + 1), added = random_below(6);
	uint32_t locations[STACK_MAX_DEPTH + 6], index;

	for (size_t i = 0; i < added; i++)
		locations[i] = catalog->locations.count && random_below(8)
				       ? random_below(catalog->locations.count)
				       : add_location(catalog);
	memcpy(locations + added, base.locations + base.depth - kept, kept * sizeof(*locations));

	struct stack stack = { locations, added + kept, !random_below(10) };

	ck_assert_int_eq(catalog_add_stack(catalog, &stack, &index), 0);
	return index;
}
