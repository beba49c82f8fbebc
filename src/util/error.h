// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_UTIL_ERROR_H
#define MEMPROBE_UTIL_ERROR_H

#include <errno.h>

/*
 * Why a call failed. Modules fill one in and return a negative errno; commands print it.
 * The text may hold untrusted bytes, which whoever prints it escapes.
 */
struct error {
	int code; /* a positive errno */
	char message[1024];
	char remedy[512]; /* empty when none is known */
};

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Sets "MESSAGE: strerror(code)" and returns -code. The code may have either sign. */
int error_set(struct error *err, int code, const char *format, ...) PRINTF_LIKE(3);

/* The same without strerror, for a message that states the cause itself. */
int error_explain(struct error *err, int code, const char *format, ...) PRINTF_LIKE(3);

/* Adds what the user can do about the error already set, and returns its negative code. */
int error_remedy(struct error *err, const char *format, ...) PRINTF_LIKE(2);

int error_no_memory(struct error *err);

#endif
