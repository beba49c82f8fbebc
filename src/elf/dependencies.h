// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ELF_DEPENDENCIES_H
#define MEMPROBE_ELF_DEPENDENCIES_H

#include "util/error.h"

/*
 * Predicts the files that running `program` with this process's environment will map, without
 * running it or its loader: the program (or a script's interpreter), its loader, preloads, and
 * needed libraries by RPATH, LD_LIBRARY_PATH, RUNPATH, the loader's cache and the default folders.
 * What cannot be found or read is passed over. `visit` gets each file once, open, with its real
 * path, and may not keep the descriptor; its negative result ends the walk and is returned.
 */
int dependencies_walk(const char *program,
		      int (*visit)(void *context, int fd, const char *path, struct error *err),
		      void *context, struct error *err);

#endif
