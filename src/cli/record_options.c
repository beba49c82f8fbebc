// SPDX-License-Identifier: GPL-2.0-only
#include "cli/record_options.h"

#include <getopt.h>

#include "cli/commands.h"
#include "cli/session_options.h"
#include "util/clock.h"
#include "util/units.h"

#define SMALLEST_RING (64 * KIB)
#define SHORTEST_PART_NS (100 * NS_PER_MS)

enum {
	OPTION_MMAP = 256,
	OPTION_SWITCHES,
	OPTION_RETURNS,
	OPTION_RING,
	OPTION_SPLIT,
	OPTION_WAIT_FOR,
	OPTION_CGROUP,
	OPTION_ALL,
	OPTION_LIB,
	OPTION_SYMBOLS,
	OPTION_NO_PACING,
};

static const struct option long_options[] = {
	SESSION_LONG_OPTIONS,
	{ "mmap", no_argument, NULL, OPTION_MMAP },
	{ "switches", no_argument, NULL, OPTION_SWITCHES },
	{ "returns", required_argument, NULL, OPTION_RETURNS },
	{ "ring", required_argument, NULL, OPTION_RING },
	{ "split", required_argument, NULL, OPTION_SPLIT },
	{ "wait-for", required_argument, NULL, OPTION_WAIT_FOR },
	{ "cgroup", required_argument, NULL, OPTION_CGROUP },
	{ "all", no_argument, NULL, OPTION_ALL },
	{ "lib", required_argument, NULL, OPTION_LIB },
	{ "symbols", required_argument, NULL, OPTION_SYMBOLS },
	{ "no-pacing", no_argument, NULL, OPTION_NO_PACING },
	{ 0 },
};

/* The index of the word among the choices, or -1. */
static int choose(const char *word, const char *const *choices)
{
	for (int i = 0; choices[i]; i++)
		if (strcasecmp(word, choices[i]) == 0)
			return i;
	return -1;
}

static int set_target(struct capture_options *options, enum target_kind target)
{
	if (options->target != TARGET_NONE &&
	    !(target == TARGET_PIDS && options->target == TARGET_PIDS))
		return cli_usage_error(
			&command_record,
			"give one target: a command, -p, --wait-for, --cgroup or --all");
	options->target = target;
	return STATUS_OK;
}

static int need(bool valid, const char *option, const char *what)
{
	return option_needs(&command_record, valid, option, what);
}

static int take_option(int option, struct session *session, struct destination_options *output)
{
	static const char *const returns[] = { [RETURNS_AUTO] = "auto",
					       [RETURNS_URETPROBE] = "uretprobe",
					       [RETURNS_SITES] = "sites",
					       NULL };
	struct capture_options *options = &session->options;

	if (option == 'p' && set_target(options, TARGET_PIDS))
		return STATUS_USAGE;
	switch (option) {
	case OPTION_WAIT_FOR:
		options->awaited_name = optarg;
		return set_target(options, TARGET_AWAITED)
			       ?: need(*optarg, "--wait-for", "a program's name");
	case OPTION_CGROUP:
		options->cgroup = optarg;
		return set_target(options, TARGET_CGROUP);
	case OPTION_ALL:
		return set_target(options, TARGET_MACHINE);
	case OPTION_RETURNS:
		options->allocators.plan.returns = choose(optarg, returns);
		return need(choose(optarg, returns) >= 0, "--returns", "auto, uretprobe or sites");
	case OPTION_LIB:
		return need(!vector_push(&options->allocators.libraries, optarg), "--lib",
			    "fewer files");
	case OPTION_SYMBOLS:
		options->allocators.plan.symbol_file = optarg;
		return need(access(optarg, R_OK) == 0, "--symbols", "a file that can be read");
	case OPTION_SPLIT:
		return need(units_parse_duration(optarg, &output->split_ns) &&
				    output->split_ns >= SHORTEST_PART_NS,
			    "--split", "a number of seconds, at least 0.1");
	case OPTION_RING:
		return need(units_parse_bytes(optarg, &output->ring_bytes) &&
				    output->ring_bytes >= SMALLEST_RING,
			    "--ring", "a size of at least 64K, such as 16M");
	case OPTION_MMAP:
		options->mappings = true;
		return STATUS_OK;
	case OPTION_NO_PACING:
		options->unpaced = true;
		return STATUS_OK;
	case OPTION_SWITCHES:
		options->switches = true;
		return STATUS_OK;
	default:
		return session_options_take(&command_record, option, session, output);
	}
}

static int check_together(const struct session *session, const struct destination_options *output)
{
	const struct capture_options *options = &session->options;
	const struct allocator_options *allocators = &options->allocators;
	const char *complaint = NULL;

	if (options->target == TARGET_NONE)
		complaint =
			"name a command to run, or a target with -p, --wait-for, --cgroup or --all";
	else if (session->user && options->target != TARGET_COMMAND)
		complaint = "--user applies only to a command that memprobe runs";
	else if (output->ring_bytes && output->split_ns)
		complaint = "give --ring or --split, not both";
	else if (options->mode == MODE_GROWTH &&
		 (options->mappings || allocators->definition_files.count ||
		  allocators->libraries.count || allocators->plan.returns != RETURNS_AUTO))
		complaint =
			"--mode growth probes no allocator, so --probes, --lib, --returns and --mmap do not apply";
	return complaint ? cli_usage_error(&command_record, "%s", complaint) : STATUS_OK;
}

bool record_options_parse(int argc, char **argv, struct session *session,
			  struct destination_options *output, int *status)
{
	int option;

	*status = STATUS_OK;
	while (!*status && (option = getopt_long(argc, argv, SESSION_SHORT_OPTIONS, long_options,
						 NULL)) != -1) {
		if (option == 'h' || option == '?' || option == ':') {
			*status = cli_other_option(&command_record, option, argv);
			return false;
		}
		*status = take_option(option, session, output);
	}
	if (!*status && optind < argc) {
		session->options.launch.command = argv + optind;
		*status = set_target(&session->options, TARGET_COMMAND);
	}
	*status = *status ?: check_together(session, output);
	return !*status;
}
