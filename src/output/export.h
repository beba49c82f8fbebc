// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_OUTPUT_EXPORT_H
#define MEMPROBE_OUTPUT_EXPORT_H

/* What `export` asks of a format, and what the formats share. */

#include <stdio.h>

#include "analysis/findings.h"

/* One run of one format. */
struct export_job {
	FILE *out; /* the caller checks it for errors; nothing is buffered in it at `begin` */
	const struct findings *findings;
	enum figure by; /* settled before `finish` */
	bool by_given;
	bool bottom_up;
	uint64_t html_bytes; /* the size that the HTML report should stay within */
	uint64_t large_bytes; /* an allocation of this size deserves an event of its own */

	/* For the format to set. */
	void *state;
	struct sink *sink; /* takes every event, after the replay */
	struct notes remarks; /* what the user should know about this export */
};

/* Only `finish` is required. */
struct export_format {
	const char *name;
	const char *suffix; /* of a file's name */
	const char *reader; /* what opens the file, or NULL */
	bool binary;
	bool unfolded; /* as if --no-fold were given */

	/* Before the first event. The catalog is empty, and the replay can still be observed. */
	int (*begin)(struct export_job *job, struct error *err);
	/* Once the findings are concluded. */
	int (*finish)(struct export_job *job, struct error *err);
	/* Releases a state that is not NULL. */
	void (*release)(void *state);
};

extern const struct export_format export_html;
extern const struct export_format export_svg;
extern const struct export_format export_folded;
extern const struct export_format export_pprof;
extern const struct export_format export_chrome;
extern const struct export_format export_massif;
extern const struct export_format export_heaptrack;
extern const struct export_format export_perf;
extern const struct export_format export_perf_pipe;

/* Writes printable text so that it stays text in XML and HTML, between tags or in quotes. */
void export_markup(FILE *out, const char *printable, size_t size);

#endif
