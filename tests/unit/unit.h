// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_TESTS_UNIT_H
#define MEMPROBE_TESTS_UNIT_H

#include <check.h>
#include <stdint.h>

void unit_register(const char *file, const TTest *const *test);

/*
 * Defines a test: `TEST(names_the_behaviour) { ... }`. Each file is a suite named after it, so
 * CK_RUN_SUITE=hash_table runs tests/unit/hash_table.c alone.
 */
#define TEST(name)                                                     \
	static void name##_body(void);                                 \
	START_TEST(name)                                               \
	{                                                              \
		name##_body();                                         \
	}                                                              \
	END_TEST                                                       \
	__attribute__((constructor)) static void name##_register(void) \
	{                                                              \
		unit_register(__FILE__, &(name));                      \
	}                                                              \
	static void name##_body(void)

/* The next of a repeatable series, for property tests. Each test starts from the same seed. */
uint64_t unit_random(void);

#endif
