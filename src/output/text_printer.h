// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_OUTPUT_TEXT_PRINTER_H
#define MEMPROBE_OUTPUT_TEXT_PRINTER_H

/* Shared by the files that write text, and by no others. Failures are kept in page->failed. */

#include "analysis/call_tree.h"
#include "output/text.h"

enum {
	SITE_COLUMN = 19, /* where names start, after an amount and its share */
	CALLERS_FOLLOWED = 12,
};

/* A site and then one line of its callers, with how much of it each accounts for. */
struct callers {
	uint32_t labels[CALLERS_FOLLOWED];
	uint64_t amounts[CALLERS_FOLLOWED];
	size_t count;
};

struct printer {
	struct page *page;
	const struct findings *findings;
	struct site_list sites; /* with suppressed blocks taken out of the unfreed figures */
	enum figure by;
	bool by_given;
	size_t top;
	const struct label *unnamed_site; /* the first that was shown as an address */
	bool reallocs_shown;
};

/* text_frames.c */

const char *text_figure_title(enum figure figure);

/* Starts a line with an amount and its share, up to SITE_COLUMN. */
void text_put_share(struct page *page, enum figure figure, uint64_t part, uint64_t whole);

/* The name and the source line of a site or a frame. */
void text_put_label(struct printer *printer, uint32_t label, enum grain grain);

/* A site's label and what it allocated through. */
void text_put_site(struct printer *printer, uint32_t stack);

/* As many as fit, each with its share where that drops. */
void text_put_callers(struct printer *printer, const struct callers *callers);

/* The site and the callers of a single stack. */
void text_put_stack(struct printer *printer, uint32_t stack);

/* Says how many rows --top left out, if any. */
void text_print_rest(struct page *page, size_t count, const char *noun);

/* Stands for the rows of an empty list. */
void text_print_none(struct page *page);

/* text_summary.c */

void text_put_command(struct page *page, const struct catalog *catalog);
void text_print_notes(struct page *page, const char *title, enum ink ink,
		      const struct notes *notes);
void text_print_summary(struct printer *printer);
void text_print_suppressions(struct printer *printer);
void text_print_hints(struct printer *printer);

/* The views, in text_sites.c, text_trees.c, text_tables.c, text_charts.c and text_patterns.c */

void text_print_overview(struct printer *printer);
void text_print_stacks(struct printer *printer);

void text_print_top_down(struct printer *printer);
void text_print_bottom_up(struct printer *printer);

void text_print_functions(struct printer *printer);
void text_print_lines(struct printer *printer);
void text_print_modules(struct printer *printer);
void text_print_threads(struct printer *printer);
void text_print_processes(struct printer *printer);

void text_print_sparklines(struct printer *printer);
void text_print_timeline(struct printer *printer);
void text_print_sizes(struct printer *printer);
void text_print_lifetimes(struct printer *printer);

void text_print_growing(struct printer *printer);
void text_print_reallocs(struct printer *printer);

#endif
