// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_SUPPRESSIONS_H
#define MEMPROBE_ANALYSIS_SUPPRESSIONS_H

/* Rules that excuse unfreed blocks, as memprobe-suppressions(5) describes. */

#include "analysis/sites.h"

enum {
	SUPPRESSIONS_MAX_FILE_SIZE = 4 << 20,
	SUPPRESSIONS_MAX_RULES = 10000,
};

struct suppression {
	char *pattern;
	bool built_in;
	bool once_per_process; /* more blocks than that at one site are not what it is for */
	uint64_t bytes; /* what it excused */
	uint64_t blocks;
};

/* All zeroes is empty. */
struct suppressions {
	VECTOR(struct suppression) rules;
	bool has_user_rules;
	uint64_t bytes;
	uint64_t blocks;
};

void suppressions_fini(struct suppressions *suppressions);

/* These three append. `name` is for messages. */
int suppressions_parse(struct suppressions *suppressions, const char *text, size_t size,
		       const char *name, struct error *err);
int suppressions_load(struct suppressions *suppressions, const char *path, struct error *err);
int suppressions_add_built_in(struct suppressions *suppressions, struct error *err);

/*
 * Marks the sites whose unfreed blocks are excused and credits the first rule that matches each.
 * Their totals stay as they are. Returns 0 or -ENOMEM.
 */
int suppressions_apply(struct suppressions *suppressions, const struct replay *replay,
		       struct site_list *sites);

static inline void cleanup_suppressions_fini(struct suppressions *suppressions)
{
	suppressions_fini(suppressions);
}

#endif
