// Uses the HSA runtime without HIP, which would never end it. The first argument says how.
#include <fcntl.h>
#include <hsa/hsa.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>

int rounds;
char *last_words;

void check(hsa_status_t status) {
    if (status != HSA_STATUS_SUCCESS) exit(2);
}

hsa_status_t note_gpu(hsa_agent_t agent, void *gpu) {
    hsa_device_type_t type;
    check(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    if (type == HSA_DEVICE_TYPE_GPU) *(hsa_agent_t *)gpu = agent;
    return HSA_STATUS_SUCCESS;
}

void load(const char *code_object) {
    hsa_agent_t gpu;
    hsa_code_object_reader_t reader;
    hsa_executable_t executable;
    check(hsa_iterate_agents(note_gpu, &gpu));
    check(hsa_code_object_reader_create_from_file(open(code_object, O_RDONLY), &reader));
    check(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr, &executable));
    check(hsa_executable_load_agent_code_object(executable, gpu, reader, nullptr, nullptr));
    check(hsa_executable_freeze(executable, nullptr));
}

void start_twice(const char *code_object) {
    while (rounds < 2) {
        check(hsa_init());
        load(code_object);
        rounds++; // @loaded
        check(hsa_shut_down());
        printf("ended %d\n", rounds); // @ended
    }
}

void spawn() {
    check(hsa_init());
    if (!vfork()) execl("/bin/echo", "echo", "child", nullptr);
    wait(nullptr);
}

void *outlive_the_first_thread(void *) {
    for (std::string pid, name, state; state != "Z"; sched_yield()) std::ifstream("/proc/self/stat") >> pid >> name >> state;
    exit(0);
}

void leave_early() {
    pthread_t second;
    pthread_create(&second, nullptr, outlive_the_first_thread, nullptr);
    pthread_exit(nullptr);
}

void write_before_a_hole() {
    const size_t page = getpagesize();
    char *pages = (char *)mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(pages + page, page);
    last_words = strcpy(pages + page - sizeof "the end", "the end");
} // @written

struct Block {
    char bytes[3 * 4096];
};

void await_a_copy() {
    Block *from = (Block *)((char *)aligned_alloc(4096, 4 * 4096) + 8);
    Block *to = (Block *)((char *)aligned_alloc(4096, 4 * 4096) + 24);
    memset(from, 7, sizeof *from);
    memset(to, 1, sizeof *to);
    puts(memcmp(from, to, sizeof *to) ? "different" : "the same"); // @compare
}

// Memory that only the GPU has looks like `reserved`. `locked` is the host's, and has been written.
void reserve() {
    const size_t page = getpagesize();
    char *locked = (char *)mmap(nullptr, 4 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *zeros = locked + page, *reserved = locked + 2 * page;
    for (char *start : {locked, zeros, reserved + page}) mprotect(start, page, PROT_READ | PROT_WRITE);
    locked[page - 1] = 1;
    mprotect(locked, page, PROT_NONE);
    check(hsa_init()); // @reserved
} // @started

int main(int, char **arguments) {
    std::string mode = arguments[1];
    if (mode == "twice") start_twice(arguments[2]);
    if (mode == "vfork") spawn();
    if (mode == "leave") leave_early();
    if (mode == "hole") write_before_a_hole();
    if (mode == "copy") await_a_copy();
    if (mode == "reserve") reserve();
}
