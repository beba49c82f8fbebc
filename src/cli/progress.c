// SPDX-License-Identifier: GPL-2.0-only
#include "cli/progress.h"

#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "analysis/tally.h"
#include "cli/cli.h"
#include "util/clock.h"
#include "util/macros.h"
#include "util/units.h"

#define REDRAW_NS (500 * NS_PER_MS)
#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define MOVE_TO_COLUMN "\r\033[%dC"
#define ERASE_REST_OF_LINE "\033[K"

enum {
	DEFAULT_COLUMNS = 80
};

struct progress {
	struct sink sink;
	const struct catalog *catalog;
	struct tally *tally;
	uint64_t next_draw_ns;
	int drawn_column; /* 0 when nothing is shown */
};

/* The terminal is the program's too: stay off it while the program has taken it over. */
static int usable_columns(void)
{
	struct winsize size = { 0 };
	struct termios modes;
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	if (tcgetattr(STDERR_FILENO, &modes) || !(modes.c_lflag & ICANON) ||
	    (foreground > 0 && foreground != getpgrp()))
		return 0;
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	return size.ws_col ?: DEFAULT_COLUMNS;
}

/* The figures go at the right end of the cursor's line, where they spare a prompt. */
static void show(struct progress *progress, const char *text)
{
	int column = usable_columns() - 1 - (int)strlen(text);

	if (column < 1)
		return;
	fprintf(stderr,
		SAVE_CURSOR MOVE_TO_COLUMN ERASE_REST_OF_LINE MOVE_TO_COLUMN "%s" RESTORE_CURSOR,
		progress->drawn_column ?: column, column, text);
	progress->drawn_column = *text ? column : 0;
}

void progress_clear(struct progress *progress)
{
	if (progress->drawn_column)
		show(progress, "");
}

static int progress_take(struct sink *sink, const struct event *event, struct error *err)
{
	struct progress *progress = container_of(sink, struct progress, sink);
	struct sink *tally = tally_sink(progress->tally);

	if (event->kind == EVENT_WARNING) {
		progress_clear(progress);
		cli_say("warning: %s", catalog_string(progress->catalog, event->warning.text));
	}
	return tally->take(tally, event, err);
}

static int progress_tick(struct sink *sink, uint64_t time_ns, struct error *err)
{
	struct progress *progress = container_of(sink, struct progress, sink);
	struct tally_figures figures = tally_figures(progress->tally);
	char text[160];

	(void)err;
	if (time_ns < MAX(progress->next_draw_ns, progress->catalog->run.start_ns + REDRAW_NS))
		return 0;
	progress->next_draw_ns = time_ns + REDRAW_NS;
	snprintf(text, sizeof(text), "[memprobe: %s %s, %s live%s]",
		 units_count(figures.totals.allocations + figures.other_allocations).text,
		 progress->catalog->run.mode == MODE_GROWTH ? "page faults" : "allocations",
		 units_bytes(figures.totals.unfreed_bytes).text,
		 figures.lost_events ? ", LOSING EVENTS" : "");
	show(progress, text);
	return 0;
}

struct progress *progress_new(const struct catalog *catalog)
{
	CLEANUP(progress_free) struct progress *progress = malloc(sizeof(*progress));

	if (progress)
		*progress = (struct progress){ .sink = { progress_take, progress_tick },
					       .catalog = catalog,
					       .tally = tally_new(catalog) };
	return progress && progress->tally ? TAKE(progress) : NULL;
}

void progress_free(struct progress *progress)
{
	if (!progress)
		return;
	progress_clear(progress);
	tally_free(progress->tally);
	free(progress);
}

struct sink *progress_sink(struct progress *progress)
{
	return &progress->sink;
}

static void say_figures(const struct progress *progress, const struct tally_figures *figures)
{
	const struct totals *totals = &figures->totals;

	if (progress->catalog->run.mode == MODE_GROWTH) {
		cli_say("estimate of resident growth: peak %s, %s not given back",
			units_bytes(totals->peak_bytes).text,
			units_bytes(totals->unfreed_bytes).text);
		return;
	}
	if (totals->allocations || totals->failed || totals->frees) {
		cli_say("%s allocations of %s in all; peak %s; %s unfreed",
			units_count(totals->allocations).text, units_bytes(totals->bytes).text,
			units_bytes(totals->peak_bytes).text,
			units_bytes(totals->unfreed_bytes).text);
	} else if (!figures->other_allocations) {
		cli_say("no allocator call was seen%s",
			figures->complete ? ": the target made none, or has an allocator of its own"
					  : ", for the reason above");
		if (figures->complete)
			cli_say("describe such an allocator with --probes, or try --mmap or --mode growth");
	}
	if (figures->other_allocations)
		cli_say("%s allocations in other heaps: see 'report --heap NAME'",
			units_count(figures->other_allocations).text);
}

void progress_summarise(struct progress *progress)
{
	struct tally_figures figures = tally_figures(progress->tally);

	progress_clear(progress);
	say_figures(progress, &figures);
	if (figures.truncated_stacks)
		cli_say("%s of them have a truncated stack",
			units_count(figures.truncated_stacks).text);
	if (figures.lost_events)
		cli_say("warning: %s events were lost, so these figures are unreliable%s",
			units_count(figures.lost_events).text,
			geteuid() ? "; record with sudo, or raise 'ulimit -l'" : "");
}
