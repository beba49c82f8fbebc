// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "unit.h"
#include "util/buffer.h"
#include "util/cleanup.h"
#include "util/cursor.h"
#include "util/hash_table.h"
#include "util/interner.h"
#include "util/text.h"
#include "util/units.h"

TEST(hash_table_agrees_with_an_array)
{
	CLEANUP(hash_table_fini) struct hash_table table = HASH_TABLE_OF(uint64_t);
	uint64_t model[500] = { 0 };
	size_t expected = 0, seen = 0;

	for (uint64_t step = 1; step < 50000; step++) {
		uint64_t key = unit_random() % 500;

		if (unit_random() % 2) {
			*(uint64_t *)hash_table_insert(&table, key * 16, NULL) = step;
			model[key] = step;
		} else {
			if (hash_table_remove(&table, key * 16) != (model[key] != 0))
				ck_abort_msg("wrong removal at step %lu", (unsigned long)step);
			model[key] = 0;
		}
	}
	for (size_t key = 0; key < 500; key++)
		expected += model[key] != 0;
	hash_table_for_each(uint64_t, value, &table) {
		ck_assert_uint_eq(*value, model[hash_table_key(value) / 16]);
		seen++;
	}
	ck_assert_uint_eq(seen, expected);
	ck_assert_uint_eq(table.count, expected);
}

TEST(interner_numbers_distinct_strings)
{
	CLEANUP(interner_fini) struct interner interner = { 0 };
	uint32_t first, second, again;

	ck_assert(!interner_find(&interner, "a", 1, &again));
	ck_assert_int_eq(interner_add(&interner, "ab", 2, &first), 0);
	ck_assert_int_eq(interner_add(&interner, "ab", 1, &second), 0);
	ck_assert_int_eq(interner_add(&interner, "abc", 2, &again), 0);
	ck_assert_uint_eq(first, 0);
	ck_assert_uint_eq(second, 1);
	ck_assert_uint_eq(again, first);
	ck_assert_str_eq(interner_get(&interner, second)->bytes, "a");
}

TEST(cursor_reads_what_a_buffer_wrote_and_no_more)
{
	CLEANUP(buffer_fini) struct buffer buffer = { 0 };
	const char *text;
	uint64_t number;

	buffer_varint(&buffer, UINT64_MAX);
	buffer_string(&buffer, "name");
	buffer_u8(&buffer, 0x80);

	struct cursor cur = cursor_over(buffer.bytes.items, buffer.bytes.count);

	ck_assert(cursor_varint(&cur, &number) && number == UINT64_MAX);
	ck_assert(cursor_string(&cur, &text));
	ck_assert_str_eq(text, "name");
	ck_assert(!cursor_string(&cur, &text));
	ck_assert(!cursor_u64(&cur, &number));
	ck_assert(!cursor_varint(&cur, &number));
}

TEST(printable_text_has_no_controls_or_stray_bytes)
{
	CLEANUP(free) char *text = text_printable("a\033[2J\n\xff \xc3\xa9\xc2\x9b");

	ck_assert_str_eq(text, "a\\x1b[2J\\x0a\\xff \xc3\xa9\\xc2\\x9b");
}

TEST(quantities_are_read_as_people_write_them)
{
	uint64_t value;

	ck_assert(units_parse_bytes("1.5 MiB", &value) && value == 1572864);
	ck_assert(units_parse_bytes("64K", &value) && value == 65536);
	ck_assert(units_parse_duration("0.25", &value) && value == 250000000);
	ck_assert(!units_parse_bytes("-1", &value));
	ck_assert(!units_parse_bytes("1e3", &value));
	ck_assert(!units_parse_bytes("99999999999T", &value));
	ck_assert(!units_parse_duration("", &value));
	ck_assert(!units_parse_count("12x", &value));
}

TEST(quantities_are_written_for_people)
{
	ck_assert_str_eq(units_bytes(1023).text, "1023 B");
	ck_assert_str_eq(units_bytes(1048575).text, "1.0 MiB");
	ck_assert_str_eq(units_count(1234567).text, "1,234,567");
}
