// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_OUTPUT_TEXT_H
#define MEMPROBE_OUTPUT_TEXT_H

/* The text of `report` and `diff`. Both return 0 or -ENOMEM; the caller checks the stream. */

#include "analysis/diff.h"
#include "output/text_page.h"

struct printer;

/* What follows the summary. */
struct text_view {
	const char *name;
	void (*print)(struct printer *printer);
	size_t default_top; /* 0 for all */
	bool needs_chains;
	bool needs_trends;
};

/* The first is the default, and a row without a name ends the table. */
extern const struct text_view text_views[];

struct text_options {
	const struct text_view *view;
	enum figure by;
	bool by_given; /* otherwise the default view has a section for each of several figures */
	size_t top; /* 0 for the view's own default */
};

int text_write_report(struct page *page, const struct findings *findings,
		      const struct text_options *options);

/* Has no views. */
int text_write_diff(struct page *page, const struct diff *diff, const struct text_options *options);

#endif
