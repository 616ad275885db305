// Counts the words of a text. Its containers bring in many small functions, as most C++ does.
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

namespace {

using Tally = std::pair<std::string, int>;

std::vector<Tally> count_words(const std::string &text) {
  std::map<std::string, int> counts;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(' ', start), text.size());
    counts[text.substr(start, end - start)]++;
  }
  return {counts.begin(), counts.end()};
}

} // namespace

int main() {
  auto tallies = count_words("a call that is kept is a call and a call that is inlined is gone");
  auto is_rare = [](const Tally &tally) { return tally.second < 2; };
  tallies.erase(std::remove_if(tallies.begin(), tallies.end(), is_rare), tallies.end());
  for (const auto &[word, count] : tallies)
    std::printf("%s %d\n", word.c_str(), count);
}
