// SPDX-License-Identifier: GPL-2.0-only
#include "cli/destination.h"

#include <ctype.h>
#include <sys/stat.h>

#include "store/history_ring.h"
#include "store/recording.h"
#include "store/split.h"
#include "util/macros.h"
#include "util/output_file.h"
#include "util/text.h"

#define EXTENSION ".memprobe"

enum {
	LONGEST_DEFAULT_NAME = 64
};

struct destination {
	struct sink sink;
	struct sink *store;
	struct destination_options options;
	const struct session *session;
	const struct catalog *catalog;
	struct output_file file;
	char base_path[PATH_MAX];
	char path[PATH_MAX];
	bool named;
	unsigned int part;
	struct split_files split_files;
	struct recording_writer *writer;
	struct split *split;
	struct history_ring *ring;
};

static void choose_base_path(struct destination *destination)
{
	const struct session *session = destination->session;
	const struct run *run = &destination->catalog->run;
	uint32_t pid = session->main_pid;
	const char *word = run->command.count
				   ? catalog_string(destination->catalog, run->command.items[0])
				   : "";
	char name[LONGEST_DEFAULT_NAME];

	word = text_file_name(word);
	word += strspn(word, "-.");
	snprintf(name, sizeof(name), "%s", *word ? word : "process");
	name[strcspn(name, " ")] = '\0';
	for (char *at = name; *at; at++)
		if (!isascii(*at) || !(isalnum(*at) || strchr("+-._", *at)))
			*at = '_';
	snprintf(destination->base_path, sizeof(destination->base_path), "%s.%u" EXTENSION, name,
		 pid ?: (uint32_t)getpid());
}

/* Parts are numbered before the extension: app.001.memprobe. */
static void choose_path(struct destination *destination)
{
	const char *base = destination->base_path;
	size_t stem = strlen(base) - (text_ends_with(base, EXTENSION) ? strlen(EXTENSION) : 0);

	if (destination->options.split_ns)
		snprintf(destination->path, sizeof(destination->path), "%.*s.%03u%s", (int)stem,
			 base, destination->part, base + stem);
	else
		snprintf(destination->path, sizeof(destination->path), "%s", base);
}

static int create_file(struct destination *destination, struct error *err)
{
	struct output_file *file = &destination->file;
	struct account owner;

	output_file_close(file);
	choose_path(destination);

	int result = output_file_open(file, destination->path, S_IRUSR | S_IWUSR, err);

	/* Some file systems have no owners to change. */
	if (!result && file->temporary_name[0] && account_of_sudo(&owner) &&
	    fchown(file->fd, owner.uid, owner.gid) && errno != EPERM)
		return error_set(err, errno, "cannot give '%s' to its user", destination->path);
	return result;
}

static int take_name(struct destination *destination, struct error *err)
{
	if (destination->named)
		return 0;
	destination->named = true;
	if (!destination->options.path) {
		choose_base_path(destination);
		choose_path(destination);
	}
	if (destination->ring) {
		output_file_close(&destination->file);
		return 0;
	}
	return output_file_publish(&destination->file,
				   destination->options.path ? NULL : destination->path, err);
}

static int open_part(struct split_files *files, unsigned int number, const char **name,
		     struct error *err)
{
	struct destination *destination = container_of(files, struct destination, split_files);
	int result = 0;

	if (number > 1) {
		result = take_name(destination, err);
		destination->part = number;
		result = result ?: create_file(destination, err);
		result = result ?: output_file_publish(&destination->file, NULL, err);
	}
	*name = destination->path;
	return result ?: destination->file.fd;
}

static int destination_take(struct sink *sink, const struct event *event, struct error *err)
{
	struct sink *store = container_of(sink, struct destination, sink)->store;

	return store->take(store, event, err);
}

static int destination_tick(struct sink *sink, uint64_t time_ns, struct error *err)
{
	struct destination *destination = container_of(sink, struct destination, sink);

	return take_name(destination, err) ?: sink_tick(destination->store, time_ns, err);
}

static struct sink *open_store(struct destination *destination)
{
	const struct destination_options *options = &destination->options;

	if (options->ring_bytes) {
		destination->ring = history_ring_new(destination->catalog, options->ring_bytes);
		return destination->ring ? history_ring_sink(destination->ring) : NULL;
	}
	if (options->split_ns) {
		destination->split = split_new(destination->catalog, options->split_ns,
					       &destination->split_files);
		return destination->split ? split_sink(destination->split) : NULL;
	}
	destination->writer =
		recording_writer_new(destination->file.fd, destination->path, destination->catalog);
	return destination->writer ? recording_writer_sink(destination->writer) : NULL;
}

int destination_open(const struct destination_options *options, const struct session *session,
		     const struct catalog *catalog, struct destination **opened, struct error *err)
{
	CLEANUP(destination_close) struct destination *destination = malloc(sizeof(*destination));

	if (!destination)
		return error_no_memory(err);
	*destination = (struct destination){
		.sink = { destination_take, destination_tick },
		.options = *options,
		.session = session,
		.catalog = catalog,
		.file = OUTPUT_FILE_CLOSED,
		.part = 1,
		.split_files = { open_part },
	};
	snprintf(destination->base_path, sizeof(destination->base_path), "%s",
		 options->path ?: "./NAME.PID" EXTENSION);

	int result = create_file(destination, err);

	if (result)
		return result;
	destination->store = open_store(destination);
	if (!destination->store)
		return error_no_memory(err);
	*opened = TAKE(destination);
	return 0;
}

void destination_close(struct destination *destination)
{
	if (!destination)
		return;
	recording_writer_free(destination->writer);
	split_free(destination->split);
	history_ring_free(destination->ring);
	output_file_close(&destination->file);
	free(destination);
}

struct sink *destination_sink(struct destination *destination)
{
	return &destination->sink;
}

int destination_snapshot(struct destination *destination, struct error *err)
{
	struct output_file *file = &destination->file;
	int result = take_name(destination, err) ?: create_file(destination, err);

	result = result ?: history_ring_write(destination->ring, file->fd, destination->path, err);
	result = result ?: output_file_publish(file, NULL, err);
	output_file_close(file);
	return result;
}

int destination_finish(struct destination *destination, struct error *err)
{
	if (destination->ring)
		return destination_snapshot(destination, err);
	if (destination->split)
		return take_name(destination, err) ?: split_finish(destination->split, err);
	return take_name(destination, err) ?: recording_writer_finish(destination->writer, err);
}

const char *destination_path(const struct destination *destination)
{
	return destination->named ? destination->path : NULL;
}
