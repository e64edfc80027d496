// Stands in for a ROCm runtime that speaks a newer protocol to debuggers than any debug library knows.
#include <errno.h>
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
    int driver = open("/dev/kfd", O_RDWR);
    while (ioctl(driver, _IOWR('K', 0x25, struct runtime_enable), &arguments) != 0)
        if (errno != EINTR) return 1;
    return 0;
}
