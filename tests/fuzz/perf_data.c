// SPDX-License-Identifier: GPL-2.0-only
#include "import.h"
#include "store/perf_reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	perf_recognise(data, size);
	return fuzz_import(import_perf_data, data, size);
}
