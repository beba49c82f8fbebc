// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_UTIL_TEXT_H
#define MEMPROBE_UTIL_TEXT_H

#include <stdbool.h>
#include <stdio.h>

/*
 * Makes untrusted bytes safe to show: valid UTF-8 on one line, with control characters and stray
 * bytes spelled \xNN. The caller frees the result, which is NULL without memory.
 */
char *text_printable(const char *bytes);

/* Writes what text_printable gives. */
void text_print(FILE *out, const char *bytes);

/* The word as a shell needs it typed. The caller frees the result, which is NULL without memory. */
char *text_shell_word(const char *word);

/* The part of a path after its last slash. */
const char *text_file_name(const char *path);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

#endif
