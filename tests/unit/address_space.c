// SPDX-License-Identifier: GPL-2.0-only
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "stack_fixture.h"
#include "unit.h"
#include "util/file.h"

#define FIXTURE(pid) \
	CLEANUP(stack_fixture_fini) struct stack_fixture fixture = stack_fixture_new(pid)

/* The real one, where a sanitizer has put its own in front. */
static uint64_t in_libc(const char *function)
{
	return (uintptr_t)dlsym(dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD), function);
}

static const char *function_at(const struct stack_fixture *fixture, uint64_t address)
{
	return stack_fixture_function(fixture, stack_fixture_locate(fixture, address));
}

static int copy_of_libc(void)
{
	Dl_info library;

	ck_assert(dladdr((void *)in_libc("strdup"), &library));

	CLEANUP(close) int original = file_open_regular(library.dli_fname);
	int copy = memfd_create("copy", MFD_CLOEXEC);

	ck_assert_int_gt(sendfile(copy, original, NULL, INT32_MAX), 0);
	return copy;
}

/* Maps all of a copy of libc, and gives the address of strdup in it. */
static uint64_t map_libc(const struct stack_fixture *fixture, int fd)
{
	const uint64_t base = 0x10000000;

	ck_assert_int_eq(address_space_map(fixture->space, base, base, 0,
					   image_cache_get(fixture->cache, fd, "/libc.so.6", 0)),
			 0);
	return base + stack_fixture_locate(fixture, in_libc("strdup"))->offset;
}

TEST(library_functions_have_the_names_people_know)
{
	FIXTURE(getpid());

	ck_assert_str_eq(function_at(&fixture, in_libc("strdup") + 1), "strdup");
	ck_assert_str_eq(function_at(&fixture, in_libc("fopen64")), "fopen");
	ck_assert_str_eq(function_at(&fixture, in_libc("__libc_malloc")), "malloc");
	ck_assert_str_eq(function_at(&fixture, in_libc("__libc_free")), "free");
}

TEST(address_outside_all_code_keeps_its_value)
{
	FIXTURE(0);
	const struct location *location = stack_fixture_locate(&fixture, 0x1234);

	ck_assert_uint_eq(location->module, MODULE_NONE);
	ck_assert_uint_eq(location->offset, 0x1234);
	ck_assert_str_eq(stack_fixture_function(&fixture, location), "");
}

TEST(mappings_replace_each_other_as_pages_would)
{
	FIXTURE(0);
	struct image *images[] = { NULL, stack_fixture_image(&fixture, "[a]"),
				   stack_fixture_image(&fixture, "[b]") };
	struct {
		struct image *image;
		uint64_t offset;
	} pages[48] = { 0 };

	for (int round = 0; round < 100; round++) {
		uint64_t start = unit_random() % 32, size = unit_random() % 16;
		uint64_t offset = unit_random() % 100;
		struct image *image = images[unit_random() % 3];

		ck_assert_int_eq(address_space_map(fixture.space, start, size, offset, image), 0);
		for (uint64_t i = 0; i < size; i++) {
			pages[start + i].image = image;
			pages[start + i].offset = offset + i;
		}
		for (uint64_t i = 0; i < 48; i++) {
			ck_assert_ptr_eq(address_space_image(fixture.space, i), pages[i].image);
			ck_assert_uint_eq(stack_fixture_locate(&fixture, i)->offset,
					  pages[i].image ? pages[i].offset : i);
		}
	}
}

TEST(copy_shares_locations_and_then_goes_its_own_way)
{
	FIXTURE(getpid());
	struct stack_fixture forked = fixture;
	uint64_t address = in_libc("strdup");
	const struct location *location = stack_fixture_locate(&fixture, address);

	forked.space = address_space_copy(fixture.space);
	ck_assert_ptr_eq(stack_fixture_locate(&forked, address), location);
	address_space_map(forked.space, address, 1, 0, NULL);
	ck_assert_str_eq(function_at(&forked, address), "");
	ck_assert_str_eq(function_at(&fixture, address), "strdup");
	address_space_free(forked.space);
}

TEST(file_is_one_image_until_it_changes)
{
	FIXTURE(0);
	CLEANUP(close) int fd = copy_of_libc();
	struct image *image = image_cache_get(fixture.cache, fd, "/libc.so.6", 0);

	ck_assert_ptr_eq(image_cache_get(fixture.cache, fd, "/libc.so.6", 0), image);
	ck_assert_int_eq(file_write_all(fd, "", 1), 0);
	ck_assert_ptr_ne(image_cache_get(fixture.cache, fd, "/libc.so.6", 0), image);
}

TEST(deleted_files_keep_their_names_and_no_descriptor)
{
	FIXTURE(getpid());
	int lowest_free = dup(STDERR_FILENO);

	close(lowest_free);

	int fd = copy_of_libc();
	uint64_t address = map_libc(&fixture, fd);

	close(fd);
	ck_assert_str_eq(function_at(&fixture, address), "strdup");
	for (int i = 0; i < 4; i++)
		ck_assert_int_eq(dup(STDERR_FILENO), lowest_free + i);
}

TEST(file_that_shrinks_loses_its_names_and_nothing_else)
{
	FIXTURE(getpid());
	CLEANUP(close) int fd = copy_of_libc();
	uint64_t address = map_libc(&fixture, fd);

	ck_assert_int_eq(ftruncate(fd, 0), 0);
	ck_assert_str_eq(function_at(&fixture, address), "");
	ck_assert_str_eq(function_at(&fixture, in_libc("strdup")), "strdup");
}

TEST(file_that_shrinks_after_it_was_read_is_harmless)
{
	FIXTURE(getpid());
	CLEANUP(close) int fd = copy_of_libc();
	uint64_t address = map_libc(&fixture, fd);

	ck_assert_str_eq(function_at(&fixture, address), "strdup");
	ck_assert_int_eq(ftruncate(fd, 4096), 0);
	ck_assert_uint_ne(stack_fixture_locate(&fixture, address + 4096)->module, MODULE_NONE);
	ck_assert_str_eq(function_at(&fixture, address), "strdup");
}
