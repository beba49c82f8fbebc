// SPDX-License-Identifier: GPL-2.0-only
#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void error_format(struct error *err, int code, const char *format, va_list args)
{
	/* Formatted aside, because an argument may be the previous message. */
	char message[sizeof(err->message)];

	vsnprintf(message, sizeof(message), format, args);
	memcpy(err->message, message, strlen(message) + 1);
	err->code = code ? abs(code) : EIO;
	err->remedy[0] = '\0';
}

int error_set(struct error *err, int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	error_format(err, code, format, args);
	va_end(args);

	size_t used = strlen(err->message);

	snprintf(err->message + used, sizeof(err->message) - used, ": %s", strerror(err->code));
	return -err->code;
}

int error_explain(struct error *err, int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	error_format(err, code, format, args);
	va_end(args);
	return -err->code;
}

int error_remedy(struct error *err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(err->remedy, sizeof(err->remedy), format, args);
	va_end(args);
	return -err->code;
}

int error_no_memory(struct error *err)
{
	return error_explain(err, ENOMEM, "out of memory");
}
