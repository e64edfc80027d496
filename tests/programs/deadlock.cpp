// Waits for a mutex that it holds itself.
#include <mutex>

int main() {
    std::mutex mutex;
    std::lock_guard<std::mutex> first(mutex);
    std::lock_guard<std::mutex> second(mutex);  // @second
}
