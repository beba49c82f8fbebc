// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CAPTURE_TRACE_FORMAT_H
#define MEMPROBE_CAPTURE_TRACE_FORMAT_H

/* The layout of a trace event's raw data, from the text of its tracefs format file. */

#include "util/cleanup.h"
#include "util/cursor.h"
#include "util/error.h"

struct trace_format;

/* An integer, or an array of them. `size` is 0 for a field that the event lacks. */
struct trace_field {
	uint32_t offset;
	uint32_t size; /* of one element */
};

int trace_format_parse(const char *text, size_t length, struct trace_format **result,
		       struct error *err);
void trace_format_free(struct trace_format *format);
DEFINE_CLEANUP(struct trace_format *, trace_format_free)

const char *trace_format_name(const struct trace_format *format);
uint32_t trace_format_id(const struct trace_format *format);
struct trace_field trace_format_field(const struct trace_format *format, const char *name);

/* False if the event lacks the field or the data is too short. `element` is 0 but in an array. */
bool trace_format_read(const struct trace_format *format, struct trace_field field, size_t element,
		       struct cursor raw, uint64_t *value);

#endif
