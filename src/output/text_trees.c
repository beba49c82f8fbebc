// SPDX-License-Identifier: GPL-2.0-only
/*
 * The call trees. A row limit is spent on the heaviest branches. Where a branch does not divide,
 * its frames stand under one another without indenting, and a long run of them is abridged.
 */
#include "output/text_printer.h"
#include "util/macros.h"

enum {
	RUN_KEPT = 3, /* frames left of an abridged run, from the end nearer the allocation */
	MAX_INDENTS = 24,
};

struct outline {
	struct printer *printer;
	const struct call_node *nodes;
	enum grain grain;
	bool bottom_up;
	bool abridge;
	uint64_t whole;
	uint64_t threshold; /* lighter nodes are left out */
	size_t rows_left;
	bool draw; /* otherwise rows are only counted */
	bool continues[MAX_INDENTS]; /* whether a sibling follows, at each indent */
};

static uint64_t weight_of(const struct outline *outline, uint32_t node)
{
	return totals_figure(&outline->nodes[node].totals, outline->printer->by);
}

/* The node if it is heavy enough to show, or 0. */
static uint32_t shown(const struct outline *outline, uint32_t node)
{
	return node && weight_of(outline, node) >= outline->threshold ? node : 0;
}

/* The child to show if there is just one, or 0. */
static uint32_t sole_child(const struct outline *outline, uint32_t node)
{
	uint32_t child = shown(outline, outline->nodes[node].first_child);

	return child && !shown(outline, outline->nodes[child].next_sibling) ? child : 0;
}

static void put_branches(const struct outline *outline, size_t indents, bool starts_branch)
{
	struct page *page = outline->printer->page;

	for (size_t i = 1; i <= indents; i++) {
		bool continues = outline->continues[i];

		if (starts_branch && i == indents)
			page_put(page, INK_FAINT, "%s",
				 continues ? page_glyph(page, "├ ", "+ ")
					   : page_glyph(page, "└ ", "` "));
		else
			page_put(page, INK_FAINT, "%s",
				 continues ? page_glyph(page, "│ ", "| ") : "  ");
	}
}

static bool spend_row(struct outline *outline)
{
	if (!outline->rows_left)
		return false;
	outline->rows_left--;
	return outline->draw;
}

static void draw_node(struct outline *outline, uint32_t node, size_t indents, bool starts_branch)
{
	struct printer *printer = outline->printer;
	uint64_t weight = weight_of(outline, node);

	if (!spend_row(outline))
		return;
	if (starts_branch || weight != weight_of(outline, outline->nodes[node].parent))
		text_put_share(printer->page, printer->by, weight, outline->whole);
	page_pad_to(printer->page, SITE_COLUMN);
	put_branches(outline, indents, starts_branch);
	text_put_label(printer, outline->nodes[node].label, outline->grain);
	page_end_line(printer->page);
}

static void draw_gap(struct outline *outline, size_t frames, size_t indents)
{
	struct page *page = outline->printer->page;

	if (!spend_row(outline))
		return;
	page_pad_to(page, SITE_COLUMN);
	put_branches(outline, indents, false);
	page_put(page, INK_FAINT, "(%s)",
		 frames ? page_counted(frames, "frame").text : "and deeper");
	page_end_line(page);
}

/* Draws a node and what follows it without dividing, and returns the last of them. */
static uint32_t draw_run(struct outline *outline, uint32_t node, size_t indents)
{
	size_t length = 1;
	uint32_t last = node;

	for (; sole_child(outline, last); last = sole_child(outline, last))
		length++;

	bool divides = shown(outline, outline->nodes[last].first_child);
	size_t head = outline->bottom_up ? RUN_KEPT : 1,
	       tail = outline->bottom_up ? divides : RUN_KEPT - 1;
	size_t left_out = outline->abridge && length > head + tail + 1 ? length - head - tail : 0;

	for (size_t i = 0; i < length; i++, node = sole_child(outline, node)) {
		if (left_out && i == head)
			draw_gap(outline, left_out, indents);
		if (i < head || i >= head + left_out)
			draw_node(outline, node, indents, i == 0);
	}
	return last;
}

static void draw_children(struct outline *outline, uint32_t parent, size_t indents)
{
	uint32_t child = shown(outline, outline->nodes[parent].first_child);

	if (child && indents == MAX_INDENTS) {
		draw_gap(outline, 0, indents - 1);
		return;
	}
	while (child && outline->rows_left) {
		uint32_t sibling = shown(outline, outline->nodes[child].next_sibling);

		outline->continues[indents] = sibling;
		draw_children(outline, draw_run(outline, child, indents), indents + 1);
		child = sibling;
	}
}

static bool fits(struct outline *outline, size_t rows)
{
	outline->rows_left = rows + 1;
	draw_children(outline, 0, 0);
	return outline->rows_left;
}

/* Searches for the lowest threshold at which the tree fits, but shows the heaviest root anyway. */
static void choose_threshold(struct outline *outline, size_t rows)
{
	uint64_t low = 1, high = weight_of(outline, outline->nodes[0].first_child);

	while (low < high) {
		outline->threshold = low + (high - low) / 2;
		if (fits(outline, rows))
			high = outline->threshold;
		else
			low = outline->threshold + 1;
	}
	outline->threshold = low;
}

static void print_tree(struct printer *printer, bool bottom_up)
{
	const struct call_tree_options options = { bottom_up,
						   bottom_up ? GRAIN_LINE : GRAIN_FUNCTION,
						   printer->by, .nonzero_only = true };
	struct totals totals = replay_totals(printer->findings->replay);
	CLEANUP(vector_fini) struct call_tree tree = { 0 };
	struct page *page = printer->page;
	size_t rows = MIN(printer->top, SIZE_MAX - 1);

	if (call_tree_build(&tree, &printer->sites, printer->findings->naming, &options)) {
		page->failed = true;
		return;
	}

	struct outline outline = { printer,	   tree.items,
				   options.grain,  bottom_up,
				   .threshold = 1, .whole = totals_figure(&totals, printer->by) };

	page_heading(page, "%s, %s", text_figure_title(printer->by),
		     bottom_up ? "from each site out to its callers"
			       : "from the outermost function in");
	if (tree.count == 1)
		text_print_none(page);
	outline.abridge = !fits(&outline, rows);
	choose_threshold(&outline, rows);
	outline.draw = true;
	fits(&outline, rows - 1);
	if (outline.threshold > 1) {
		page_pad_to(page, SITE_COLUMN);
		page_wrap(page, INK_FAINT, "branches under %s are left out: see --top",
			  figure_amount(printer->by, outline.threshold).text);
	}
}

void text_print_top_down(struct printer *printer)
{
	print_tree(printer, false);
}

void text_print_bottom_up(struct printer *printer)
{
	print_tree(printer, true);
}
