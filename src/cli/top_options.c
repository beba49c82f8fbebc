// SPDX-License-Identifier: GPL-2.0-only
#include "cli/top_options.h"

#include <string.h>

#include "cli/commands.h"
#include "cli/session_options.h"

static int take_option(struct session *session, struct top_options *options, int option,
		       char **argv)
{
	if (!is_session_option(option))
		return report_options_take(&options->shown, &command_top, option, argv);
	return session_options_take(&command_top, option, session, &options->output)
		       ?: OPTIONS_GO_ON;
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
		SESSION_LONG_OPTIONS,
		{ "heap", required_argument, NULL, OPTION_HEAP },
		{ "skip", required_argument, NULL, OPTION_SKIP },
		{ "no-fold", no_argument, NULL, OPTION_NO_FOLD },
		{ 0 },
	};

	for (int option;
	     (option = getopt_long(argc, argv, SESSION_SHORT_OPTIONS, long_options, NULL)) != -1;) {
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
	/* The view keeps the time itself, since it also ends a launched program. */
	options->duration_ns = session->duration_ns;
	session->duration_ns = 0;
	session->options.mappings = heap && strcmp(heap, "mmap") == 0;
	return OPTIONS_GO_ON;
}
