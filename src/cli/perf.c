// SPDX-License-Identifier: GPL-2.0-only
#include "cli/perf.h"

#include <limits.h>
#include <string.h>

#include "cli/commands.h"
#include "probe/installation.h"
#include "util/file.h"
#include "util/text.h"

enum {
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
	MAX_WRAPPER_SIZE = 4096,
};

/* "a=%di:u64 b=%si:u64" gives " with a b". */
static void print_field_names(const char *arguments)
{
	const char *lead = " with";

	for (arguments += strspn(arguments, " "); *arguments; lead = "") {
		printf("%s %.*s", lead, (int)strcspn(arguments, "= "), arguments);
		arguments += strcspn(arguments, " ");
		arguments += strspn(arguments, " ");
	}
}

static bool is_first_of_event(const struct uprobes *uprobes, const struct uprobe *uprobe)
{
	for (const struct uprobe *other = uprobes->list.items; other < uprobe; other++)
		if (strcmp(other->event, uprobe->event) == 0)
			return false;
	return true;
}

static void print_probe(const struct definitions *definitions, const struct uprobe *uprobe)
{
	struct qt_event_name name;

	if (!qt_event_recognise(definitions, uprobe, &name))
		return;
	printf("  %s:%s (on %s%s in ", uprobe->group, uprobe->event, name.function,
	       strstr(uprobe->event, "_ret") ? "%return" : "");
	text_print(stdout, uprobe->path);
	print_field_names(uprobe->arguments);
	puts(")");
}

/* Qt Creator takes every line of stderr for one more event, so only a terminal gets advice. */
static int list_probes(void)
{
	CLEANUP(definitions_free) struct definitions *definitions = NULL;
	CLEANUP(uprobes_fini) struct uprobes uprobes = { 0 };
	struct error err;
	int result = definitions_new(&definitions, &err)
			     ?: installation_list(definitions, &uprobes, &err);

	vector_for_each(uprobe, &uprobes.list)
		if (is_first_of_event(&uprobes, uprobe))
			print_probe(definitions, uprobe);
	if (isatty(STDERR_FILENO) && result)
		cli_fail(&err);
	else if (isatty(STDERR_FILENO) && !uprobes.list.count)
		cli_say("no memory events are installed: run 'sudo memprobe install'");
	return result && result != -ESTALE ? STATUS_FAILED : STATUS_OK;
}

/* This program under any name, a link to another copy of it, or a script that calls one. */
static bool leads_to_memprobe(const char *path)
{
	CLEANUP(free) char *target = realpath(path, NULL);
	CLEANUP(free) char *script = NULL;
	CLEANUP(close) int own = file_open_regular("/proc/self/exe");
	CLEANUP(close) int other = file_open_regular(path);
	struct file_id own_id, other_id;

	if (target && strcmp(text_file_name(target), PACKAGE_NAME) == 0)
		return true;
	if (!file_identify(own, &own_id) && !file_identify(other, &other_id) &&
	    file_id_equal(own_id, other_id))
		return true;
	return file_read(path, MAX_WRAPPER_SIZE, &script, NULL) >= 0 &&
	       (strstr(script, PACKAGE_NAME " perf") || strstr(script, PACKAGE_NAME "\" perf") ||
		strstr(script, PACKAGE_NAME "' perf"));
}

static int run_real_perf(char **argv)
{
	CLEANUP(free) char *folders = strdup(getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin");
	char path[PATH_MAX];

	argv[0] = "perf";
	for (char *rest = folders; rest;) {
		const char *folder = strsep(&rest, ":");

		if (snprintf(path, sizeof(path), "%s/perf", *folder ? folder : ".") >= PATH_MAX ||
		    access(path, X_OK) || leads_to_memprobe(path))
			continue;
		execv(path, argv);
		if (errno != EACCES) {
			cli_say("cannot run '%s': %s", path, strerror(errno));
			return STATUS_CANNOT_RUN;
		}
	}
	cli_say("this request is not about memory events, and there is no real perf on PATH to pass it to");
	cli_say("install perf (on Debian, the package linux-perf), or choose the perfprofiler_* events");
	return STATUS_NOT_FOUND;
}

static bool is_either(const char *word, const char *brief, const char *full)
{
	return strcmp(word, brief) == 0 || strcmp(word, full) == 0;
}

static int run_perf(int argc, char **argv)
{
	bool through_link = strcmp(program_invocation_short_name, "perf") == 0;

	if (!through_link && argc < 2)
		return cli_usage_error(&command_perf, "give the arguments that perf would get");
	if (!through_link && is_either(argv[1], "-h", "--help"))
		return cli_other_option(&command_perf, 'h', argv);
	if (argc == 3 && strcmp(argv[1], "probe") == 0 && is_either(argv[2], "-l", "--list"))
		return list_probes();
	if (argc > 1 && strcmp(argv[1], "record") == 0 && perf_record_is_ours(argc - 1, argv + 1))
		return perf_record(argc - 1, argv + 1);
	return run_real_perf(argv);
}

const struct command command_perf = {
	.name = "perf",
	.summary = "answer Qt Creator's calls to perf",
	.help = "Usage: memprobe perf probe -l\n"
		"       memprobe perf record -e EVENT,... [OPTION...] [--] COMMAND [ARGUMENT...]\n"
		"       memprobe perf record -e EVENT,... [OPTION...] --pid PID[,PID...]\n"
		"       memprobe perf ARGUMENT...\n"
		"\n"
		"Lists and records the perfprofiler_* events as Qt Creator expects of perf. Any other\n"
		"request goes unchanged to the real perf. Start Qt Creator with memprobe-qtcreator.\n"
		"\n"
		"  -e, --event EVENT,...  any perfprofiler_* event stands for all allocator calls\n"
		"  -o, --output FILE      where to write; - streams to stdout (default: perf.data)\n"
		"  -p, --pid PID,...      attach to running processes\n"
		"\n"
		"perf's other options, such as -F, -c and --call-graph, are accepted and ignored.\n",
	.run = run_perf,
};
