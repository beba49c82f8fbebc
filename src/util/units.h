// SPDX-License-Identifier: GPL-2.0-only
#ifndef MEMPROBE_UTIL_UNITS_H
#define MEMPROBE_UTIL_UNITS_H

/* Quantities as people write and read them. */

#include <stdbool.h>
#include <stdint.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

/* Returned by value, so that `units_bytes(n).text` can be a printf argument. */
struct quantity {
	char text[32];
};

struct quantity units_bytes(uint64_t bytes); /* "512 B", "1.5 MiB" */
struct quantity units_count(uint64_t count); /* "1,234,567" */
struct quantity units_duration(uint64_t ns); /* "250 us", "1.20 s" */

/* "4096", "64k", "1.5 MiB", "2GB": units are powers of 1,024, in either letter case. */
bool units_parse_bytes(const char *text, uint64_t *bytes);

/* Seconds with an optional fraction, or a number followed by ms, s, m or h. */
bool units_parse_duration(const char *text, uint64_t *ns);

/* Decimal digits alone. */
bool units_parse_count(const char *text, uint64_t *count);

#endif
