// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_IMPORT_FTRACE_LINE_H
#define MEMPROBE_IMPORT_FTRACE_LINE_H

/* One event in the text of tracefs's trace and trace_pipe, or of `trace-cmd report`. */

#include <stdbool.h>
#include <stdint.h>

/* "NAME-TID (PID) [CPU] FLAGS TIME: EVENT: FIELDS", where the pid and the flags are optional. */
struct ftrace_line {
	const char *task_name;
	uint32_t tid;
	uint32_t pid; /* 0 when not shown */
	uint64_t time_ns;
	const char *event; /* empty for an entry that is no event */
	const char *fields;
};

/* Cuts the text into the line's strings if it is such a line, and leaves it alone if not. */
bool ftrace_line_parse(char *text, struct ftrace_line *line);

/* Finds "NAME=NUMBER". Returns 1, 0 if the line has no such field, or -1 if it is no number. */
int ftrace_line_field(const struct ftrace_line *line, const char *name, uint64_t *value);

#endif
