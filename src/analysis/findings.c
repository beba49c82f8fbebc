// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/findings.h"

#include <string.h>

#include "util/buffer.h"
#include "util/text.h"

#define INCOMPLETE_LABEL "incomplete recording"

int findings_init(struct findings *findings, const struct findings_options *options,
		  struct error *err)
{
	findings->naming_options = options->naming;
	findings->catalog = catalog_new();
	if (findings->catalog)
		findings->replay = replay_new(findings->catalog, &options->filter);
	if (!findings->replay)
		return error_no_memory(err);
	if (options->chains)
		findings->chain_finder = chains_new(findings->replay);
	if (options->trends)
		findings->trend_finder = trends_new(findings->replay);
	if ((options->chains && !findings->chain_finder) ||
	    (options->trends && !findings->trend_finder))
		return error_no_memory(err);
	return 0;
}

void findings_fini(struct findings *findings)
{
	notes_fini(&findings->hints);
	notes_fini(&findings->warnings);
	vector_fini(&findings->trends);
	vector_fini(&findings->chains);
	vector_fini(&findings->sites);
	naming_free(findings->naming);
	trends_free(findings->trend_finder);
	chains_free(findings->chain_finder);
	suppressions_fini(&findings->suppressions);
	replay_free(findings->replay);
	catalog_free(findings->catalog);
}

static int hint_at_idle_skips(struct findings *findings)
{
	const struct naming_options *options = &findings->naming_options;

	for (size_t i = 0; i < options->skip_count; i++)
		if (!naming_skip_matched(findings->naming, i) &&
		    notes_add(
			    &findings->hints,
			    "--skip '%s' matches no function; in a pattern only *, ^ and $ are special",
			    options->skip[i]))
			return -ENOMEM;
	return 0;
}

int findings_conclude(struct findings *findings, enum figure by, struct error *err)
{
	const struct replay *replay = findings->replay;
	struct naming *naming = naming_new(replay, &findings->naming_options);

	findings->naming = naming;
	if (!naming || sites_rank(&findings->sites, replay, by) ||
	    suppressions_apply(&findings->suppressions, replay, &findings->sites) ||
	    (findings->chain_finder &&
	     chains_rank(findings->chain_finder, naming, &findings->chains)) ||
	    (findings->trend_finder &&
	     trends_rank(findings->trend_finder, naming, &findings->trends)) ||
	    notes_add_warnings(&findings->warnings, replay) ||
	    notes_add_hints(&findings->hints, replay) || hint_at_idle_skips(findings))
		return error_no_memory(err);
	return 0;
}

const char *findings_caveat(const struct findings *findings)
{
	bool complete = replay_is_complete(findings->replay);

	if (findings_are_estimates(findings))
		return complete ? GROWTH_LABEL : GROWTH_LABEL ", " INCOMPLETE_LABEL;
	return complete ? NULL : INCOMPLETE_LABEL;
}

char *findings_command(const struct findings *findings)
{
	CLEANUP(buffer_fini) struct buffer line = { 0 };

	vector_for_each(word, &findings->catalog->run.command) {
		const char *text = catalog_string(findings->catalog, *word);

		if (line.bytes.count)
			buffer_u8(&line, ' ');
		buffer_append(&line, text, strlen(text));
	}
	buffer_string(&line, line.bytes.count ? "" : "(unknown command)");
	return line.failed ? NULL : text_printable((const char *)line.bytes.items);
}
