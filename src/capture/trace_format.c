// SPDX-License-Identifier: GPL-2.0-only
#include "capture/trace_format.h"

#include <event-parse.h>

struct trace_format {
	struct tep_handle *parser;
	struct tep_event *event;
};

int trace_format_parse(const char *text, size_t length, struct trace_format **result,
		       struct error *err)
{
	CLEANUP(trace_format_free) struct trace_format *format = calloc(1, sizeof(*format));

	if (format)
		format->parser = tep_alloc();
	if (!format || !format->parser)
		return error_no_memory(err);
	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_file_bigendian(format->parser, tep_is_bigendian());
	tep_set_long_size(format->parser, sizeof(long));

	/* Only the fields matter, and the rest is a language that a damaged file could abuse. */
	const char *print_format = memmem(text, length, "print fmt:", strlen("print fmt:"));
	CLEANUP(free) char *fields = NULL;

	if (asprintf(&fields, "%.*sprint fmt: \"\"\n",
		     (int)(print_format ? (size_t)(print_format - text) : length), text) < 0) {
		fields = NULL;
		return error_no_memory(err);
	}
	if (tep_parse_format(format->parser, &format->event, fields, strlen(fields), "memprobe"))
		return error_explain(err, EBADMSG, "the format of a trace event is damaged");
	*result = TAKE(format);
	return 0;
}

void trace_format_free(struct trace_format *format)
{
	if (!format)
		return;
	tep_free(format->parser);
	free(format);
}

const char *trace_format_name(const struct trace_format *format)
{
	return format->event->name;
}

uint32_t trace_format_id(const struct trace_format *format)
{
	return format->event->id;
}

struct trace_field trace_format_field(const struct trace_format *format, const char *name)
{
	const struct tep_format_field *field = tep_find_any_field(format->event, name);

	if (!field || field->offset < 0 || field->size <= 0)
		return (struct trace_field){ 0 };

	uint32_t size = field->arraylen ? field->size / field->arraylen : (uint32_t)field->size;
	bool is_integer = size == 1 || size == 2 || size == 4 || size == 8;

	return (struct trace_field){ field->offset, is_integer ? size : 0 };
}

bool trace_format_read(const struct trace_format *format, struct trace_field field, size_t element,
		       struct cursor raw, uint64_t *value)
{
	uint64_t aligned;

	if (!field.size || !cursor_skip(&raw, field.offset + element * field.size) ||
	    !cursor_copy(&raw, &aligned, field.size))
		return false;
	*value = tep_read_number(format->parser, &aligned, field.size);
	return true;
}
