// SPDX-License-Identifier: GPL-2.0-only
// Something for g++ to compile: standard containers and algorithms, instantiated a few times.
#include <algorithm>
#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

template <typename Key> std::string histogram(std::vector<Key> keys)
{
	std::map<Key, std::shared_ptr<int>> counts;
	std::unordered_map<Key, std::vector<Key>> groups;
	std::ostringstream out;

	std::sort(keys.begin(), keys.end());
	for (const Key &key : keys) {
		counts.emplace(key, std::make_shared<int>(0));
		groups[key].push_back(key);
	}
	for (const auto &entry : counts)
		out << entry.first << groups[entry.first].size();
	return out.str();
}

template std::string histogram(std::vector<int>);
template std::string histogram(std::vector<std::string>);
