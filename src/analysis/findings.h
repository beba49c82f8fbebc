// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_FINDINGS_H
#define MEMPROBE_ANALYSIS_FINDINGS_H

/* One recording and everything worked out from it: what the report's writers are given. */

#include "analysis/chains.h"
#include "analysis/notes.h"
#include "analysis/suppressions.h"
#include "analysis/trends.h"

struct findings_options {
	struct replay_filter filter;
	struct naming_options naming;
	bool chains;
	bool trends;
};

/* All zeroes is empty. */
struct findings {
	struct catalog *catalog;
	struct replay *replay;
	struct suppressions suppressions; /* the caller adds the rules */
	struct naming_options naming_options;
	struct chains *chain_finder;
	struct trends *trend_finder;

	/* Set by findings_conclude. */
	struct naming *naming;
	struct site_list sites;
	struct chain_list chains;
	struct trend_list trends;
	struct notes warnings;
	struct notes hints;
};

/* Readies the catalog and the replay for a source. */
int findings_init(struct findings *findings, const struct findings_options *options,
		  struct error *err);
void findings_fini(struct findings *findings);

/* Call once the replay is finished. */
int findings_conclude(struct findings *findings, enum figure by, struct error *err);

/* "estimate of resident growth", "incomplete recording", both, or NULL for exact figures. */
const char *findings_caveat(const struct findings *findings);

/* The recorded command on one printable line, for the caller to free. NULL without memory. */
char *findings_command(const struct findings *findings);

static inline bool findings_are_estimates(const struct findings *findings)
{
	return findings->catalog->run.mode == MODE_GROWTH;
}

static inline void cleanup_findings_fini(struct findings *findings)
{
	findings_fini(findings);
}

#endif
