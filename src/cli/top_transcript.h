// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CLI_TOP_TRANSCRIPT_H
#define MEMPROBE_CLI_TOP_TRANSCRIPT_H

/*
 * Keeps a launched program off the terminal while `top` has it. Its output goes to a nameless file:
 * a pipe would make it wait for us, and kill it if it outlived us.
 */

#include "cli/session.h"

/* All zeroes is none. */
struct transcript {
	FILE *file;
	char tail[16 << 10];
};

/* Does session_prepare, with other files in place of the standard streams that are terminals. */
int transcript_prepare(struct transcript *transcript, struct session *session, struct error *err);

/* The end of what has been written, or NULL if there is no transcript. Drops what is too old. */
const char *transcript_tail(struct transcript *transcript);

/* Writes out what is kept, and releases the file. */
void transcript_close(struct transcript *transcript, FILE *screen);

#endif
