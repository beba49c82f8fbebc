// SPDX-License-Identifier: GPL-2.0-only
#include "cli/commands.h"
#include "cli/report_options.h"
#include "output/json.h"

static int parse(struct report_options *options, int argc, char **argv)
{
	static const struct option long_options[] = { REPORT_LONG_OPTIONS, { 0 } };

	for (int option; (option = getopt_long(argc, argv, ":h", long_options, NULL)) != -1;) {
		int status = report_options_take(options, &command_diff, option, argv);

		if (status != OPTIONS_GO_ON)
			return status;
	}
	if (argc - optind != 2)
		return cli_usage_error(&command_diff,
				       "diff takes two recordings, the old and the new");
	return OPTIONS_GO_ON;
}

static int compare(struct report_options *options, const char *old_path, const char *new_path,
		   struct error *err)
{
	CLEANUP(findings_fini) struct findings old = { 0 };
	CLEANUP(findings_fini) struct findings new = { 0 };
	CLEANUP(vector_fini) struct diff diff = { 0 };
	struct page page = report_page();
	int result = report_options_load(options, old_path, &old, err)
			     ?: report_options_load(options, new_path, &new, err);

	if (result < 0)
		return result;
	if (findings_are_estimates(&old) != findings_are_estimates(&new)) {
		error_explain(err, EINVAL,
			      "cannot compare exact figures with the estimates in '%s'",
			      findings_are_estimates(&old) ? old_path : new_path);
		return error_remedy(err, "record both with the same --mode");
	}
	if (diff_build(&diff, &old, &new))
		return error_no_memory(err);
	diff_sort(&diff, options->text.by);
	result = options->json ? json_write_diff(stdout, &diff, options->text.top)
			       : text_write_diff(&page, &diff, &options->text);
	return result ? error_no_memory(err) : 0;
}

static int run(int argc, char **argv)
{
	struct report_options options = { 0 };
	int status = parse(&options, argc, argv);
	struct error err;

	if (status == OPTIONS_GO_ON)
		status = compare(&options, argv[optind], argv[optind + 1], &err) ? cli_fail(&err)
										 : STATUS_OK;
	report_options_fini(&options);
	return status;
}

const struct command command_diff = {
	.name = "diff",
	.summary = "show what changed between two recordings",
	.help = "Usage: memprobe diff OLD NEW [OPTION...]\n"
		"\n"
		"Sites are matched by function names, so the builds may differ.\n"
		"\n"
		"  --by FIGURE        rank by peak, unfreed, allocations, bytes or temporary\n"
		"  --top N            show N rows\n"
		"  --json             every stack that differs, for programs\n"
		"  --skip PATTERN     fold matching functions into their callers\n"
		"  --no-fold          keep allocators, standard libraries and wrappers\n"
		"  --heap NAME        malloc (the default), mmap, or a heap of your own\n"
		"  --from S, --to S   blocks allocated between these seconds since the start\n"
		"  --older-than S     as unfreed, only blocks at least this old\n"
		"  --sysroot DIR      where the files named by an imported trace are\n",
	.run = run,
};
