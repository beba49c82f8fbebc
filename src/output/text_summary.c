// SPDX-License-Identifier: GPL-2.0-only
/* What every view starts and ends with: the totals, how far to trust them, and hints. */
#include <string.h>

#include "output/text_printer.h"
#include "util/text.h"

enum {
	LONGEST_COMMAND = 200,
	FEWEST_STEPS_TO_MENTION = 10,
	STEPS_SHARE_DIVISOR = 100,
};

void text_put_command(struct page *page, const struct catalog *catalog)
{
	char line[LONGEST_COMMAND] = "";
	size_t used = 0;

	vector_for_each(index, &catalog->run.command) {
		if (used >= sizeof(line))
			break;

		CLEANUP(free) char *word = text_shell_word(catalog_string(catalog, *index));

		used += snprintf(line + used, sizeof(line) - used, "%s%s", used ? " " : "",
				 word ?: "?");
	}
	page_put(page, INK_STRONG, "%s%s", used ? line : "(no command)",
		 used >= sizeof(line) ? "..." : "");
}

static void start_row(struct page *page, const char *title, const char *value, enum ink ink)
{
	page_put(page, INK_PLAIN, "%-11s", title);
	page_put(page, ink, "%13s", value);
	page_put(page, INK_PLAIN, "  ");
}

static void print_scope(struct page *page, const struct replay *replay)
{
	const struct replay_filter *filter = replay_filter(replay);
	size_t processes = 0;

	for (size_t i = 0; i < replay_process_count(replay); i++)
		processes += replay_process(replay, i).counted;
	page_put(page, INK_FAINT, "%s heap, %s, ", replay_heap_name(replay),
		 units_duration(replay_elapsed_ns(replay)).text);
	if (filter->pid)
		page_put(page, INK_WARNING, "only process %u", filter->pid);
	else
		page_put(page, INK_FAINT, "%s", page_counted(processes, "process").text);
	if (filter->from_ns || filter->to_ns)
		page_put(page, INK_WARNING, ", only blocks allocated from %s to %s",
			 filter->from_ns ? units_duration(filter->from_ns).text : "the start",
			 units_duration(replay_elapsed_ns(replay)).text);
	page_end_line(page);
}

static void print_peak(struct page *page, const struct replay *replay)
{
	const struct overview *overview = replay_overview(replay);
	uint64_t peak = replay_totals(replay).peak_bytes;

	start_row(page, "Peak", units_bytes(peak).text, INK_STRONG);
	page_put(page, INK_PLAIN, "at %s", units_duration(overview->peak_ns).text);
	if (overview->peak_resident_bytes)
		page_put(page, INK_PLAIN, "; highest RSS sampled %s",
			 units_bytes(overview->peak_resident_bytes).text);
	page_end_line(page);
}

static void print_unfreed(struct page *page, const struct findings *findings)
{
	const struct suppressions *suppressed = &findings->suppressions;
	uint64_t age_ns = replay_filter(findings->replay)->older_than_ns;
	struct totals totals = replay_totals(findings->replay);

	start_row(page, "Unfreed", units_bytes(totals.unfreed_bytes).text, INK_STRONG);
	page_put(page, INK_PLAIN, "in %s", page_counted(totals.unfreed_blocks, "block").text);
	if (age_ns)
		page_put(page, INK_WARNING, " older than %s", units_duration(age_ns).text);
	if (suppressed->blocks)
		page_put(page, INK_PLAIN, "; %s of it suppressed",
			 suppressed->blocks == totals.unfreed_blocks
				 ? "all"
				 : units_bytes(suppressed->bytes).text);
	page_end_line(page);
}

static void print_calls(struct page *page, const struct findings *findings)
{
	struct totals totals = replay_totals(findings->replay);

	start_row(page, "Allocations", units_count(totals.allocations).text, INK_STRONG);
	if (findings_are_estimates(findings))
		page_put(page, INK_PLAIN, "by page fault");
	else
		page_put(page, INK_PLAIN, "and %s", page_counted(totals.frees, "free").text);
	if (totals.failed)
		page_put(page, INK_WARNING, "; %s failed",
			 page_counted(totals.failed, "more call").text);
	page_end_line(page);
	start_row(page, "Bytes", units_bytes(totals.bytes).text, INK_STRONG);
	page_put(page, INK_PLAIN, "allocated in all");
	page_end_line(page);
	if (findings_are_estimates(findings))
		return;
	start_row(page, "Temporary", units_count(totals.temporary).text, INK_STRONG);
	page_wrap(page, INK_PLAIN, "%s of them were freed by the very next call",
		  page_percent(totals.temporary, totals.allocations).text);
}

