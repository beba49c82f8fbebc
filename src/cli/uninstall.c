// SPDX-License-Identifier: GPL-2.0-only
#include "cli/commands.h"
#include "probe/installation.h"

static int run(int argc, char **argv)
{
	CLEANUP(definitions_free) struct definitions *definitions = NULL;
	int status = cli_expect_no_options(&command_uninstall, argc, argv);
	struct error err;

	if (status >= 0)
		return status;

	int removed = definitions_new(&definitions, &err) ?: installation_remove(definitions, &err);

	if (removed < 0)
		return cli_fail(&err);
	if (removed)
		printf("Removed %d event%s.\n", removed, removed == 1 ? "" : "s");
	else
		puts("Nothing was installed.");
	return STATUS_OK;
}

const struct command command_uninstall = {
	.name = "uninstall",
	.summary = "remove what install registered",
	.help = "usage: memprobe uninstall\n"
		"\n"
		"Removes the installed probes and those of Qt Creator's script, and no others.\n",
	.run = run,
};
