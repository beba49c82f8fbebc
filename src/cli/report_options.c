// SPDX-License-Identifier: GPL-2.0-only
#include "cli/report_options.h"

#include <langinfo.h>
#include <string.h>
#include <sys/ioctl.h>

#include "cli/input.h"
#include "util/macros.h"

enum {
	DEFAULT_WIDTH = 100,
	NARROWEST = 40,
	WIDEST = 1000,
};

static int take_figure(struct text_options *text, const struct command *command)
{
	text->by_given = true;
	if (figure_parse(optarg, &text->by))
		return OPTIONS_GO_ON;
	for (const struct text_view *view = text_views; view->name; view++)
		if (strcasecmp(optarg, view->name) == 0)
			return cli_usage_error(
				command,
				"--by takes a figure; for that, use 'memprobe report --view %s'",
				view->name);
	return cli_usage_error(
		command, "--by takes peak, unfreed, allocations, bytes or temporary, not '%s'",
		optarg);
}

static int take_top(struct text_options *text, const struct command *command)
{
	uint64_t top;

	if (!units_parse_count(optarg, &top) || !top)
		return cli_usage_error(command, "--top takes a number from 1 up, not '%s'", optarg);
	text->top = MIN(top, SIZE_MAX);
	return OPTIONS_GO_ON;
}

static int take_pid(struct replay_filter *filter, const struct command *command)
{
	uint64_t pid;

	if (!units_parse_count(optarg, &pid) || !pid || pid > UINT32_MAX)
		return cli_usage_error(command, "--pid takes a process id, not '%s'", optarg);
	filter->pid = pid;
	return OPTIONS_GO_ON;
}

static int take_time(const struct command *command, const char *name, uint64_t *ns)
{
	if (units_parse_duration(optarg, ns))
		return OPTIONS_GO_ON;
	return cli_usage_error(command, "--%s takes a time such as 2.5, 300ms or 10m, not '%s'",
			       name, optarg);
}

int report_options_take_size(const struct command *command, const char *name, uint64_t *bytes)
{
	if (units_parse_bytes(optarg, bytes))
		return OPTIONS_GO_ON;
	return cli_usage_error(command, "--%s takes a size such as 4096, 64K or 1.5G, not '%s'",
			       name, optarg);
}

static int take_window(struct replay_filter *filter, const struct command *command, bool is_end)
{
	int status = is_end ? take_time(command, "to", &filter->to_ns)
			    : take_time(command, "from", &filter->from_ns);

	if (status == OPTIONS_GO_ON && (is_end || filter->to_ns) &&
	    filter->to_ns <= filter->from_ns)
		return cli_usage_error(command, "--to must be later than %s",
				       filter->from_ns ? "--from" : "0");
	return status;
}

static int take_skip(struct report_options *options, const struct command *command)
{
	struct error err;

	if (!*optarg)
		return cli_usage_error(command, "--skip takes a pattern, and this one is empty");
	if (vector_push(&options->skip, optarg)) {
		error_no_memory(&err);
		return cli_fail(&err);
	}
	options->findings.naming.skip = options->skip.items;
	options->findings.naming.skip_count = options->skip.count;
	return OPTIONS_GO_ON;
}

int report_options_take(struct report_options *options, const struct command *command, int option,
			char **argv)
{
	struct replay_filter *filter = &options->findings.filter;

	switch (option) {
	case OPTION_JSON:
		options->json = true;
		return OPTIONS_GO_ON;
	case OPTION_BY:
		return take_figure(&options->text, command);
	case OPTION_TOP:
		return take_top(&options->text, command);
	case OPTION_HEAP:
		filter->heap = optarg;
		return OPTIONS_GO_ON;
	case OPTION_PROCESS:
		return take_pid(filter, command);
	case OPTION_FROM:
	case OPTION_TO:
		return take_window(filter, command, option == OPTION_TO);
	case OPTION_OLDER_THAN:
		return take_time(command, "older-than", &filter->older_than_ns);
	case OPTION_SKIP:
		return take_skip(options, command);
	case OPTION_NO_FOLD:
		options->findings.naming.no_fold = true;
		return OPTIONS_GO_ON;
	case OPTION_SYSROOT:
		options->sysroot = optarg;
		return OPTIONS_GO_ON;
	default:
		return cli_other_option(command, option, argv);
	}
}

int report_options_conclude(struct report_options *options, struct findings *findings,
			    struct error *err)
{
	if (!options->text.by_given)
		options->text.by = sites_default_figure(findings->replay);
	return findings_conclude(findings, options->text.by, err);
}

int report_options_load(struct report_options *options, const char *path, struct findings *findings,
			struct error *err)
{
	const struct input input = { path, options->sysroot };
	int result = findings_init(findings, &options->findings, err);

	result = result ?: input_replay(&input, findings->catalog, findings->replay, NULL, err);
	return result ?: report_options_conclude(options, findings, err);
}

static const char *environment(const char *name)
{
	return getenv(name) ?: "";
}

struct page report_page(void)
{
	bool terminal = isatty(STDOUT_FILENO);
	struct winsize window = { 0 };
	uint64_t width;

	if (terminal)
		ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
	if (!units_parse_count(environment("COLUMNS"), &width) || !width)
		width = window.ws_col ?: DEFAULT_WIDTH;
	return (struct page){
		.out = stdout,
		.width = MIN(MAX(width, NARROWEST), WIDEST),
		.clip = terminal,
		.colour = terminal && !*environment("NO_COLOR") &&
			  strcmp(environment("TERM"), "dumb") != 0,
		.unicode = terminal && strcmp(nl_langinfo(CODESET), "UTF-8") == 0,
	};
}
