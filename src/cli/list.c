// SPDX-License-Identifier: GPL-2.0-only
#include <getopt.h>

#include "cli/commands.h"
#include "output/probe_list.h"
#include "probe/installation.h"

static int list(bool json)
{
	CLEANUP(definitions_free) struct definitions *definitions = NULL;
	CLEANUP(uprobes_fini) struct uprobes uprobes = { 0 };
	struct error err;
	int result = definitions_new(&definitions, &err)
			     ?: installation_list(definitions, &uprobes, &err);

	if (result)
		cli_fail(&err);
	if (result && result != -ESTALE)
		return STATUS_FAILED;
	if (!json && !result && !uprobes.list.count)
		cli_say("no probes are installed; 'sudo memprobe install' installs them");
	if (!json)
		probe_list_print(stdout, &uprobes);
	else if (probe_list_print_json(stdout, definitions, &uprobes, &err))
		return cli_fail(&err);
	return STATUS_OK;
}

static int run(int argc, char **argv)
{
	static const struct option known[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	bool json = false;

	for (int option; (option = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
		if (option != 'j')
			return cli_other_option(&command_list, option, argv);
		json = true;
	}
	if (optind < argc)
		return cli_usage_error(&command_list, "unexpected argument '%s'", argv[optind]);
	return list(json);
}

const struct command command_list = {
	.name = "list",
	.summary = "show the installed probes",
	.help = "usage: memprobe list [--json]\n"
		"\n"
		"  --json   print JSON rather than a line for each probe\n",
	.run = run,
};