static void print_quality(struct page *page, const struct findings *findings)
{
	const struct quality *quality = &replay_overview(findings->replay)->quality;
	uint64_t allocations = replay_totals(findings->replay).allocations;
	bool complete = replay_is_complete(findings->replay);

	if (!complete)
		start_row(page, "Quality", "INCOMPLETE", INK_BAD);
	else if (findings_are_estimates(findings))
		start_row(page, "Quality", "estimate", INK_WARNING);
	else
		start_row(page, "Quality", "complete",
			  findings->warnings.lines.count ? INK_WARNING : INK_GOOD);
	page_put(page, INK_PLAIN, "%s lost",
		 quality->lost_events ? page_counted(quality->lost_events, "event").text
				      : "no events");
	if (quality->truncated_stacks)
		page_put(page, INK_PLAIN, "; %s truncated (%s)",
			 page_counted(quality->truncated_stacks, "stack").text,
			 page_percent(quality->truncated_stacks, allocations).text);
	else if (allocations)
		page_put(page, INK_PLAIN, "; every stack whole");
	page_end_line(page);
	if (!quality->pre_attach_frees)
		return;
	start_row(page, "Attached", units_count(quality->pre_attach_frees).text, INK_PLAIN);
	page_wrap(page, INK_PLAIN, "blocks from before the attach were freed; they count nowhere");
}

void text_print_notes(struct page *page, const char *title, enum ink ink, const struct notes *notes)
{
	vector_for_each(line, &notes->lines) {
		page_put(page, ink, "%s: ", title);
		page_wrap(page, INK_PLAIN, "%s", *line);
	}
}

void text_print_summary(struct printer *printer)
{
	const struct findings *findings = printer->findings;
	struct page *page = printer->page;

	text_put_command(page, findings->catalog);
	page_end_line(page);
	print_scope(page, findings->replay);
	if (findings_are_estimates(findings))
		page_wrap(page, INK_WARNING,
			  "Growth mode: every figure is an " GROWTH_LABEL
			  ", from page faults, not allocator calls.");
	page_end_line(page);
	print_peak(page, findings->replay);
	print_unfreed(page, findings);
	print_calls(page, findings);
	print_quality(page, findings);
	text_print_notes(page, "Warning", INK_BAD, &findings->warnings);
}

static void print_suppressed(struct printer *printer, uint64_t bytes, uint64_t blocks,
			     const char *prefix, const char *reason)
{
	struct page *page = printer->page;

	text_put_share(page, FIGURE_UNFREED, bytes,
		       replay_totals(printer->findings->replay).unfreed_bytes);
	page_put(page, INK_PLAIN, "%s%s", prefix, reason);
	page_put(page, INK_FAINT, "  %s", page_counted(blocks, "block").text);
	page_end_line(page);
}

/* The summary has the sum. The rules get rows of their own when the user gave some. */
void text_print_suppressions(struct printer *printer)
{
	const struct suppressions *suppressions = &printer->findings->suppressions;
	uint64_t bytes = suppressions->bytes, blocks = suppressions->blocks;
	size_t unused = 0;

	if (!suppressions->has_user_rules)
		return;
	page_heading(printer->page, "Suppressed");
	vector_for_each(rule, &suppressions->rules) {
		if (rule->built_in)
			continue;
		if (rule->blocks)
			print_suppressed(printer, rule->bytes, rule->blocks,
					 "leak:", rule->pattern);
		unused += !rule->blocks;
		bytes -= rule->bytes;
		blocks -= rule->blocks;
	}
	if (blocks)
		print_suppressed(printer, bytes, blocks, "", "one-time blocks of the runtime");
	if (unused) {
		page_pad_to(printer->page, SITE_COLUMN);
		page_wrap(printer->page, INK_FAINT, "%s matched nothing",
			  page_counted(unused, "rule").text);
	}
}

static void start_hint(struct page *page, bool *first)
{
	if (*first)
		page_end_line(page);
	*first = false;
	page_put(page, INK_WARNING, "Hint: ");
}

static void hint_at_reserve(struct printer *printer, bool *first)
{
	const struct findings *findings = printer->findings;
	const struct chain *chain = findings->chains.items;

	if (!findings->chains.count || chain->steps < FEWEST_STEPS_TO_MENTION ||
	    chain->steps < replay_totals(findings->replay).allocations / STEPS_SHARE_DIVISOR)
		return;
	start_hint(printer->page, first);
	page_wrap(printer->page, INK_PLAIN,
		  "%s grows buffers step by step, and a reserve would save %s: see --view reallocs",
		  naming_label(findings->naming, naming_site(findings->naming, chain->stack).label)
			  ->name,
		  page_counted(chain->steps, "allocation").text);
}

void text_print_hints(struct printer *printer)
{
	const struct label *unnamed = printer->unnamed_site;
	struct page *page = printer->page;
	bool first = true;

	vector_for_each(line, &printer->findings->hints.lines) {
		start_hint(page, &first);
		page_wrap(page, INK_PLAIN, "%s", *line);
	}
	if (!printer->reallocs_shown)
		hint_at_reserve(printer, &first);
	if (!unnamed || !*unnamed->module)
		return;
	start_hint(page, &first);
	page_wrap(
		page, INK_PLAIN,
		"%s lacks symbols: install its debug package and record again, or record with --symbols FILE or --debuginfod",
		unnamed->module);
}
