// SPDX-License-Identifier: GPL-2.0-only
#include "output/top_view.h"

#include <math.h>
#include <string.h>

#include "output/terminal.h"
#include "util/macros.h"

enum {
	COLUMN_WIDTH = 12,
	NARROWEST_SITE = 26,
	HEADER_ROWS = 4,
	MAX_WARNING_ROWS = 2,
	TAB_WIDTH = 8,
};

static const struct column {
	const char *heading;
	char key;
	bool is_size;
	int rank; /* on a narrow screen the highest go first */
} columns[GAUGE_KINDS] = {
	[GAUGE_LIVE_BYTES] = { "LIVE", 'l', true, 0 },
	[GAUGE_LIVE_BLOCKS] = { "BLOCKS", 'b', false, 3 },
	[GAUGE_GROWTH] = { "GROWTH/s", 'g', true, 1 },
	[GAUGE_ALLOCATION_RATE] = { "ALLOCS/s", 'r', false, 2 },
	[GAUGE_BYTE_RATE] = { "BYTES/s", 'c', true, 4 },
	[GAUGE_ALLOCATIONS] = { "ALLOCS", 'a', false, 5 },
};

/* The rows that a pane may use: from `first` up to, and without, `end`. */
struct area {
	int first;
	int end;
};

void top_view_fini(struct top_view *view)
{
	notes_fini(&view->warnings);
	vector_fini(&view->stacks);
}

/* Where a key takes a position in a list. Drawing keeps it within the end. */
static size_t moved(size_t position, int key)
{
	size_t page = MAX(terminal_rows() - HEADER_ROWS - 2, 1);

	switch (key) {
	case TERMINAL_UP:
	case 'k':
		return position - MIN(position, 1);
	case TERMINAL_DOWN:
	case 'j':
		return position + 1;
	case TERMINAL_PAGE_UP:
		return position - MIN(position, page);
	case TERMINAL_PAGE_DOWN:
		return position + page;
	case TERMINAL_HOME:
		return 0;
	case TERMINAL_END:
		return INT32_MAX;
	default:
		return position;
	}
}

static int sideways(int key)
{
	return (key == TERMINAL_RIGHT || key == '>') - (key == TERMINAL_LEFT || key == '<');
}

static void press_on_sites(struct top_view *view, int key)
{
	const struct reading_list *lines = &view->activity->lines;
	size_t row = moved(view->selected_row, key);
	enum gauge by = (view->by + GAUGE_KINDS + sideways(key) + (key == 's')) % GAUGE_KINDS;

	for (enum gauge gauge = 0; gauge < GAUGE_KINDS; gauge++)
		if (key == columns[gauge].key)
			by = gauge;
	if (by != view->by) {
		view->by = by;
		view->following = false;
	} else if (lines->count && (row != view->selected_row || key == TERMINAL_ENTER)) {
		view->selected_key = lines->items[MIN(row, lines->count - 1)].key;
		view->following = true;
		view->pane = key == TERMINAL_ENTER ? PANE_STACK : PANE_SITES;
		view->nth_stack = view->first_frame = 0;
	}
}

void top_view_press(struct top_view *view, int key)
{
	size_t stacks = MAX(view->stacks.count, 1);

	if (key == 'o' && view->output) {
		view->pane = view->pane == PANE_OUTPUT ? PANE_SITES : PANE_OUTPUT;
	} else if (view->pane == PANE_SITES) {
		press_on_sites(view, key);
	} else if (key == TERMINAL_ESCAPE || key == TERMINAL_ENTER) {
		view->pane = PANE_SITES;
	} else if (sideways(key)) {
		view->nth_stack = (view->nth_stack + stacks + sideways(key)) % stacks;
		view->first_frame = 0;
	} else {
		view->first_frame = moved(view->first_frame, key);
	}
}

static struct phrase gauge_text(const struct reading *reading, enum gauge gauge)
{
	double value = reading->gauges[gauge];
	uint64_t amount = MIN(round(fabs(value)), 0x1p63);
	const char *sign = gauge != GAUGE_GROWTH || !amount ? "" : value < 0 ? "-" : "+";
	struct phrase phrase;

	snprintf(phrase.text, sizeof(phrase.text), "%s%s", sign,
		 (columns[gauge].is_size ? units_bytes : units_count)(amount).text);
	return phrase;
}

static enum ink gauge_ink(const struct reading *reading, enum gauge gauge)
{
	double value = round(reading->gauges[gauge]);

	if (!value)
		return INK_FAINT;
	if (gauge != GAUGE_GROWTH)
		return INK_PLAIN;
	return value > 0 ? INK_WARNING : INK_GOOD;
}

