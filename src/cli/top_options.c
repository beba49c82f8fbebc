// SPDX-License-Identifier: GPL-2.0-only
#include "cli/top_options.h"

#include <string.h>

#include "cli/commands.h"

enum {
	OPTION_USER = OPTION_FIRST_OWN,
	OPTION_DURATION,
	OPTION_MODE,
	OPTION_PROBES,
	OPTION_DEBUGINFOD,
};

static int check(bool valid, const char *complaint)
{
	return valid ? OPTIONS_GO_ON
		     : cli_usage_error(&command_top, "%s, not '%s'", complaint, optarg);
}

static int take_option(struct session *session, struct top_options *options, int option,
		       char **argv)
{
	struct capture_options *capture = &session->options;

	switch (option) {
	case 'o':
		options->output.path = optarg;
		return check(*optarg && strcmp(optarg, "-") != 0, "-o takes a file's name");
	case 'p':
		return check(session_add_pids(session, optarg),
			     "-p takes process numbers separated by commas");
	case OPTION_USER:
		session->user = optarg;
		return OPTIONS_GO_ON;
	case OPTION_DURATION:
		return check(units_parse_duration(optarg, &options->duration_ns) &&
				     options->duration_ns,
			     "--duration takes a number of seconds above 0");
	case OPTION_MODE:
		capture->mode = strcasecmp(optarg, "growth") == 0 ? MODE_GROWTH : MODE_EXACT;
		return check(capture->mode == MODE_GROWTH || strcasecmp(optarg, "exact") == 0,
			     "--mode takes exact or growth");
	case OPTION_PROBES:
		return check(!vector_push(&capture->allocators.definition_files, optarg),
			     "--probes takes fewer files");
	case OPTION_DEBUGINFOD:
		capture->debuginfod = true;
		return OPTIONS_GO_ON;
	default:
		return report_options_take(&options->shown, &command_top, option, argv);
	}
}

static const char *find_conflict(const struct session *session, const char *heap, bool has_command)
{
	const struct capture_options *capture = &session->options;

	if (has_command == (capture->target == TARGET_PIDS))
		return "name a command to run, or running processes with -p, but not both";
	if (session->user && !has_command)
		return "--user applies only to a command that memprobe runs";
	if (capture->mode == MODE_GROWTH && (heap || capture->allocators.definition_files.count))
		return "--mode growth probes no allocator, so --probes and --heap do not apply";
	return NULL;
}

int top_options_parse(int argc, char **argv, struct session *session, struct top_options *options)
{
	static const struct option long_options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "pid", required_argument, NULL, 'p' },
		{ "user", required_argument, NULL, OPTION_USER },
		{ "duration", required_argument, NULL, OPTION_DURATION },
		{ "mode", required_argument, NULL, OPTION_MODE },
		{ "probes", required_argument, NULL, OPTION_PROBES },
		{ "debuginfod", no_argument, NULL, OPTION_DEBUGINFOD },
		{ "heap", required_argument, NULL, OPTION_HEAP },
		{ "skip", required_argument, NULL, OPTION_SKIP },
		{ "no-fold", no_argument, NULL, OPTION_NO_FOLD },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};

	for (int option; (option = getopt_long(argc, argv, "+:ho:p:", long_options, NULL)) != -1;) {
		int status = take_option(session, options, option, argv);

		if (status != OPTIONS_GO_ON)
			return status;
	}

	const char *heap = options->shown.findings.filter.heap;
	const char *conflict = find_conflict(session, heap, optind < argc);

	if (conflict)
		return cli_usage_error(&command_top, "%s", conflict);
	if (optind < argc) {
		session->options.target = TARGET_COMMAND;
		session->options.launch.command = argv + optind;
	}
	session->options.mappings = heap && strcmp(heap, "mmap") == 0;
	return OPTIONS_GO_ON;
}
