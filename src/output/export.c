// SPDX-License-Identifier: GPL-2.0-only
#include "output/export.h"

#include <string.h>

#include "util/buffer.h"
#include "util/text.h"

#define INCOMPLETE_LABEL "incomplete recording"

const char *export_caveat(const struct findings *findings)
{
	bool complete = replay_is_complete(findings->replay);

	if (findings_are_estimates(findings))
		return complete ? GROWTH_LABEL : GROWTH_LABEL ", " INCOMPLETE_LABEL;
	return complete ? NULL : INCOMPLETE_LABEL;
}

char *export_command(const struct findings *findings)
{
	CLEANUP(buffer_fini) struct buffer line = { 0 };

	vector_for_each(word, &findings->catalog->run.command) {
		const char *text = catalog_string(findings->catalog, *word);

		if (line.bytes.count)
			buffer_u8(&line, ' ');
		buffer_append(&line, text, strlen(text));
	}
	buffer_string(&line, line.bytes.count ? "" : "(unknown command)");
	return line.failed ? NULL : text_printable((const char *)line.bytes.items);
}

void export_markup(FILE *out, const char *printable, size_t size)
{
	for (const char *at = printable; at < printable + size; at++) {
		if (strchr("<>&\"'", *at))
			fprintf(out, "&#%d;", *at);
		else
			fputc(*at, out);
	}
}
