// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/pattern.h"

#include <string.h>

bool pattern_matches(const char *pattern, const char *text)
{
	bool anchored = *pattern == '^';

	/* Most patterns tried are anchored and fail at once. */
	if (!*text || (anchored && pattern[1] != *text && pattern[1] != '*'))
		return false;
	for (pattern += anchored;; anchored = false) {
		size_t length = strcspn(pattern, "*"), left = strlen(text);
		bool last = !pattern[length];

		if (last && length && pattern[length - 1] == '$') {
			length--;
			return (anchored ? left == length : left >= length) &&
			       memcmp(text + left - length, pattern, length) == 0;
		}

		const char *found = memmem(text, left, pattern, length);

		if (!found || (anchored && found != text))
			return false;
		if (last)
			return true;
		text = found + length;
		pattern += length + 1;
	}
}
