// SPDX-License-Identifier: GPL-2.0-only
#include "util/text.h"

#include <stdlib.h>
#include <string.h>
#include <unictype.h>
#include <unistr.h>

void text_print(FILE *out, const char *bytes)
{
	const uint8_t *at = (const uint8_t *)bytes;

	while (*at) {
		ucs4_t character;
		int length = u8_strmbtouc(&character, at);

		/* Format characters include those that reorder the text around them. */
		if (length > 0 && uc_is_print(character) &&
		    !uc_is_general_category(character, UC_FORMAT)) {
			fwrite(at, 1, length, out);
			at += length;
		} else {
			fprintf(out, "\\x%02x", *at++);
		}
	}
}

char *text_printable(const char *bytes)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	text_print(out, bytes);
	if (fclose(out)) {
		free(text);
		return NULL;
	}
	return text;
}

char *text_shell_word(const char *word)
{
	static const char inner_quote[] = "'\\''";

	if (*word && !strpbrk(word, " \t\n!\"#$&'()*;<>?[\\]^`{|}~"))
		return strdup(word);

	char *quoted = malloc(strlen(word) * strlen(inner_quote) + sizeof("''")), *end = quoted;

	if (!quoted)
		return NULL;
	*end++ = '\'';
	for (; *word; word++)
		end = *word == '\'' ? stpcpy(end, inner_quote) : mempcpy(end, word, 1);
	memcpy(end, "'", sizeof("'"));
	return quoted;
}

const char *text_file_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);

	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}
