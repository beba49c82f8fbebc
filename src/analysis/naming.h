// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_NAMING_H
#define MEMPROBE_ANALYSIS_NAMING_H

/*
 * Stacks as people want to read them: short names, and without the frames that are not the
 * user's concern. Those are the allocator function, standard libraries and start-up code, whatever
 * was asked to be skipped, and wrappers round the allocator, which are found from the figures.
 */

#include "analysis/replay.h"

/* How finely frames are told apart. */
enum grain {
	GRAIN_FUNCTION,
	GRAIN_LINE,
	GRAIN_MODULE,
	GRAIN_KINDS
};

/* A frame ready to show. The strings are printable and last as long as the naming. */
struct label {
	const char *name; /* the short name, or module+offset */
	const char *source; /* "file.c:12", or empty */
	const char *module; /* the file's name, or empty */
	uint32_t keys[GRAIN_KINDS]; /* equal for frames that are the same at that grain */
	bool unnamed;
	bool folded; /* wherever it stands; a wrapper is folded only at the inner end */
};

/* The labels that stand for no frame. */
enum {
	LABEL_NO_STACK,
	LABEL_TRUNCATED,
	LABEL_FIRST_FRAME /* the catalog's frames follow in order */
};

struct site_name {
	uint32_t label;
	/* The folded function that the site called, unless that is the allocator itself; or 0. */
	uint32_t via;
};

/* What is shown of one stack. All zeroes is empty; release it with vector_fini(&path->labels). */
struct path {
	/* Innermost first and never empty: the first names the site. May end in LABEL_TRUNCATED. */
	VECTOR(uint32_t) labels;
	uint32_t via; /* as in struct site_name */
};

struct naming_options {
	bool no_fold;
	const char *const *skip; /* patterns; they must outlive the naming */
	size_t skip_count;
};

struct naming;

/* Names what the replay has seen so far. `options` may be NULL. NULL without memory. */
struct naming *naming_new(const struct replay *replay, const struct naming_options *options);
void naming_free(struct naming *naming);
DEFINE_CLEANUP(struct naming *, naming_free)

/* Catches up with a replay that has gone on, in time that follows its sites. 0 or -ENOMEM. */
int naming_update(struct naming *naming);

/* For these three, the site must be no newer than the last update. */

/* The inner end of the site's path, without the cost of the rest. */
struct site_name naming_site(const struct naming *naming, uint32_t site);

/* Replaces `path`. Returns 0 or -ENOMEM. */
int naming_path(const struct naming *naming, uint32_t site, struct path *path);

/* A key shared by the sites named by one line, or by one line and its caller's. 0 or -ENOMEM. */
int naming_site_key(const struct naming *naming, uint32_t site, bool with_caller, uint64_t *key);

/* Whether one of the options' patterns has matched any frame. */
bool naming_skip_matched(const struct naming *naming, size_t nth);

/* Valid until the next update. */
const struct label *naming_label(const struct naming *naming, uint32_t label);

#endif
