// SPDX-License-Identifier: GPL-2.0-only
#include "output/export.h"

#include <string.h>

void export_markup(FILE *out, const char *printable, size_t size)
{
	for (const char *at = printable; at < printable + size; at++) {
		if (strchr("<>&\"'", *at))
			fprintf(out, "&#%d;", *at);
		else
			fputc(*at, out);
	}
}