static void put_gauge(const char *before, const struct reading *reading, enum gauge gauge,
		      const char *after)
{
	terminal_put(INK_FAINT, "%s", before);
	terminal_put(INK_STRONG, "%s", gauge_text(reading, gauge).text);
	terminal_put(INK_FAINT, "%s", after);
}

static void put_gauges(const struct top_view *view, const struct reading *reading)
{
	put_gauge(view->activity->ended ? "Unfreed " : "Live ", reading, GAUGE_LIVE_BYTES, "");
	put_gauge("  Blocks ", reading, GAUGE_LIVE_BLOCKS, "");
	put_gauge("  Growth ", reading, GAUGE_GROWTH, "/s");
	put_gauge("  Allocations ", reading, GAUGE_ALLOCATION_RATE, "/s");
}

static void draw_history(const struct top_view *view)
{
	const struct replay *replay = view->activity->replay;
	const struct overview *overview = replay_overview(replay);
	const struct page glyphs = { .unicode = view->unicode };
	uint64_t peak_bytes = replay_totals(replay).peak_bytes;
	char figures[100];
	int used = snprintf(figures, sizeof(figures), "Peak %s%s%s  ", units_bytes(peak_bytes).text,
			    overview->resident_bytes ? "  RSS " : "",
			    overview->resident_bytes ? units_bytes(overview->resident_bytes).text
						     : "");
	int width = terminal_columns() - used;
	double step_ns = (double)replay_elapsed_ns(replay) / MAX(width, 1);

	terminal_put(INK_PLAIN, "%s", figures);
	for (int i = 0; i < width; i++) {
		struct interval interval =
			timeline_between(&overview->timeline, i * step_ns, (i + 1) * step_ns);

		terminal_put(INK_SOURCE, "%s",
			     page_level(&glyphs, interval.highest_bytes, peak_bytes, 0, 1));
	}
}

static struct area draw_header(const struct top_view *view)
{
	const struct replay *replay = view->activity->replay;
	bool estimate = replay_catalog(replay)->run.mode == MODE_GROWTH;
	struct area area = { HEADER_ROWS - 1, terminal_rows() - 1 };

	terminal_row(0, false);
	terminal_put(INK_STRONG, "memprobe top");
	terminal_put(INK_PLAIN, "  %s  %s  ", view->state,
		     units_duration(replay_elapsed_ns(replay)).text);
	if (estimate)
		terminal_put(INK_WARNING, GROWTH_LABEL "  ");
	else
		terminal_put(INK_FAINT, "%s heap  ", replay_heap_name(replay));
	terminal_put(INK_BAD, "%s", replay_is_complete(replay) ? "" : "INCOMPLETE  ");
	terminal_put(INK_STRONG, "%s", view->title);
	terminal_row(1, false);
	put_gauges(view, &view->activity->whole);
	terminal_row(2, false);
	draw_history(view);
	for (size_t i = 0; i < MIN(view->warnings.lines.count, MAX_WARNING_ROWS); i++) {
		terminal_row(area.first++, false);
		terminal_put(INK_WARNING, "%s", view->warnings.lines.items[i]);
	}
	return area;
}

static bool column_fits(const struct top_view *view, enum gauge gauge)
{
	int room = (terminal_columns() - NARROWEST_SITE) / COLUMN_WIDTH;

	return gauge == view->by || columns[gauge].rank < room - (columns[view->by].rank >= room);
}

static void put_label(const struct top_view *view, uint32_t index, enum ink ink)
{
	const struct label *label = naming_label(view->activity->naming, index);

	terminal_put(ink, "%s", label->name);
	if (*label->source || !label->unnamed)
		terminal_put(INK_SOURCE, "  %s", *label->source ? label->source : label->module);
}

static void draw_headings(const struct top_view *view)
{
	for (enum gauge gauge = 0; gauge < GAUGE_KINDS; gauge++) {
		bool unfreed = gauge == GAUGE_LIVE_BYTES && view->activity->ended;
		const char *heading = unfreed ? "UNFREED" : columns[gauge].heading;

		if (column_fits(view, gauge))
			terminal_put(gauge == view->by ? INK_STRONG : INK_PLAIN, "%*s%s",
				     COLUMN_WIDTH - (int)strlen(heading),
				     gauge == view->by ? "*" : "", heading);
	}
	terminal_put(INK_PLAIN, "  SITE");
}

static void place_selection(struct top_view *view, size_t height)
{
	const struct reading_list *lines = &view->activity->lines;

	view->selected_row = 0;
	for (size_t row = 0; view->following && row < lines->count; row++)
		if (lines->items[row].key == view->selected_key)
			view->selected_row = row;
	view->first_row = MIN(view->first_row, lines->count - MIN(height, lines->count));
	view->first_row = MIN(view->first_row, view->selected_row);
	view->first_row = MAX(view->first_row + height, view->selected_row + 1) - height;
}

