// A workload of deeply inlined C++: containers, streams and regular expressions.
#include <algorithm>
#include <map>
#include <random>
#include <regex>
#include <sstream>
#include <unordered_map>

int main() // NOLINT(bugprone-exception-escape)
{
    std::mt19937 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): every run must do the same work.
    const std::regex pattern("([a-z]+)-(\\d+)");
    std::size_t total = 0;
    for (int round = 0; round < 1500; round++) {
        std::map<std::string, std::vector<int>> ordered;
        std::unordered_map<int, std::string> hashed;
        for (int i = 0; i < 2000; i++) {
            std::ostringstream text;
            text << char('a' + random() % 26) << "key-" << random() % 5000;
            const std::string line = text.str();
            std::smatch match;
            if (std::regex_search(line, match, pattern))
                ordered[match[1]].push_back(std::stoi(match[2]));
            hashed[i % 500] = line;
        }
        for (auto &entry : ordered) {
            std::sort(entry.second.begin(), entry.second.end());
            total += static_cast<std::size_t>(entry.second[0]);
        }
    }
    return total == 0;
}
