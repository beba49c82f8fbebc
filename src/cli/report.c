// SPDX-License-Identifier: GPL-2.0-only
#include <inttypes.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/report_options.h"
#include "output/json.h"

#define NO_BUDGET UINT64_MAX

enum {
	OPTION_VIEW = OPTION_FIRST_OWN,
	OPTION_SUPPRESSIONS,
	OPTION_NO_BUILT_IN,
	OPTION_MAX_PEAK,
	OPTION_MAX_UNFREED,
};

struct request {
	struct report_options shared;
	const char *path;
	bool no_built_in;
	uint64_t max_peak;
	uint64_t max_unfreed;
};

static int take_view(struct request *request)
{
	char names[256] = "";

	for (const struct text_view *view = text_views; view->name; view++) {
		size_t used = strlen(names);

		if (strcasecmp(optarg, view->name) == 0) {
			request->shared.text.view = view;
			return OPTIONS_GO_ON;
		}
		snprintf(names + used, sizeof(names) - used, "%s%s", used ? ", " : "", view->name);
	}
	return cli_usage_error(&command_report, "there is no view '%s'; there are: %s", optarg,
			       names);
}

static int take_option(struct request *request, struct suppressions *suppressions, int option,
		       char **argv)
{
	struct error err;

	switch (option) {
	case OPTION_VIEW:
		return take_view(request);
	case OPTION_SUPPRESSIONS:
		return suppressions_load(suppressions, optarg, &err) ? cli_fail(&err)
								     : OPTIONS_GO_ON;
	case OPTION_NO_BUILT_IN:
		request->no_built_in = true;
		return OPTIONS_GO_ON;
	case OPTION_MAX_PEAK:
		return report_options_take_size(&command_report, "max-peak", &request->max_peak);
	case OPTION_MAX_UNFREED:
		return report_options_take_size(&command_report, "max-unfreed",
						&request->max_unfreed);
	default:
		return report_options_take(&request->shared, &command_report, option, argv);
	}
}

static int parse(struct request *request, struct suppressions *suppressions, int argc, char **argv)
{
	static const struct option long_options[] = {
		REPORT_LONG_OPTIONS,
		{ "view", required_argument, NULL, OPTION_VIEW },
		{ "pid", required_argument, NULL, OPTION_PROCESS },
		{ "suppressions", required_argument, NULL, OPTION_SUPPRESSIONS },
		{ "no-builtin-suppressions", no_argument, NULL, OPTION_NO_BUILT_IN },
		{ "max-peak", required_argument, NULL, OPTION_MAX_PEAK },
		{ "max-unfreed", required_argument, NULL, OPTION_MAX_UNFREED },
		{ 0 },
	};
	struct report_options *shared = &request->shared;

	for (int option; (option = getopt_long(argc, argv, ":h", long_options, NULL)) != -1;) {
		int status = take_option(request, suppressions, option, argv);

		if (status != OPTIONS_GO_ON)
			return status;
	}
	if (argc - optind > 1)
		return cli_usage_error(&command_report,
				       "report reads one file; 'memprobe diff' compares two");
	if (shared->json && shared->text.view != text_views)
		return cli_usage_error(
			&command_report,
			"--view chooses among the text views and does not go with --json");
	request->path = argv[optind];
	shared->findings.chains = !shared->json && shared->text.view->needs_chains;
	shared->findings.trends = shared->text.view->needs_trends;
	return OPTIONS_GO_ON;
}

static bool exceeds(const char *what, uint64_t bytes, uint64_t budget)
{
	if (bytes <= budget)
		return false;
	cli_say("over budget: %s is %s (%" PRIu64 " bytes), and --max-%s allows %s (%" PRIu64
		" bytes)",
		what, units_bytes(bytes).text, bytes, what, units_bytes(budget).text, budget);
	return true;
}

/* A gate must not pass on figures that may be too low. */
static int check_budgets(const struct request *request, const struct findings *findings)
{
	struct totals totals = replay_totals(findings->replay);

	if (request->max_peak == NO_BUDGET && request->max_unfreed == NO_BUDGET)
		return STATUS_OK;
	fflush(stdout);

	bool over = exceeds("peak", totals.peak_bytes, request->max_peak);

	over |= exceeds("unfreed", totals.unfreed_bytes - findings->suppressions.bytes,
			request->max_unfreed);
	if (over)
		return STATUS_OVER_BUDGET;
	if (!totals.allocations && !totals.peak_bytes)
		cli_say("the budget was held against no allocations at all: see the report's warning");
	if (replay_is_complete(findings->replay))
		return STATUS_OK;
	cli_say("the recording is incomplete, so it cannot show that the budget was kept: record again");
	return STATUS_FAILED;
}

static int report(struct request *request, struct findings *findings)
{
	struct report_options *shared = &request->shared;
	struct page page = report_page();
	struct error err;

	if ((!request->no_built_in && suppressions_add_built_in(&findings->suppressions, &err)) ||
	    report_options_load(shared, request->path, findings, &err))
		return cli_fail(&err);
	if (shared->json ? json_write_report(stdout, findings, shared->text.top)
			 : text_write_report(&page, findings, &shared->text)) {
		error_no_memory(&err);
		return cli_fail(&err);
	}
	return check_budgets(request, findings);
}

static int run(int argc, char **argv)
{
	struct request request = { .shared.text.view = text_views,
				   .max_peak = NO_BUDGET,
				   .max_unfreed = NO_BUDGET };
	CLEANUP(findings_fini) struct findings findings = { 0 };
	int status = parse(&request, &findings.suppressions, argc, argv);

	if (status == OPTIONS_GO_ON)
		status = report(&request, &findings);
	report_options_fini(&request.shared);
	return status;
}

const struct command command_report = {
	.name = "report",
	.summary = "summarise a recording: the peak, what was never freed, what churns",
	.help = "Usage: memprobe report [FILE] [OPTION...]\n"
		"\n"
		"Without FILE, reads the newest recording in the current folder.\n"
		"\n"
		"What to show\n"
		"  --by FIGURE          rank by peak, unfreed, allocations, bytes or temporary\n"
		"  --top N              show N rows\n"
		"  --view VIEW          overview              the top sites (the default)\n"
		"                       growing               what keeps rising, what levels off\n"
		"                       reallocs              buffers that a reserve would help\n"
		"                       top-down, bottom-up   call trees\n"
		"                       stacks                whole stacks with full names\n"
		"                       function, line, module, thread, process   tables\n"
		"                       timeline, sizes, lifetimes                charts\n"
		"  --json               every site and its whole stack, for programs\n"
		"  --skip PATTERN       fold matching functions into their callers\n"
		"  --no-fold            keep allocators, standard libraries and wrappers\n"
		"\n"
		"What to count\n"
		"  --heap NAME          malloc (the default), mmap, or a heap of your own\n"
		"  --pid PID            one process\n"
		"  --from S, --to S     blocks allocated between these seconds since the start\n"
		"  --older-than S       as unfreed, only blocks at least this old\n"
		"  --suppressions FILE  excuse unfreed blocks, in LeakSanitizer's syntax\n"
		"  --no-builtin-suppressions   do not excuse the runtime's one-time blocks\n"
		"  --sysroot DIR        where the files named by an imported trace are\n"
		"\n"
		"Budgets: exit with 3 when over\n"
		"  --max-peak SIZE\n"
		"  --max-unfreed SIZE   suppressed blocks do not count\n",
	.run = run,
};
