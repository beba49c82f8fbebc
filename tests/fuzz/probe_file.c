// SPDX-License-Identifier: GPL-2.0-only
/* Reads the input as a user's probe file, which is taken whole or not at all. */
#include <string.h>

#include "fuzz.h"
#include "probe/allocator.h"

static void inspect(const struct allocator *allocator)
{
	REQUIRE(allocator->name && allocator->heap && *allocator->heap);
	vector_for_each(function, &allocator->functions) {
		REQUIRE(*function->symbol);
		for (enum role role = 0; role < ROLES; role++)
			REQUIRE(function->arguments[role].position < MAX_ARGUMENTS);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(definitions_free) struct definitions *definitions = calloc(1, sizeof(*definitions));
	CLEANUP(free) char *text = strndup((const char *)data, size);
	struct error err = { 0 };

	if (definitions_parse(definitions, "input", text, false, &err))
		REQUIRE(!strncmp(err.message, "input", 5) && !definitions->allocators.count);
	vector_for_each(allocator, &definitions->allocators)
		inspect(allocator);
	definitions_expect_library(definitions, "libpool.so.1");
	return 0;
}
