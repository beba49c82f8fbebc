// SPDX-License-Identifier: GPL-2.0-only
#include "import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	ftrace_recognise(data, size);
	return fuzz_import(import_ftrace, data, size);
}
