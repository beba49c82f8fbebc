// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "probe/allocator.h"
#include "unit.h"
#include "util/macros.h"

static struct definitions *built_in(void)
{
	struct definitions *definitions;
	struct error err;

	ck_assert_msg(definitions_new(&definitions, &err) == 0, "%s", err.message);
	return definitions;
}

static const struct allocator *parse(struct definitions *definitions, const char *text)
{
	struct error err;

	ck_assert_msg(definitions_parse(definitions, "f.ini", text, false, &err) == 0, "%s",
		      err.message);
	return &definitions->allocators.items[definitions->allocators.count - 1];
}

TEST(spellings_of_one_file_read_alike)
{
	static const char *const texts[] = {
		"[pool]\nlibrary = a* b*\nrealloc = grow(_, ptr, size=n)\n",
		"\xef\xbb\xbf[pool]\r\nLIBRARY=a*,b*\r\n\r\nRealloc=grow(_,PTR,Size = n)",
		"[pool]\rlibrary: a*\rlibrary: b*\rrealloc: grow(_, ptr, size=n);\r",
		"[pool]\nheap = pool\xc2\xa0\nlibrary = \"a* b*\"\nrealloc = 'grow(_, ptr, size=n)'\n",
		"# ours\n [ pool ] ; x\n\tlibrary = a* b* # y\n\trealloc = grow ( _ , ptr , size=n )\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		CLEANUP(definitions_free) struct definitions *definitions = built_in();
		const struct allocator *pool = parse(definitions, texts[i]);
		const struct function_definition *grow = pool->functions.items;

		ck_assert_str_eq(pool->heap, "pool");
		ck_assert_uint_eq(pool->libraries.list.count, 2);
		ck_assert_uint_eq(pool->functions.count, 1);
		ck_assert_str_eq(grow->symbol, "grow");
		ck_assert_int_eq(grow->call, CALL_RESIZE);
		ck_assert_uint_eq(grow->arguments[ROLE_PTR].position, 1);
		ck_assert_str_eq(grow->arguments[ROLE_SIZE].parameter, "n");
	}
}

TEST(a_copy_of_a_built_in_file_is_a_valid_probe_file)
{
	CLEANUP(definitions_free) struct definitions *definitions = built_in();

	for (const struct built_in_file *file = built_in_files; file->name; file++)
		parse(definitions, file->text);
}

TEST(errors_give_file_line_and_cause)
{
	static const char *const cases[][2] = {
		{ "", "f.ini:1: the file defines no allocator" },
		{ "alloc = f(size)", "f.ini:1: 'alloc' comes before any section, such as [pool]" },
		{ "[a\nalloc = f(size)", "f.ini:1: expected '[section]' or 'key = value'" },
		{ "[a]\r\n\r\nf(size)", "f.ini:3: expected '[section]' or 'key = value'" },
		{ "[a]\naloc = f(size)", "f.ini:2: unknown key 'aloc'" },
		{ "[a]\nalloc =", "f.ini:2: 'alloc' has no value" },
		{ "[a]\nalloc = f", "f.ini:2: expected a function and its arguments, not 'f'" },
		{ "[a]\nalloc = f(size,)", "f.ini:2: unknown role '' in argument 2" },
		{ "[a]\nalloc = f(_)", "f.ini:2: 'alloc' needs a 'size' argument, and f has none" },
		{ "[a]\nalloc = f(ptr, size)", "f.ini:2: 'alloc' takes no 'ptr' argument" },
		{ "[a]\nalloc = f(size, size)", "f.ini:2: the role 'size' is given twice" },
		{ "[a]\nalloc = f(size=)", "f.ini:2: expected a parameter's name after 'size='" },
		{ "[a]\nalloc = f(size)\nfree = f(ptr)",
		  "f.ini:3: f is already defined on line 2" },
		{ "[a]\nlibrary = /lib/a.so", "f.ini:2: '/lib/a.so' is a path, not a file's name" },
		{ "[a]\nheap = mmap", "f.ini:2: the heap 'mmap' is kept for --mmap" },
		{ "[a]\nfree = f(ptr)\n[b]\nheap = b",
		  "f.ini:3: [b] has no alloc, realloc or free line" },
		{ "[a]\nalloc = f(_,_,_,_,_,_,_,_,_,_,_,_,_,_,_,_,size)",
		  "f.ini:2: a function may have at most 16 arguments" },
	};
	CLEANUP(definitions_free) struct definitions *definitions = built_in();
	size_t count = definitions->allocators.count;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ck_assert_int_lt(definitions_parse(definitions, "f.ini", cases[i][0], false, &err),
				 0);
		ck_assert_str_eq(err.message, cases[i][1]);
		ck_assert_uint_eq(definitions->allocators.count, count);
	}
}

TEST(a_long_line_is_refused_but_a_long_comment_is_not)
{
	CLEANUP(definitions_free) struct definitions *definitions = built_in();
	char text[2048];
	struct error err;

	snprintf(text, sizeof(text), "# %0900d\n[a]\nalloc = f%0181d(size)", 0, 0);
	ck_assert_uint_eq(strlen(parse(definitions, text)->functions.items->symbol), 182);
	snprintf(text, sizeof(text), "[a]\nalloc = f%0900d(size)", 0);
	ck_assert_int_eq(definitions_parse(definitions, "f.ini", text, false, &err), -EINVAL);
	ck_assert_str_eq(err.message, "f.ini:2: a line may hold at most 196 bytes");
}

TEST(an_endless_file_is_refused)
{
	CLEANUP(definitions_free) struct definitions *definitions = built_in();
	struct error err;

	ck_assert_int_eq(definitions_load(definitions, "/dev/zero", &err), -EFBIG);
}

TEST(a_damaged_file_is_read_whole_or_not_at_all)
{
	static const char sound[] = "[a]\nheap = h\nlibrary = x*\nalloc = f(out, count, size=n)\n"
				    "[b]\nfree = g(ptr)\n";

	for (int round = 0; round < 300; round++) {
		CLEANUP(definitions_free) struct definitions *definitions = built_in();
		size_t count = definitions->allocators.count;
		char text[sizeof(sound)];
		struct error err;

		memcpy(text, sound, sizeof(sound));
		for (int i = 0; i < 2; i++)
			text[unit_random() % strlen(sound)] =
				"[]=(),;#\r\n _\xff"[unit_random() % 13];

		bool failed = definitions_parse(definitions, "f.ini", text, false, &err);

		ck_assert(failed == (definitions->allocators.count == count));
	}
}

TEST(libraries_are_expected_by_name)
{
	CLEANUP(definitions_free) struct definitions *definitions = built_in();

	ck_assert(definitions_expect_library(definitions, "libjemalloc.so.2"));
	ck_assert(!definitions_expect_library(definitions, "libpool.so"));
	parse(definitions, "[a]\nlibrary = libpool.so*\nfree = f(ptr)");
	ck_assert(definitions_expect_library(definitions, "libpool.so"));
	ck_assert(!definitions_expect_library(definitions, "libz.so.1"));
}
