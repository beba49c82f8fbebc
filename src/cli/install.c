// SPDX-License-Identifier: GPL-2.0-only
#include <getopt.h>
#include <grp.h>
#include <stdarg.h>
#include <string.h>

#include "cli/commands.h"
#include "probe/installation.h"
#include "util/text.h"
#include "util/units.h"

enum argument_choice {
	ARGS_AUTO,
	ARGS_REGISTER,
	ARGS_SYMBOLIC,
};

struct options {
	const char *root;
	VECTOR(const char *) libraries;
	enum argument_choice arguments;
	gid_t group;
	bool dry_run, qt, verbose;
};

/* What became of one library. */
struct outcome {
	int functions;
	const char *skipped; /* why, or NULL */
};

struct job {
	struct options options;
	struct definitions *definitions;
	struct libcs libcs;
	size_t glibc_count; /* the first of `libcs`; the rest serve the recorder alone */
	VECTOR(struct outcome) outcomes;
	struct uprobes events;
};

static void cleanup_job(struct job *job)
{
	uprobes_fini(&job->events);
	vector_fini(&job->outcomes);
	libcs_fini(&job->libcs);
	definitions_free(job->definitions);
	vector_fini(&job->options.libraries);
}

/* Qt Creator's dialog renders stderr as HTML. */
static void say_in_html(const char *text)
{
	CLEANUP(free) char *printable = text_printable(text);
	static const char special[] = "<>&\"";
	static const char *const entities[] = { "&lt;", "&gt;", "&amp;", "&quot;" };

	for (const char *at = printable; at && *at; at++) {
		const char *found = strchr(special, *at);

		if (found)
			fputs(entities[found - special], stderr);
		else
			fputc(*at, stderr);
	}
	fputs("<br>\n", stderr);
}

static void say_note(void *context, const char *text)
{
	const struct options *options = context;

	if (options->qt)
		say_in_html(text);
	else
		cli_say("%s", text);
}

PRINTF_LIKE(2) static void print_result(const struct options *options, const char *format, ...)
{
	char line[8192];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	if (options->qt) {
		say_in_html(line);
	} else {
		text_print(stdout, line);
		putchar('\n');
	}
}

static int fail(const struct options *options, const struct error *err)
{
	if (!options->qt)
		return cli_fail(err);
	say_in_html(err->message);
	if (err->remedy[0])
		say_in_html(err->remedy);
	return STATUS_FAILED;
}

static int find_libraries(struct job *job, struct error *err)
{
	const struct options *options = &job->options;

	vector_for_each(path, &options->libraries) {
		if (libcs_add(&job->libcs, *path, err))
			return -err->code;
	}
	if ((options->root || !options->libraries.count) &&
	    libcs_discover(&job->libcs, options->root, err))
		return -err->code;
	job->glibc_count = job->libcs.list.count;
	if (!job->glibc_count) {
		error_explain(err, ENOENT, "found no libc.so.6 under '%s'", options->root ?: "/");
		return error_remedy(err, "name the library with --lib FILE");
	}
	if (vector_resize(&job->outcomes, job->glibc_count))
		return error_no_memory(err);
	return options->root || options->libraries.count ? 0
							 : libcs_discover_musl(&job->libcs, err);
}

static int plan_library(struct job *job, size_t index, bool symbolic, struct error *err)
{
	const struct libc *libc = &job->libcs.list.items[index];
	struct outcome *outcome = &job->outcomes.items[index];
	struct qt_request request = { .definitions = job->definitions,
				      .root = job->options.root,
				      .symbolic = symbolic,
				      .for_kernel = !job->options.dry_run,
				      .note = say_note,
				      .context = &job->options,
				      .details = job->options.verbose };
	struct error cause;

	*outcome = (struct outcome){ 0 };
	if (!libc->arch)
		outcome->skipped = "memprobe does not know its architecture";
	else if (!libc->runnable && !job->options.dry_run)
		outcome->skipped = "this kernel cannot run it";
	else
		outcome->functions = qt_events_plan(&job->events, libc, &request, &cause);

	/* Debug information is often there for one of a machine's libraries, not for all. */
	if (outcome->functions == -ENODATA && !job->options.libraries.count &&
	    job->glibc_count > 1) {
		outcome->skipped =
			"--args symbolic needs its debug information (on Debian, libc6-dbg)";
	} else if (outcome->functions < 0) {
		*err = cause;
		return outcome->functions;
	} else if (!outcome->functions && !outcome->skipped) {
		outcome->skipped = "it has no allocator function that can be probed";
	}
	return 0;
}

static int plan_libraries(struct job *job, bool symbolic, struct error *err)
{
	job->events.list.count = 0;
	for (size_t i = 0; i < job->glibc_count; i++) {
		if (plan_library(job, i, symbolic, err))
			return -err->code;
	}
	return 0;
}

static int install(struct job *job, struct error *err)
{
	struct installation_request request = { .definitions = job->definitions,
						.libcs = &job->libcs,
						.qt_events = &job->events,
						.group = job->options.group,
						.note = say_note,
						.context = &job->options };
	int result = installation_apply(&request, err);
	struct error second;

	/* EINVAL is how the kernel refuses a way of fetching an argument. */
	if (result != -EINVAL || job->options.arguments != ARGS_AUTO ||
	    plan_libraries(job, true, &second) || !job->events.list.count)
		return result;
	return installation_apply(&request, err);
}

