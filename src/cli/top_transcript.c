// SPDX-License-Identifier: GPL-2.0-only
#include "cli/top_transcript.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "util/macros.h"
#include "util/units.h"

#define KEPT_BYTES ((off_t)(4 * MIB))

enum {
	STREAMS = 3
};

int transcript_prepare(struct transcript *transcript, struct session *session, struct error *err)
{
	if (session->options.target != TARGET_COMMAND)
		return session_prepare(session, err);

	CLEANUP(close) int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	int saved[STREAMS], result = 0;

	transcript->file = tmpfile();

	int file = transcript->file ? fileno(transcript->file) : -1;

	/* A program of another user can open /dev/stderr only if the mode allows it. */
	if (nothing < 0 || file < 0 || fcntl(file, F_SETFD, FD_CLOEXEC) ||
	    fcntl(file, F_SETFL, O_APPEND) || fchmod(file, S_IRUSR | S_IWUSR | S_IWGRP | S_IWOTH))
		return error_set(err, errno, "cannot create a file for the program's output");
	for (int fd = 0; fd < STREAMS; fd++) {
		saved[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, STREAMS) : -1;
		if (saved[fd] >= 0 && dup2(fd == STDIN_FILENO ? nothing : file, fd) < 0)
			result = error_set(err, errno, "cannot redirect the program's output");
	}
	result = result ?: session_prepare(session, err);
	for (int fd = 0; fd < STREAMS; fd++) {
		if (saved[fd] >= 0)
			dup2(saved[fd], fd);
		cleanup_close(&saved[fd]);
	}
	return result;
}

static off_t size_of(const struct transcript *transcript)
{
	struct stat status;

	return fstat(fileno(transcript->file), &status) ? 0 : status.st_size;
}

const char *transcript_tail(struct transcript *transcript)
{
	if (!transcript->file)
		return NULL;

	const off_t room = sizeof(transcript->tail) - 1, size = size_of(transcript);
	int fd = fileno(transcript->file);
	ssize_t length = pread(fd, transcript->tail, room, size - MIN(size, room));

	if (size > KEPT_BYTES)
		fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, size - KEPT_BYTES);
	for (ssize_t i = 0; i < length; i++)
		transcript->tail[i] = transcript->tail[i] ?: ' ';
	transcript->tail[MAX(length, 0)] = '\0';
	return transcript->tail;
}

void transcript_close(struct transcript *transcript, FILE *screen)
{
	if (!transcript->file)
		return;

	off_t size = size_of(transcript), at = size - MIN(size, KEPT_BYTES);

	if (at)
		cli_say("the first %s of the program's output were dropped: redirect it to keep all",
			units_bytes(at).text);
	for (ssize_t length; at < size; at += length) {
		length = pread(fileno(transcript->file), transcript->tail, sizeof(transcript->tail),
			       at);
		if (length <= 0)
			break;
		fwrite(transcript->tail, 1, length, screen);
	}
	fflush(screen);
	fclose(TAKE(transcript->file));
}
