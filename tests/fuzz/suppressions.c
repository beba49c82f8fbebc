// SPDX-License-Identifier: GPL-2.0-only
/* Reads the input as a suppression file, and then as a function's name for its rules to match. */
#include <string.h>

#include "analysis/pattern.h"
#include "analysis/short_name.h"
#include "analysis/suppressions.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(suppressions_fini) struct suppressions suppressions = { 0 };
	CLEANUP(free) char *text = strndup((const char *)data, size);
	CLEANUP(free) char *name = text ? short_name(text) : NULL;
	struct error err;

	if (!name || suppressions_parse(&suppressions, (const char *)data, size, "input", &err))
		return 0;
	vector_for_each(rule, &suppressions.rules) {
		pattern_matches(rule->pattern, name);
		/* Each rule is a piece of the text, so a plain one must be found there. */
		REQUIRE(strpbrk(rule->pattern, "^$") || pattern_matches(rule->pattern, text));
	}
	return 0;
}
