// SPDX-License-Identifier: GPL-2.0-only
/* The views that list sites with their callers. */
#include <inttypes.h>

#include "analysis/frames.h"
#include "output/text_printer.h"
#include "util/macros.h"
#include "util/text.h"

enum {
	OVERVIEW_ROWS = 5,
	DETAILED_ROWS = 10,
};

/* Follows the caller that accounts for most, at each step. */
static void put_main_callers(struct printer *printer, const struct call_tree *tree,
			     const struct call_node *site, enum figure by)
{
	struct callers callers = { 0 };

	for (const struct call_node *node = site; node != tree->items;
	     node = &tree->items[node->first_child]) {
		callers.labels[callers.count] = node->label;
		callers.amounts[callers.count++] = totals_figure(&node->totals, by);
	}
	text_put_callers(printer, &callers);
}

static void print_other_figures(struct page *page, const struct totals *totals)
{
	page_pad_to(page, SITE_COLUMN);
	page_put(page, INK_FAINT, "%s of %s", page_counted(totals->allocations, "allocation").text,
		 units_bytes(totals->bytes).text);
	if (totals->temporary)
		page_put(page, INK_FAINT, ", %s temporary",
			 page_percent(totals->temporary, totals->allocations).text);
	if (totals->peak_bytes)
		page_put(page, INK_FAINT, ", %s at the peak", units_bytes(totals->peak_bytes).text);
	if (totals->unfreed_blocks)
		page_put(page, INK_FAINT, ", %s unfreed", units_bytes(totals->unfreed_bytes).text);
	page_end_line(page);
}

static uint64_t whole_of(const struct printer *printer, enum figure by)
{
	struct totals totals = replay_totals(printer->findings->replay);

	return totals_figure(&totals, by);
}

static void print_site(struct printer *printer, const struct call_tree *tree,
		       const struct call_node *site, enum figure by)
{
	struct page *page = printer->page;

	text_put_share(page, by, totals_figure(&site->totals, by), whole_of(printer, by));
	text_put_site(printer, site->stack);
	if (printer->by_given && site->first_child)
		page_end_line(page);
	put_main_callers(printer, tree, site, by);
	page_end_line(page);
	if (printer->by_given)
		print_other_figures(page, &site->totals);
}

static void print_section(struct printer *printer, enum figure by, size_t rows)
{
	const struct call_tree_options options = { .bottom_up = true,
						   .grain = GRAIN_LINE,
						   .by = by,
						   .nonzero_only = !printer->by_given,
						   .max_depth = CALLERS_FOLLOWED,
						   .split_by_via = true,
						   .max_expanded = rows };
	CLEANUP(vector_fini) struct call_tree tree = { 0 };
	struct page *page = printer->page;
	size_t count = 0;

	if (call_tree_build(&tree, &printer->sites, printer->findings->naming, &options)) {
		page->failed = true;
		return;
	}
	page_heading(page, "%s", text_figure_title(by));
	for (uint32_t at = tree.items[0].first_child;
	     at && totals_figure(&tree.items[at].totals, by); at = tree.items[at].next_sibling)
		if (count++ < rows)
			print_site(printer, &tree, &tree.items[at], by);
	if (!count)
		text_print_none(page);
	if (printer->by_given)
		text_print_rest(page, count - MIN(count, rows), "more site");
}

void text_print_overview(struct printer *printer)
{
	size_t rows = printer->top ?: printer->by_given ? DETAILED_ROWS : OVERVIEW_ROWS;

	if (!printer->by_given)
		text_print_sparklines(printer);
	print_section(printer, printer->by, rows);
	if (printer->by_given)
		return;
	print_section(printer, printer->by == FIGURE_PEAK ? FIGURE_UNFREED : FIGURE_PEAK, rows);
	if (!findings_are_estimates(printer->findings))
		print_section(printer, FIGURE_ALLOCATIONS, rows);
}

/* Nothing is shortened here, and a terminal wraps what is too long. */
static void print_whole_stack(struct printer *printer, uint32_t stack)
{
	const struct catalog *catalog = printer->findings->catalog;
	struct frame_walk walk = frame_walk_start(catalog, stack);
	struct page *page = printer->page;
	struct stack_frame frame;
	bool clip = page->clip;

	page->clip = false;
	while (frame_walk_next(&walk, &frame)) {
		page_put(page, INK_PLAIN, "    %s%s", frame.function, *frame.function ? "  " : "");
		if (*frame.file)
			page_put(page, INK_SOURCE, frame.line ? "%s:%u" : "%s", frame.file,
				 frame.line);
		else
			page_put(page, INK_FAINT, "%s%s0x%" PRIx64, text_file_name(frame.module),
				 *frame.module ? "+" : "", frame.offset);
		if (frame.inlined)
			page_put(page, INK_FAINT, "  (inlined)");
		page_end_line(page);
	}
	if (walk.rest.truncated) {
		page_put(page, INK_WARNING, "    [stack truncated]");
		page_end_line(page);
	}
	page->clip = clip;
}

void text_print_stacks(struct printer *printer)
{
	struct page *page = printer->page;
	size_t count = 0;

	page_heading(page, "%s, by whole stack", text_figure_title(printer->by));
	vector_for_each(site, &printer->sites) {
		uint64_t amount = totals_figure(&site->totals, printer->by);

		if (!amount || count++ >= printer->top)
			continue;
		if (count > 1)
			page_end_line(page);
		text_put_share(page, printer->by, amount, whole_of(printer, printer->by));
		text_put_site(printer, site->stack);
		page_end_line(page);
		print_other_figures(page, &site->totals);
		print_whole_stack(printer, site->stack);
	}
	if (!count)
		text_print_none(page);
	text_print_rest(page, count - MIN(count, printer->top), "more stack");
}
