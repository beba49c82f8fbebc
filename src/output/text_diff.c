// SPDX-License-Identifier: GPL-2.0-only
/* The text of `diff`: the totals side by side, then the functions that changed. */
#include "output/text_printer.h"
#include "util/macros.h"

enum {
	OVERVIEW_ROWS = 5,
	DETAILED_ROWS = 20,
};

static const char *const side_names[DIFF_SIDES] = { "Old", "New" };

static void put_change(struct page *page, const struct totals totals[DIFF_SIDES],
		       enum figure figure, int width)
{
	uint64_t old = totals_figure(&totals[DIFF_OLD], figure);
	uint64_t new = totals_figure(&totals[DIFF_NEW], figure);
	uint64_t distance = diff_distance(totals, figure);
	struct phrase change, share;

	if (!distance) {
		page_put(page, INK_FAINT, "%*s", width, "same");
		return;
	}
	snprintf(change.text, sizeof(change.text), "%c%s", new > old ? '+' : '-',
		 figure_amount(figure, distance).text);
	if (!old || !new)
		snprintf(share.text, sizeof(share.text), "%s", new ? "new" : "gone");
	else if (new / old >= 99)
		snprintf(share.text, sizeof(share.text), ">99x");
	else if (new / old >= 10)
		snprintf(share.text, sizeof(share.text), "%.0fx", (double)new / old);
	else
		snprintf(share.text, sizeof(share.text), "%s", page_percent(distance, old).text);
	page_put(page, new > old ? INK_BAD : INK_GOOD, "%*s", width, change.text);
	page_put(page, INK_FAINT, " %4s", share.text);
}

static void print_totals(struct page *page, const struct diff *diff)
{
	static const char *const titles[FIGURE_KINDS] = { "Peak", "Unfreed", "Allocations", "Bytes",
							  "Temporary" };
	struct totals totals[DIFF_SIDES];

	for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
		totals[side] = replay_totals(diff->sides[side]->replay);
		page_put(page, INK_PLAIN, "%s  ", side_names[side]);
		text_put_command(page, diff->sides[side]->catalog);
		page_end_line(page);
	}
	if (findings_are_estimates(diff->sides[DIFF_NEW]))
		page_wrap(page, INK_WARNING, "Growth mode: every figure is an " GROWTH_LABEL ".");
	page_end_line(page);
	page_put(page, INK_FAINT, "%25s%14s%14s", side_names[DIFF_OLD], side_names[DIFF_NEW],
		 "Change");
	page_end_line(page);
	for (enum figure figure = 0; figure < FIGURE_KINDS; figure++) {
		page_put(page, INK_PLAIN, "%-11s", titles[figure]);
		for (enum diff_side side = 0; side < DIFF_SIDES; side++)
			page_put(page, INK_PLAIN, "%14s",
				 figure_amount(figure, totals_figure(&totals[side], figure)).text);
		put_change(page, totals, figure, 14);
		page_end_line(page);
	}
	text_print_notes(page, "Warning (old)", INK_BAD, &diff->sides[DIFF_OLD]->warnings);
	text_print_notes(page, "Warning (new)", INK_BAD, &diff->sides[DIFF_NEW]->warnings);
}

/* Prints nothing where no function changed, and returns how many did. */
static size_t print_section(struct page *page, const struct diff *diff, enum figure by, size_t rows)
{
	CLEANUP(vector_fini) struct diff functions = { 0 };
	size_t count = 0;

	page->failed |= diff_by_function(&functions, diff, by) < 0;
	vector_for_each(entry, &functions) {
		struct printer printer = { .page = page, .findings = diff->sides[entry->side] };

		if (page->failed || !diff_distance(entry->totals, by) || count++ >= rows)
			continue;
		if (count == 1)
			page_heading(page, "%s", text_figure_title(by));
		put_change(page, entry->totals, by, 12);
		page_put(page, INK_PLAIN, "  ");
		text_put_stack(&printer, entry->stack);
		page_end_line(page);
	}
	text_print_rest(page, count - MIN(count, rows), "more function");
	return count;
}

int text_write_diff(struct page *page, const struct diff *diff, const struct text_options *options)
{
	size_t rows = options->top ?: options->by_given ? DETAILED_ROWS : OVERVIEW_ROWS;

	print_totals(page, diff);

	size_t changes = print_section(page, diff, options->by, rows);

	/* Bytes and temporaries follow the count, so they show only if nothing else moved. */
	for (enum figure by = 0; by < FIGURE_KINDS && !options->by_given; by++)
		if (by != options->by && (by <= FIGURE_ALLOCATIONS || !changes))
			changes += print_section(page, diff, by, rows);
	if (!diff->count)
		page_heading(page, "No differences.");
	else if (!changes)
		page_heading(page, "No function differs%s%s, though some stacks do: see --json.",
			     options->by_given ? " by " : "",
			     options->by_given ? figure_name(options->by) : "");
	return page->failed ? -ENOMEM : 0;
}
