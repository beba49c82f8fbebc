// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_CLI_NO_OPTIONS_H
#define MEMPROBE_CLI_NO_OPTIONS_H

#include <getopt.h>
#include <stddef.h>

#include "cli/cli.h"

/* For a command that takes --help alone. Returns -1 to go on, or else the exit status. */
static inline int cli_expect_no_options(const struct command *command, int argc, char **argv)
{
	static const struct option known[] = { { "help", no_argument, NULL, 'h' }, { 0 } };
	int option = getopt_long(argc, argv, ":h", known, NULL);

	if (option != -1)
		return cli_other_option(command, option, argv);
	if (optind < argc)
		return cli_usage_error(command, "unexpected argument '%s'", argv[optind]);
	return -1;
}

#endif
