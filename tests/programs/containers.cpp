// SPDX-License-Identifier: GPL-2.0-only
/* Allocations that reach malloc through layers of the standard library. */
#include <map>
#include <string>
#include <vector>

#include "traced.h"

namespace shop
{
template <typename Key, typename Value> struct Index {
	std::map<Key, std::vector<Value>> entries;

	FRAME void add(const Key &key, const Value &value)
	{
		entries[key].push_back(value);
	}
};
} // namespace shop

int main()
{
	auto *index = KEEP((new shop::Index<std::string, long>));

	for (long i = 0; i < 4096; i++)
		index->add(i % 2 ? "odd" : "even", i);
	return 0;
}
