// SPDX-License-Identifier: GPL-2.0-only
#include "cli/cli.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>

#include "util/cleanup.h"
#include "util/text.h"

static void say(const char *format, va_list args)
{
	char line[4096];

	vsnprintf(line, sizeof(line), format, args);

	CLEANUP(free) char *printable = text_printable(line);

	fprintf(stderr, "memprobe: %s\n", printable ? printable : "out of memory");
}

void cli_say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
}

int cli_fail(const struct error *err)
{
	cli_say("%s", err->message);
	if (err->remedy[0])
		cli_say("%s", err->remedy);
	return STATUS_FAILED;
}

int cli_usage_error(const struct command *command, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
	cli_say("see 'memprobe %s --help'", command->name);
	return STATUS_USAGE;
}

int cli_other_option(const struct command *command, int option, char **argv)
{
	const char *word = argv[optind - 1];

	if (option == 'h') {
		fputs(command->help, stdout);
		return STATUS_OK;
	}
	if (option == ':')
		return cli_usage_error(command, "option '%s' needs a value", word);
	if (optopt && !text_starts_with(word, "--"))
		return cli_usage_error(command, "unknown option '-%c'", optopt);
	return cli_usage_error(command, "unknown option '%s'", word);
}

int cli_expect_no_options(const struct command *command, int argc, char **argv)
{
	static const struct option known[] = { { "help", no_argument, NULL, 'h' }, { 0 } };
	int option = getopt_long(argc, argv, ":h", known, NULL);

	if (option != -1)
		return cli_other_option(command, option, argv);
	if (optind < argc)
		return cli_usage_error(command, "unexpected argument '%s'", argv[optind]);
	return -1;
}
