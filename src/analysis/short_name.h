// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_ANALYSIS_SHORT_NAME_H
#define MEMPROBE_ANALYSIS_SHORT_NAME_H

/*
 * A demangled C++ or Rust name as one would say it: without return type, parameters, long template
 * arguments, hashes or the optimiser's suffixes. A name that does not parse comes back whole. The
 * caller frees the result, which is NULL without memory.
 */
char *short_name(const char *name);

#endif
