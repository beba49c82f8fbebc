// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "analysis/pattern.h"
#include "scene.h"
#include "unit.h"
#include "util/macros.h"

TEST(patterns_match_as_the_sanitizers_do)
{
	ck_assert(pattern_matches("cache", "the_cache_fill"));
	ck_assert(pattern_matches("^the*fill$", "the_cache_fill"));
	ck_assert(pattern_matches("a*a$", "a_a_a"));
	ck_assert(pattern_matches("operator[]", "Map::operator[](int)"));
	ck_assert(pattern_matches("*", "x"));
	ck_assert(!pattern_matches("*", ""));
	ck_assert(!pattern_matches("^cache", "the_cache"));
	ck_assert(!pattern_matches("^fill$", "fill_fill"));
	ck_assert(!pattern_matches("ab*b$", "ab"));
	ck_assert(!pattern_matches("Cache", "cache"));
}

TEST(files_read_alike_however_they_were_saved)
{
	static const char *const texts[] = {
		"leak:one\nleak:f(int)::{lambda#1}\n",
		"\xef\xbb\xbfleak:one\r\n\r\nleak:f(int)::{lambda#1}",
		"# known\r\tLEAK : one  # why\rLeak:f(int)::{lambda#1} \r",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		CLEANUP(suppressions_fini) struct suppressions parsed = { 0 };
		struct error err;

		ck_assert_int_eq(suppressions_parse(&parsed, texts[i], strlen(texts[i]), "s", &err),
				 0);
		ck_assert_uint_eq(parsed.rules.count, 2);
		ck_assert_str_eq(parsed.rules.items[0].pattern, "one");
		ck_assert_str_eq(parsed.rules.items[1].pattern, "f(int)::{lambda#1}");
	}
}

static void assert_refused(const char *text, size_t size, const char *message)
{
	CLEANUP(suppressions_fini) struct suppressions parsed = { 0 };
	struct error err;

	ck_assert_int_lt(suppressions_parse(&parsed, text, size ?: strlen(text), "s", &err), 0);
	ck_assert_str_eq(err.message, message);
}

TEST(mistakes_are_named_with_their_line)
{
	assert_refused("leak:a\r\n\r\nrace:b\r\n", 0, "s:3: expected 'leak:PATTERN', not 'race:b'");
	assert_refused("leaky\n", 0, "s:1: expected 'leak:PATTERN', not 'leaky'");
	assert_refused("leak: # none\n", 0, "s:1: 'leak:' has no pattern");
	assert_refused("\xff\xfel\0e\0", 6, "'s' holds NUL bytes: it is binary, or UTF-16");
}

TEST(too_many_rules_are_refused)
{
	static char text[(SUPPRESSIONS_MAX_RULES + 1) * sizeof("leak:a")];

	for (size_t at = 0; at < sizeof(text); at++)
		text[at] = "leak:a\n"[at % sizeof("leak:a")];
	assert_refused(text, sizeof(text), "s:10001: there are more than 10000 suppressions");
}

TEST(the_buffers_of_forgotten_files_are_not_one_time_blocks)
{
	CLEANUP(scene_fini) struct scene scene;
	struct error err;

	scene_init(&scene, NULL);
	ck_assert_int_eq(suppressions_add_built_in(&scene.findings.suppressions, &err), 0);
	for (int file = 0; file < 2; file++)
		scene_allocate(&scene, scene_stack(&scene, "malloc|_IO_file_doallocate|log"), 4096);
	scene_finish(&scene);
	ck_assert_uint_eq(scene.findings.suppressions.bytes, 0);
}

TEST(rules_match_any_frame_but_built_in_ones_stop_at_the_program)
{
	static const char *const stacks[] = {
		"malloc|inner|by_function|main",
		"malloc|a;/src/by_file.c|main",
		"malloc|b;;/lib/libby_module.so|main",
		"malloc|_IO_file_doallocate|puts;;/lib/libc.so.6|main",
		"malloc|constructor|call_init;;/lib/ld-linux-x86-64.so.2",
	};
	const char rules[] = "leak:by_function\nleak:by_file.c\nleak:libby_module\nleak:inner";
	CLEANUP(scene_fini) struct scene scene;
	struct suppressions *suppressions = &scene.findings.suppressions;
	struct error err;

	scene_init(&scene, NULL);
	ck_assert_int_eq(suppressions_parse(suppressions, rules, strlen(rules), "s", &err), 0);
	ck_assert_int_eq(suppressions_add_built_in(suppressions, &err), 0);
	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++)
		scene_allocate(&scene, scene_stack(&scene, stacks[i]), 1 << i);
	scene_finish(&scene);
	ck_assert_uint_eq(suppressions->bytes, 15);
	ck_assert_uint_eq(suppressions->rules.items[0].bytes, 1);
	ck_assert_uint_eq(suppressions->rules.items[3].bytes, 0);
	ck_assert_uint_eq(replay_totals(scene.findings.replay).unfreed_bytes, 31);
}
