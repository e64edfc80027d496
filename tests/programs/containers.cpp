// The standard library's types, with known contents.

#include <array>
#include <atomic>
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <queue>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

struct Point { int x, y; };
struct Animal { virtual ~Animal() {} int legs = 4; };
struct Bird : Animal { int wings = 2; };
struct Ring { std::shared_ptr<Ring> next; };

int main() {
    std::string brief = "hi", lengthy = "a string too long to be kept inside", blank;
    std::wstring wide = L"wide";
    std::string_view view = std::string_view(lengthy).substr(2, 6);
    std::vector<int> numbers = {1, 2, 3}, none, many(1000000, 7);
    std::vector<bool> bits = {true, false, true};
    std::vector<std::vector<Point>> rows = {{{1, 2}}, {{3, 4}, {5, 6}}};
    std::array<short, 3> fixed = {7, 8, 9};
    std::span<int> part = std::span(numbers).subspan(1);
    std::deque<long> both_ends;
    for (long number = 0; number < 1500; number++) both_ends.push_back(number);
    both_ends.push_front(-1);
    std::list<std::string> words = {"one", "two"};
    std::forward_list<char> letters = {'a', 'b'};
    std::map<std::string, int> ages = {{"eve", 30}, {"bob", 41}, {"zoe", 5}};
    std::map<char, long double> padded = {{'k', 1.5L}};
    std::set<int> squares;
    for (int number = 99; number >= 0; number--) squares.insert(number * number);
    std::unordered_map<int, Point> places = {{4, {1, 2}}};
    std::unordered_set<std::string> seen = {"only"};
    std::queue<int> waiting({4, 5});
    std::pair<int, std::string> pair = {1, "first"};
    std::tuple<int, double, std::string> tuple = {1, 2.5, "three"};
    std::unique_ptr<Point> owned(new Point{8, 9}), unowned;
    std::shared_ptr<Animal> shared = std::make_shared<Bird>(), sharer = shared;
    std::weak_ptr<Animal> weak = shared, expired = std::make_shared<Animal>();
    auto ring = std::make_shared<Ring>();
    ring->next = ring;
    std::optional<Point> maybe = Point{6, 7}, absent;
    std::variant<int, std::string> either = "text";
    std::atomic<int> counter = 12;
    auto position = numbers.begin() + 1;
    return numbers[0] + *position; // @end
}
