// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_FUZZ_H
#define MEMPROBE_FUZZ_H

/* What the libFuzzer targets share. run.py gives them their seeds. */

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/file.h"

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A file in memory with this content, open at its start. */
static inline int fuzz_file(const void *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	REQUIRE(!file_write_all(fd, data, size) && !lseek(fd, 0, SEEK_SET));
	return fd;
}

#endif
