// Stands in for a ROCm runtime that speaks a newer protocol to debuggers than any debug library knows.
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <sys/ioctl.h>

struct runtime_enable {
    uint64_t r_debug;
    uint32_t mode, capabilities;
};

struct r_debug _amdgpu_r_debug = {.r_version = 99};

int hsa_init(void) {
    struct runtime_enable arguments = {(uint64_t)&_amdgpu_r_debug, 1, 0};
    return ioctl(open("/dev/kfd", O_RDWR), _IOWR('K', 0x25, struct runtime_enable), &arguments) != 0;
}
