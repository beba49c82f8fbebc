// SPDX-License-Identifier: GPL-2.0-only
/* The views that give every figure for each function, line, module, thread or process. */
#include "output/text_printer.h"
#include "util/macros.h"

static const struct column {
	enum figure figure;
	const char *title;
} columns[] = {
	{ FIGURE_PEAK, "Peak" },	   { FIGURE_UNFREED, "Unfreed" },
	{ FIGURE_ALLOCATIONS, "Allocs" },  { FIGURE_BYTES, "Bytes" },
	{ FIGURE_TEMPORARY, "Temporary" },
};

/* A thread or a process. */
struct task_row {
	struct totals totals;
	uint32_t id;
	uint32_t name;
	uint32_t pid; /* of a thread's process */
};

struct task_rows {
	struct task_row *items;
	size_t count;
	size_t capacity;
};

static void print_header(struct printer *printer, const char *subject)
{
	struct page *page = printer->page;

	page_end_line(page);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		page_put(page, columns[i].figure == printer->by ? INK_STRONG : INK_FAINT, "%*s",
			 i ? 11 : 10, columns[i].title);
	page_put(page, INK_FAINT, "  %s", subject);
	page_end_line(page);
}

static void put_figures(struct page *page, const struct totals *totals)
{
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
		uint64_t value = totals_figure(totals, columns[i].figure);

		page_put(page, value ? INK_PLAIN : INK_FAINT, "%s%10s", i ? " " : "",
			 value ? figure_amount(columns[i].figure, value).text : "-");
	}
	page_put(page, INK_PLAIN, "  ");
}

static void print_groups(struct printer *printer, enum grain grain, const char *subject)
{
	const struct call_tree_options options = { true, grain, printer->by, .max_depth = 1 };
	CLEANUP(vector_fini) struct call_tree tree = { 0 };
	size_t count = 0;

	if (call_tree_build(&tree, &printer->sites, printer->findings->naming, &options)) {
		printer->page->failed = true;
		return;
	}
	print_header(printer, subject);
	for (uint32_t at = tree.items[0].first_child; at && count < printer->top;
	     at = tree.items[at].next_sibling, count++) {
		put_figures(printer->page, &tree.items[at].totals);
		text_put_label(printer, tree.items[at].label, grain);
		page_end_line(printer->page);
	}
	text_print_rest(printer->page, tree.count - 1 - count, "more row");
}

void text_print_functions(struct printer *printer)
{
	print_groups(printer, GRAIN_FUNCTION, "Function");
}

void text_print_lines(struct printer *printer)
{
	print_groups(printer, GRAIN_LINE, "Line");
}

void text_print_modules(struct printer *printer)
{
	print_groups(printer, GRAIN_MODULE, "Module");
}

static int compare_tasks(const void *left, const void *right, void *by)
{
	const struct task_row *a = left, *b = right;

	return totals_compare(&a->totals, &b->totals, *(const enum figure *)by)
		       ?: COMPARE(a->id, b->id);
}

static void print_tasks(struct printer *printer, struct task_rows *rows, const char *subject)
{
	struct page *page = printer->page;
	size_t count = MIN(rows->count, printer->top);

	if (count)
		qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_tasks,
			&printer->by);
	print_header(printer, subject);
	for (size_t i = 0; i < count; i++) {
		const struct task_row *row = &rows->items[i];

		put_figures(page, &row->totals);
		page_put(page, INK_PLAIN, "%u ", row->id);
		page_put(page, INK_STRONG, "%s",
			 catalog_string(printer->findings->catalog, row->name));
		if (row->pid)
			page_put(page, INK_FAINT, " in %u", row->pid);
		page_end_line(page);
	}
	text_print_rest(page, rows->count - count, "more row");
}

void text_print_threads(struct printer *printer)
{
	const struct replay *replay = printer->findings->replay;
	CLEANUP(vector_fini) struct task_rows rows = { 0 };

	for (size_t i = 0; i < replay_thread_count(replay); i++) {
		struct replay_thread thread = replay_thread(replay, i);
		struct task_row row = { thread.share.totals, thread.tid, thread.name,
					replay_process_count(replay) > 1
						? replay_process(replay, thread.process).pid
						: 0 };

		if (row.totals.allocations || row.totals.peak_bytes)
			printer->page->failed |= vector_push(&rows, row) < 0;
	}
	print_tasks(printer, &rows, "Allocating thread");
}

void text_print_processes(struct printer *printer)
{
	const struct replay *replay = printer->findings->replay;
	CLEANUP(vector_fini) struct task_rows rows = { 0 };

	for (size_t i = 0; i < replay_process_count(replay); i++) {
		struct replay_process process = replay_process(replay, i);
		struct task_row row = { replay_process_totals(replay, i), process.pid, process.name,
					0 };

		if (process.counted)
			printer->page->failed |= vector_push(&rows, row) < 0;
	}
	print_tasks(printer, &rows, "Process (its own peak)");
}
