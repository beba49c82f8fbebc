// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_TESTS_STACK_FIXTURE_H
#define MEMPROBE_TESTS_STACK_FIXTURE_H

#include <sys/types.h>

#include "stack/address_space.h"

struct stack_fixture {
	struct catalog *catalog;
	struct image_cache *cache;
	struct address_space *space;
};

/* With the process's executable mappings, or with none for pid 0. */
struct stack_fixture stack_fixture_new(pid_t pid);
void stack_fixture_fini(struct stack_fixture *fixture);

static inline void cleanup_stack_fixture_fini(struct stack_fixture *fixture)
{
	stack_fixture_fini(fixture);
}

struct image *stack_fixture_image(const struct stack_fixture *fixture, const char *path);

const struct location *stack_fixture_locate(const struct stack_fixture *fixture, uint64_t address);

/* The function that holds a location, rather than one inlined there. */
const char *stack_fixture_function(const struct stack_fixture *fixture,
				   const struct location *location);

#endif
