// SPDX-License-Identifier: GPL-2.0-only
#include "util/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/clock.h"
#include "util/macros.h"

struct unit {
	const char *name;
	uint64_t scale;
};

struct quantity units_bytes(uint64_t bytes)
{
	static const char *const names[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	struct quantity result;
	double value = bytes;
	size_t unit = 0;

	for (; value >= 1023.95; unit++)
		value /= 1024;
	snprintf(result.text, sizeof(result.text), "%.*f %s", unit ? 1 : 0, value, names[unit]);
	return result;
}

struct quantity units_count(uint64_t count)
{
	struct quantity result = { 0 };
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int from = 0, to = 0; from < length; from++) {
		if (from && (length - from) % 3 == 0)
			result.text[to++] = ',';
		result.text[to++] = digits[from];
	}
	return result;
}

struct quantity units_duration(uint64_t ns)
{
	struct quantity result;

	if (ns < NS_PER_MS)
		snprintf(result.text, sizeof(result.text), "%" PRIu64 " us", ns / NS_PER_US);
	else if (ns < NS_PER_SECOND)
		snprintf(result.text, sizeof(result.text), "%" PRIu64 " ms", ns / NS_PER_MS);
	else
		snprintf(result.text, sizeof(result.text), "%.2f s", (double)ns / NS_PER_SECOND);
	return result;
}

static bool parse_scaled(const char *text, const struct unit *units, size_t count, uint64_t *result)
{
	size_t length = strspn(text, "0123456789.");
	char *end;
	long double number = strtold(text, &end);

	if (!length || end != text + length)
		return false;
	end += *end == ' ';
	for (size_t i = 0; i < count; i++) {
		long double rounded = number * units[i].scale + 0.5L;

		if (strcasecmp(end, units[i].name) == 0 && rounded < (long double)UINT64_MAX) {
			*result = rounded;
			return true;
		}
	}
	return false;
}

bool units_parse_bytes(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },	     { "b", 1 },	   { "k", KIB },   { "kb", KIB },
		{ "kib", KIB },	     { "m", MIB },	   { "mb", MIB },  { "mib", MIB },
		{ "g", GIB },	     { "gb", GIB },	   { "gib", GIB }, { "t", GIB << 10 },
		{ "tb", GIB << 10 }, { "tib", GIB << 10 },
	};

	return parse_scaled(text, units, ARRAY_SIZE(units), bytes);
}

bool units_parse_duration(const char *text, uint64_t *ns)
{
	static const struct unit units[] = {
		{ "", NS_PER_SECOND },	     { "ms", NS_PER_MS },	    { "s", NS_PER_SECOND },
		{ "m", 60 * NS_PER_SECOND }, { "h", 3600 * NS_PER_SECOND },
	};

	return parse_scaled(text, units, ARRAY_SIZE(units), ns);
}

bool units_parse_count(const char *text, uint64_t *count)
{
	char *end;

	errno = 0;
	*count = strtoull(text, &end, 10);
	return isdigit((unsigned char)*text) && !*end && !errno;
}
