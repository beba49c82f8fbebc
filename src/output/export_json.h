// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_OUTPUT_EXPORT_JSON_H
#define MEMPROBE_OUTPUT_EXPORT_JSON_H

/* For the exports that write JSON. Values are NULL without memory. */

#include <jansson.h>

#include "analysis/findings.h"
#include "util/macros.h"

static inline json_int_t export_json_number(uint64_t value)
{
	return MIN(value, (uint64_t)INT64_MAX);
}

/* Untrusted bytes as a printable string. */
json_t *export_json_text(const char *bytes);

json_t *export_json_totals(struct totals totals);

/* The heap, the totals and whether they can be trusted. */
json_t *export_json_summary(const struct findings *findings);

/* Takes over the value, and writes it in ASCII that is safe inside HTML. Returns 0 or -ENOMEM. */
int export_json_write(FILE *out, json_t *value);

#endif