static int draw_sites(struct top_view *view, struct area area)
{
	struct reading_list *lines = &view->activity->lines;
	CLEANUP(vector_fini) struct path path = { 0 };

	terminal_row(area.first++, true);
	draw_headings(view);
	readings_sort(lines, view->by);
	place_selection(view, MAX(area.end - area.first, 1));
	for (size_t i = view->first_row; i < lines->count && area.first < area.end; i++) {
		const struct reading *line = &lines->items[i];

		if (naming_path(view->activity->naming, line->stack, &path))
			return -ENOMEM;
		terminal_row(area.first++, i == view->selected_row);
		for (enum gauge gauge = 0; gauge < GAUGE_KINDS; gauge++)
			if (column_fits(view, gauge))
				terminal_put(gauge_ink(line, gauge), " %*s", COLUMN_WIDTH - 1,
					     gauge_text(line, gauge).text);
		terminal_put(INK_PLAIN, i == view->selected_row ? " >" : "  ");
		put_label(view, line->label, INK_PLAIN);
		if (path.labels.count > 1)
			terminal_put(
				INK_FAINT, "  <- %s",
				naming_label(view->activity->naming, path.labels.items[1])->name);
	}
	return 0;
}

static int draw_stack(struct top_view *view, struct area area)
{
	const struct reading *stack = &view->stacks.items[view->nth_stack];
	CLEANUP(vector_fini) struct path path = { 0 };

	if (naming_path(view->activity->naming, stack->stack, &path))
		return -ENOMEM;
	terminal_row(area.first++, true);
	terminal_put(INK_STRONG, "Stack %zu of %zu", view->nth_stack + 1, view->stacks.count);
	if (path.via)
		terminal_put(INK_PLAIN, ", via %s",
			     naming_label(view->activity->naming, path.via)->name);
	terminal_row(area.first++, false);
	put_gauges(view, stack);

	size_t height = MAX(area.end - area.first, 1), depth = path.labels.count;

	view->first_frame = MIN(view->first_frame, depth - MIN(height, depth));
	for (size_t i = view->first_frame; i < depth && area.first < area.end; i++) {
		terminal_row(area.first++, false);
		terminal_put(INK_FAINT, "%4zu  ", i);
		put_label(view, path.labels.items[i], i ? INK_PLAIN : INK_STRONG);
	}
	return 0;
}

/* From the last line upwards. */
static void draw_output(const struct top_view *view, struct area area)
{
	const char *start = view->output, *end = start + strlen(start);

	terminal_row(area.first++, true);
	terminal_put(INK_STRONG, "The program's output%s", *start ? "" : ": none yet");
	end -= end > start && end[-1] == '\n';
	while (end > start && area.first < area.end) {
		const char *newline = memrchr(start, '\n', end - start);

		terminal_row(--area.end, false);
		for (const char *at = newline ? newline + 1 : start; at < end;) {
			int length = MIN(strcspn(at, "\t\r\n"), (size_t)(end - at));

			terminal_put(INK_PLAIN, "%.*s%*s", length, at,
				     at[length] == '\t' ? TAB_WIDTH - length % TAB_WIDTH : 0, "");
			at += length + 1;
		}
		end = newline ?: start;
	}
}

static void put_key(const char *key, const char *meaning)
{
	terminal_put(INK_STRONG, "%s", key);
	terminal_put(INK_FAINT, " %s  ", meaning);
}

static void draw_keys(const struct top_view *view)
{
	terminal_row(terminal_rows() - 1, false);
	put_key("q", "quit");
	if (view->pane != PANE_SITES) {
		put_key("Esc", "back");
		if (view->pane == PANE_STACK)
			put_key("Left Right", "other stacks");
		return;
	}
	put_key("Enter", "stack");
	if (view->output)
		put_key("o", "output");
	put_key("< >", "sort:");
	put_key("l", "live");
	put_key("g", "growth");
	put_key("r", "rate");
	put_key("c", "churn");
	put_key("b", "blocks");
	put_key("a", "allocations");
}

int top_view_draw(struct top_view *view)
{
	int result = 0;

	if (view->pane == PANE_STACK) {
		if (activity_stacks_of(view->activity, view->selected_key, &view->stacks))
			return -ENOMEM;
		readings_sort(&view->stacks, view->by);
		/* A site loses its stacks to its callers once it is found to be a wrapper. */
		view->pane = view->stacks.count ? PANE_STACK : PANE_SITES;
		view->nth_stack = view->nth_stack < view->stacks.count ? view->nth_stack : 0;
	}
	terminal_begin();

	struct area area = draw_header(view);

	if (view->pane == PANE_SITES)
		result = draw_sites(view, area);
	else if (view->pane == PANE_STACK)
		result = draw_stack(view, area);
	else
		draw_output(view, area);
	draw_keys(view);
	terminal_show();
	return result;
}
