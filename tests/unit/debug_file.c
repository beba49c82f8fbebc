// SPDX-License-Identifier: GPL-2.0-only
#include "elf/debug_file.h"

#include <limits.h>

#include "unit.h"

static char folder[] = "/tmp/memprobe-test-XXXXXX";

static void shell(const char *commands)
{
	ck_assert_msg(system(commands) == 0, "failed: %s", commands);
}

/* Enters a new folder with `full` and `stripped`, and `other` from another source. */
static void build(const char *build_id)
{
	ck_assert(mkdtemp(folder) && chdir(folder) == 0);
	setenv("ID", build_id, true);
	shell("echo 'int f(void) { return 1; }' | cc -xc - -g -shared -Wl,--build-id=$ID -o full &&"
	      "echo 'int f(int a) { return a * a; }' | cc -xc - -g -shared -o other &&"
	      "strip full -o stripped");
}

static void remove_folder(void)
{
	setenv("FOLDER", folder, true);
	shell("rm -r \"$FOLDER\"");
}

static bool finds(struct debug_search search)
{
	CLEANUP(mapped_elf_free) struct mapped_elf *stripped = mapped_elf_from_path("stripped");
	CLEANUP(mapped_elf_free)
	struct mapped_elf *found = debug_file_find(stripped->elf, "/opt/stripped", &search);

	return found;
}

TEST(build_id_is_looked_up_under_a_root_and_checked)
{
	build("0x0123456789abcdef");
	shell("mkdir -p usr/lib/debug/.build-id/01; cp full usr/lib/debug/.build-id/01/23456789abcdef.debug");
	ck_assert(!finds((struct debug_search){ 0 }));
	ck_assert(finds((struct debug_search){ .roots = { NULL, folder } }));
	shell("cp other usr/lib/debug/.build-id/01/23456789abcdef.debug");
	ck_assert(!finds((struct debug_search){ .roots = { folder } }));
	remove_folder();
}

TEST(debuglink_is_looked_up_in_the_debug_tree)
{
	build("none");
	shell("objcopy --add-gnu-debuglink=full stripped && mkdir -p usr/lib/debug/opt");
	ck_assert(!finds((struct debug_search){ .roots = { folder } }));
	shell("mv full usr/lib/debug/opt");
	ck_assert(finds((struct debug_search){ .roots = { folder } }));
	remove_folder();
}

static void check_symbol_file(const char *build_id)
{
	build(build_id);
	ck_assert(finds((struct debug_search){ .symbol_file = "full" }));
	ck_assert(!finds((struct debug_search){ .symbol_file = "other" }));
	ck_assert(!finds((struct debug_search){ .symbol_file = "missing" }));
	remove_folder();
}

TEST(symbol_file_must_have_the_same_build_id)
{
	check_symbol_file("sha1");
}

TEST(symbol_file_without_a_build_id_must_have_the_same_layout)
{
	check_symbol_file("none");
}

/* Needs libdebuginfod1. A folder stands in for the server. */
TEST(debuginfod_is_asked_only_on_request)
{
	char url[PATH_MAX];

	build("0x0123456789abcdef");
	shell("mkdir -p buildid/0123456789abcdef && cp full buildid/0123456789abcdef/debuginfo");
	snprintf(url, sizeof(url), "file://%s", folder);
	setenv("DEBUGINFOD_URLS", url, true);
	setenv("DEBUGINFOD_CACHE_PATH", "cache", true);
	ck_assert(!finds((struct debug_search){ 0 }));
	ck_assert_int_ne(access("cache", F_OK), 0);
	ck_assert(finds((struct debug_search){ .debuginfod = true }));
	remove_folder();
}

static bool has_section(const char *path, const char *name)
{
	CLEANUP(mapped_elf_free) struct mapped_elf *file = mapped_elf_from_path(path);

	return mapped_elf_section(file->elf, name);
}

TEST(a_section_that_would_expand_a_thousandfold_is_passed_over)
{
	build("none");
	shell("truncate -s 17M large && truncate -s 16M small &&"
	      "objcopy --add-section .debug_ranges=large --add-section .debug_loc=small full &&"
	      "objcopy --compress-debug-sections=zlib-gabi full new &&"
	      "objcopy --compress-debug-sections=zlib-gnu full old");
	ck_assert(has_section("full", ".debug_ranges"));
	ck_assert(has_section("new", ".debug_loc") && !has_section("new", ".debug_ranges"));
	ck_assert(has_section("old", ".zdebug_loc") && !has_section("old", ".zdebug_ranges"));
	remove_folder();
}

static bool reads_embedded(const char *size)
{
	setenv("SIZE", size, true);
	shell("cp full padded && truncate -s $SIZE padded && xz -0 -T1 -f padded &&"
	      "objcopy --add-section .gnu_debugdata=padded.xz stripped embedding");

	CLEANUP(mapped_elf_free) struct mapped_elf *file = mapped_elf_from_path("embedding");
	CLEANUP(mapped_elf_free) struct mapped_elf *embedded = debug_file_embedded(file->elf);

	return embedded;
}

TEST(embedded_symbols_past_the_limit_are_passed_over)
{
	build("none");
	ck_assert(reads_embedded("1M"));
	ck_assert(!reads_embedded("257M"));
	remove_folder();
}