static void print_libraries(struct job *job)
{
	for (size_t i = 0; i < job->glibc_count; i++) {
		const struct libc *libc = &job->libcs.list.items[i];
		const struct outcome *outcome = &job->outcomes.items[i];
		const char *machine = libc->arch ? libc->arch->name : "unknown";
		char text[8192];

		if (outcome->skipped)
			snprintf(text, sizeof(text), "%s %s: skipped, as %s", machine, libc->path,
				 outcome->skipped);
		else
			snprintf(text, sizeof(text), "%s %s: %d functions%s", machine, libc->path,
				 outcome->functions,
				 libc->runnable
					 ? ""
					 : "; would be skipped, as this kernel cannot run it");
		/* A dry run's stdout holds definitions alone. */
		if (job->options.dry_run || !job->events.list.count)
			say_note(&job->options, text);
		else
			print_result(&job->options, "%s", text);
	}
}

static void print_machines(const struct job *job)
{
	const struct arch *arch;

	for (size_t index = 0; (arch = arch_at(index)); index++) {
		bool probed = false;

		for (size_t i = 0; i < job->glibc_count; i++)
			probed |= job->libcs.list.items[i].arch == arch &&
				  !job->outcomes.items[i].skipped;
		if (probed)
			puts(arch->name);
	}
}

static void print_definitions(const struct job *job)
{
	vector_for_each(uprobe, &job->events.list) {
		print_result(&job->options, "%c:%s/%s %s:%#jx %s", uprobe->is_return ? 'r' : 'p',
			     uprobe->group, uprobe->event, uprobe->path, (uintmax_t)uprobe->offset,
			     uprobe->arguments);
	}
}

static int perform(struct job *job, struct error *err)
{
	const struct options *options = &job->options;
	int changed = 0;

	if (definitions_new(&job->definitions, err) || find_libraries(job, err) ||
	    plan_libraries(job, options->arguments == ARGS_SYMBOLIC, err))
		return -err->code;
	if (job->events.list.count && !options->dry_run && (changed = install(job, err)) < 0)
		return changed;
	print_libraries(job);
	if (!job->events.list.count)
		return error_explain(err, ENOENT, "no library can be probed: nothing was changed");
	if (options->dry_run)
		print_definitions(job);
	else
		print_result(options, "%s %zu probes in the group " QT_GROUP ".",
			     changed ? "Installed" : "Already installed:", job->events.list.count);
	if (options->qt)
		print_machines(job);
	return 0;
}

static bool parse_group(const char *text, gid_t *group)
{
	const struct group *entry = getgrnam(text);
	uint64_t number;

	if (entry)
		*group = entry->gr_gid;
	else if (units_parse_count(text, &number) && number < GROUP_NONE)
		*group = number;
	else
		return false;
	return true;
}

static bool parse_arguments(const char *text, enum argument_choice *choice)
{
	static const char *const names[] = { "auto", "register", "symbolic" };

	for (*choice = ARGS_AUTO; *choice <= ARGS_SYMBOLIC; (*choice)++) {
		if (strcmp(text, names[*choice]) == 0)
			return true;
	}
	return false;
}

/* Returns -1 to go on, or else the exit status. */
static int parse_options(int argc, char **argv, struct options *options)
{
	static const struct option known[] = {
		{ "root", required_argument, NULL, 'r' },
		{ "lib", required_argument, NULL, 'l' },
		{ "args", required_argument, NULL, 'a' },
		{ "group", required_argument, NULL, 'g' },
		{ "dry-run", no_argument, NULL, 'n' },
		{ "qt", no_argument, NULL, 'q' },
		{ "verbose", no_argument, NULL, 'v' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	const struct command *command = &command_install;
	struct error err;

	for (int option; (option = getopt_long(argc, argv, ":nvh", known, NULL)) != -1;) {
		switch (option) {
		case 'r':
			options->root = optarg;
			break;
		case 'l':
			if (vector_push(&options->libraries, optarg) && error_no_memory(&err))
				return cli_fail(&err);
			break;
		case 'a':
			if (!parse_arguments(optarg, &options->arguments))
				return cli_usage_error(
					command,
					"--args takes auto, register or symbolic, not '%s'",
					optarg);
			break;
		case 'g':
			if (!parse_group(optarg, &options->group))
				return cli_usage_error(command, "there is no group '%s'", optarg);
			break;
		case 'n':
			options->dry_run = true;
			break;
		case 'q':
			options->qt = true;
			break;
		case 'v':
			options->verbose = true;
			break;
		default:
			return cli_other_option(command, option, argv);
		}
	}
	if (optind < argc)
		return cli_usage_error(command,
				       "unexpected argument '%s'; name a library with --lib",
				       argv[optind]);
	return -1;
}

static int run(int argc, char **argv)
{
	CLEANUP(job) struct job job = { .options.group = GROUP_NONE };
	int status = parse_options(argc, argv, &job.options);
	struct error err;

	if (status >= 0)
		return status;
	return perform(&job, &err) ? fail(&job.options, &err) : STATUS_OK;
}

const struct command command_install = {
	.name = "install",
	.summary = "register lasting probes on libc, for Qt Creator, perf and ordinary users",
	.help = "usage: memprobe install [OPTION]...\n"
		"\n"
		"  --root DIR     probe the libraries of the system in DIR\n"
		"  --lib FILE     probe this library rather than every libc.so.6; may be repeated\n"
		"  --args HOW     find arguments by: auto, register (the ABI) or symbolic (DWARF)\n"
		"  --group NAME   let that group use the events with stock perf\n"
		"  --qt           print what Qt Creator's \"Create Memory Trace Points\" expects\n"
		"  -n, --dry-run  print the definitions and change nothing; needs no root\n"
		"  -v, --verbose  say what gets no probe, and why\n",
	.run = run,
};
