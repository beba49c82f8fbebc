// SPDX-License-Identifier: GPL-2.0-only
#include "cli/input.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/lookahead.h"
#include "cli/cli.h"
#include "event/tee.h"
#include "import/import.h"
#include "store/perf_reader.h"
#include "store/recording.h"
#include "util/file.h"
#include "util/macros.h"
#include "util/text.h"
#include "util/units.h"

enum {
	HEAD_SIZE = 4096
};

struct format {
	/* Given up to HEAD_SIZE bytes from the start. NULL takes whatever no earlier row did. */
	bool (*recognise)(const void *head, size_t size);
	int (*read)(const struct import_source *source, struct catalog *catalog, struct sink *sink,
		    struct error *err);
};

static int read_recording(const struct import_source *source, struct catalog *catalog,
			  struct sink *sink, struct error *err)
{
	return recording_read(source->fd, source->name, catalog, sink, err);
}

static const struct format formats[] = {
	{ perf_recognise, import_perf_data },
	{ ftrace_recognise, import_ftrace },
	{ NULL, read_recording },
};

static int compare_times(const struct timespec *a, const struct timespec *b)
{
	return COMPARE(a->tv_sec, b->tv_sec) ?: COMPARE(a->tv_nsec, b->tv_nsec);
}

static int find_newest(char name[static NAME_MAX + 1], struct error *err)
{
	CLEANUP(closedir) DIR *folder = opendir(".");
	struct timespec newest = { 0 };
	struct stat status;

	if (!folder)
		return error_set(err, errno, "cannot list the current folder");
	name[0] = '\0';
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (!text_ends_with(entry->d_name, ".memprobe") || stat(entry->d_name, &status) ||
		    !S_ISREG(status.st_mode))
			continue;
		if (!name[0] || (compare_times(&status.st_mtim, &newest)
					 ?: strverscmp(entry->d_name, name)) > 0) {
			newest = status.st_mtim;
			snprintf(name, NAME_MAX + 1, "%s", entry->d_name);
		}
	}
	if (name[0])
		return 0;
	error_explain(err, ENOENT, "there is no recording (*.memprobe) in the current folder");
	return error_remedy(err, "name a file, or make one with 'memprobe record PROGRAM'");
}

/* Formats are told by their first bytes and some are read out of order, which a pipe forbids. */
static int copy_to_seekable(int fd)
{
	CLEANUP(fclose) FILE *copy = tmpfile();
	char block[65536];
	ssize_t got;

	if (!copy)
		return -errno;
	while ((got = TEMP_FAILURE_RETRY(read(fd, block, sizeof(block)))) > 0) {
		int result = file_write_all(fileno(copy), block, got);

		if (result < 0)
			return result;
	}
	if (got < 0 || lseek(fileno(copy), 0, SEEK_SET) < 0)
		return -errno;

	int kept = dup(fileno(copy));

	return kept < 0 ? -errno : kept;
}

static int open_seekable(const char *path)
{
	struct stat status;

	if (strcmp(path, "-") == 0)
		return isatty(STDIN_FILENO) ? -EINVAL : copy_to_seekable(STDIN_FILENO);
	if (stat(path, &status) || !S_ISFIFO(status.st_mode))
		return file_open_regular(path);

	CLEANUP(close) int fifo = open(path, O_RDONLY | O_CLOEXEC);

	return fifo < 0 ? -errno : copy_to_seekable(fifo);
}

static int explain_open_failure(const char *path, int code, struct error *err)
{
	if (code == -EINVAL)
		return error_explain(err, code, "cannot read '%s': it is neither a file nor a pipe",
				     path);
	error_set(err, code, "cannot read '%s'", path);
	if (code == -EACCES)
		error_remedy(err, "only its owner can read a recording: use sudo, or chown it");
	return code;
}

int input_choose(struct input *input, char newest[static NAME_MAX + 1], struct error *err)
{
	int result = input->path ? 0 : find_newest(newest, err);

	if (input->path || result < 0)
		return result;
	cli_say("reading %s", newest);
	input->path = newest;
	return 0;
}

static int input_read(const struct input *input, struct catalog *catalog, struct sink *sink,
		      struct error *err)
{
	char newest[NAME_MAX + 1], head[HEAD_SIZE];
	struct input chosen = *input;
	int result = input_choose(&chosen, newest, err);
	const char *path = chosen.path;

	if (result < 0)
		return result;

	CLEANUP(close) int fd = open_seekable(path);

	if (fd < 0)
		return explain_open_failure(path, fd, err);

	ssize_t size = pread(fd, head, sizeof(head), 0);
	const struct format *format = formats;

	if (size < 0)
		return error_set(err, errno, "cannot read '%s'", path);
	while (format->recognise && !format->recognise(head, size))
		format++;
	return format->read(&(struct import_source){ fd, path, input->sysroot }, catalog, sink,
			    err);
}

static int check_heap(const struct catalog *catalog, const char *wanted, struct error *err)
{
	char known[400] = "";

	vector_for_each(heap, &catalog->heaps) {
		const char *name = catalog_string(catalog, heap->name);
		size_t used = strlen(known);

		if (strcmp(name, wanted) == 0)
			return 0;
		snprintf(known + used, sizeof(known) - used, "%s%s", used ? ", " : "", name);
	}
	error_explain(err, ENOENT, "the recording has no heap named '%s'; it has: %s", wanted,
		      known);
	if (strcmp(wanted, "mmap") == 0)
		return error_remedy(err, "record again with --mmap");
	return error_remedy(err, "a heap of your own is recorded with --probes FILE");
}

static int check_pid(const struct replay *replay, uint32_t pid, struct error *err)
{
	for (size_t i = 0; i < replay_process_count(replay); i++)
		if (replay_process(replay, i).pid == pid)
			return 0;
	error_explain(err, ESRCH, "the recording has no process %u%s", pid,
		      replay_filter(replay)->to_ns ? " before the time given to --to" : "");
	return error_remedy(err, "'memprobe report --view process' lists them");
}

static int check_filter(const struct replay *replay, struct error *err)
{
	const struct replay_filter *filter = replay_filter(replay);
	int result = filter->heap ? check_heap(replay_catalog(replay), filter->heap, err) : 0;

	if (!result && filter->pid)
		result = check_pid(replay, filter->pid, err);
	if (!result && filter->from_ns > replay_elapsed_ns(replay)) {
		error_explain(err, ERANGE, "--from %s is past the end: the recording lasts %s",
			      units_duration(filter->from_ns).text,
			      units_duration(replay_elapsed_ns(replay)).text);
		return error_remedy(err, "times are seconds since the recording started");
	}
	return result;
}

int input_replay(const struct input *input, struct catalog *catalog, struct replay *replay,
		 struct sink *sink, struct error *err)
{
	struct lookahead lookahead;
	struct tee tee;

	sink = sink ? tee_init(&tee, replay_sink(replay), sink) : replay_sink(replay);

	int result = input_read(input, catalog, lookahead_init(&lookahead, replay, sink), err);

	result = result ?: lookahead_flush(&lookahead, err);
	result = result ?: replay_finish(replay, err);
	return result ?: check_filter(replay, err);
}
