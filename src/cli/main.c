// SPDX-License-Identifier: GPL-2.0-only
#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "util/macros.h"
#include "util/text.h"

static const struct command *const commands[] = {
	&command_record,  &command_report,    &command_diff, &command_export, &command_top,
	&command_install, &command_uninstall, &command_list, &command_doctor, &command_perf,
};

static void print_overview(FILE *out)
{
	fputs("Usage: memprobe COMMAND [OPTION...]\n\nA heap profiler for programs as they are: no rebuild, preload or restart.\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nStart with 'sudo memprobe record PROGRAM'. 'memprobe COMMAND --help' lists a command's options.\n",
	      out);
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (strcmp(commands[i]->name, name) == 0)
			return commands[i];
	cli_say("unknown command '%s'; 'memprobe --help' lists them", name);
	return NULL;
}

static int help(const char *topic)
{
	if (!topic) {
		print_overview(stdout);
		return STATUS_OK;
	}

	const struct command *command = find_command(topic);

	if (!command)
		return STATUS_USAGE;
	fputs(command->help, stdout);
	return STATUS_OK;
}

static int dispatch(int argc, char **argv)
{
	/* Qt Creator reaches us through a link named perf. */
	if (argc > 0 && strcmp(text_file_name(argv[0]), "perf") == 0)
		return command_perf.run(argc, argv);
	if (argc < 2) {
		print_overview(stderr);
		return STATUS_USAGE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help"))
		return help(argv[2]);
	if (!strcmp(argv[1], "--version")) {
		puts(PACKAGE_STRING);
		return STATUS_OK;
	}

	const struct command *command = find_command(argv[1]);

	return command ? command->run(argc - 1, argv + 1) : STATUS_USAGE;
}

int main(int argc, char **argv)
{
	setlocale(LC_CTYPE, "");

	int status = dispatch(argc, argv);

	if ((fflush(stdout) || ferror(stdout)) && status == STATUS_OK) {
		cli_say("cannot write to standard output: %s", strerror(errno));
		return STATUS_FAILED;
	}
	return status;
}
