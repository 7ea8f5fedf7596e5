// Instantiates much of the standard library, for deep and varied inline chains. It is never run.
#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <regex>
#include <sstream>
#include <unordered_map>

int main(int count, char **arguments)
{
    const std::regex pattern("(\\w+)=(\\d+)");
    std::map<std::string, std::deque<int>> values;
    std::unordered_map<int, std::function<std::string()>> describers;
    for (int i = 1; i < count; i++) {
        std::cmatch match;
        if (std::regex_search(arguments[i], match, pattern))
            values[match[1]].push_front(std::stoi(match[2]));
    }
    for (auto &[name, numbers] : values) {
        std::stable_sort(numbers.begin(), numbers.end(), [](int a, int b) { return a % 7 < b % 7; });
        describers[numbers[0]] = [name = name] {
            std::ostringstream text;
            text << name << name.size();
            return text.str();
        };
    }
    return static_cast<int>(describers.at(count)().size());
}
