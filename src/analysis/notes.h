// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_NOTES_H
#define MEMPROBE_ANALYSIS_NOTES_H

/* What a reader should be told beside the figures, as sentences that every format can show. */

#include "analysis/replay.h"

/* The label that goes on every view of a recording made in growth mode. */
#define GROWTH_LABEL "estimate of resident growth"

/* Untrusted bytes. All zeroes is empty. */
struct notes {
	VECTOR(char *) lines;
};

void notes_fini(struct notes *notes);

/* These append, and return 0 or -ENOMEM. */

int notes_add(struct notes *notes, const char *format, ...) PRINTF_LIKE(2);

/* Why the figures may be wrong, or are all zero. There is none for a sound recording. */
int notes_add_warnings(struct notes *notes, const struct replay *replay);

/* What this view of the program leaves out, and how to see it. */
int notes_add_hints(struct notes *notes, const struct replay *replay);

static inline void cleanup_notes_fini(struct notes *notes)
{
	notes_fini(notes);
}

#endif
