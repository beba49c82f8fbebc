// SPDX-License-Identifier: GPL-2.0-only
#include "cli/session_options.h"

#include "util/units.h"

bool is_session_option(int option)
{
	return option == 'o' || option == 'p' ||
	       (option >= OPTION_USER && option <= OPTION_DEBUGINFOD);
}

int option_needs(const struct command *command, bool valid, const char *option, const char *what)
{
	return valid ? STATUS_OK
		     : cli_usage_error(command, "%s takes %s, not '%s'", option, what, optarg);
}

int session_options_take(const struct command *command, int option, struct session *session,
			 struct destination_options *output)
{
	struct capture_options *capture = &session->options;
	bool valid;

	switch (option) {
	case 'o':
		output->path = optarg;
		return option_needs(command, *optarg && strcmp(optarg, "-") != 0, "-o",
				    "a file's name");
	case 'p':
		valid = session_add_pids(session, optarg);
		return option_needs(command, valid, "-p", "process numbers separated by commas");
	case OPTION_USER:
		session->user = optarg;
		return STATUS_OK;
	case OPTION_DURATION:
		valid = units_parse_duration(optarg, &session->duration_ns) && session->duration_ns;
		return option_needs(command, valid, "--duration", "a number of seconds above 0");
	case OPTION_MODE:
		capture->mode = strcasecmp(optarg, "growth") == 0 ? MODE_GROWTH : MODE_EXACT;
		valid = capture->mode == MODE_GROWTH || strcasecmp(optarg, "exact") == 0;
		return option_needs(command, valid, "--mode", "exact or growth");
	case OPTION_PROBES:
		valid = vector_push(&capture->allocators.definition_files, optarg) == 0;
		return option_needs(command, valid, "--probes", "fewer files");
	default:
		capture->debuginfod = true;
		return STATUS_OK;
	}
}
