// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_PATTERN_H
#define MEMPROBE_ANALYSIS_PATTERN_H

#include <stdbool.h>

/*
 * Matches as the sanitizers' suppressions do: anywhere in the text, with `*` for any run of
 * characters, a leading `^` for its start and a final `$` for its end. Empty text matches nothing.
 */
bool pattern_matches(const char *pattern, const char *text);

#endif
