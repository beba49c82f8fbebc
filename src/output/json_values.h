// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_OUTPUT_JSON_VALUES_H
#define MEMPROBE_OUTPUT_JSON_VALUES_H

/* The pieces that JSON outputs are made of. Values are NULL without memory. */

#include <jansson.h>

#include "analysis/findings.h"
#include "util/macros.h"

static inline json_int_t json_of_number(uint64_t value)
{
	return MIN(value, (uint64_t)INT64_MAX);
}

/* Untrusted bytes as they are if they are UTF-8, and otherwise as json_of_printable gives them. */
json_t *json_of_bytes(const char *bytes);

/* Untrusted bytes as text to show. */
json_t *json_of_printable(const char *bytes);

json_t *json_of_notes(const struct notes *notes);

/* `baseline` may be NULL; otherwise the figures are changes from it. */
json_t *json_of_totals(const struct totals *totals, const struct totals *baseline);

/* The heap, the totals and whether they can be trusted. */
json_t *json_of_gist(const struct findings *findings);

/* Takes over the value, and writes it in ASCII that is safe inside HTML. Returns 0 or -ENOMEM. */
int json_write_embeddable(FILE *out, json_t *value);

#endif
