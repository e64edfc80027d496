// The few working functions of a stand-in for release 0.MINOR of the debug library.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { FATAL = -2, NOT_AVAILABLE = -4, INVALID_ARGUMENT = -6, INCOMPATIBLE = -7, CLIENT_CALLBACK = -41 };
enum { PROCESS = 7, WAVE = 11, NUMBERED_REGISTER = 1, DWARF_NUMBER = 3327, RELATIVE_BRANCH = 14 };

static struct callbacks {
    void *allocate, *deallocate, *get_info;
    int (*insert_breakpoint)(void *client, uint64_t address, uint64_t breakpoint);
    void *remove_breakpoint, *transfer;
    void (*log)(int level, const char *message);
} callbacks;
static void *client;

void amd_dbgapi_get_version(uint32_t *major, uint32_t *minor, uint32_t *patch) {
    *major = 0, *minor = MINOR, *patch = 1;
}

int amd_dbgapi_initialize(const struct callbacks *given) {
    callbacks = *given;
    return 0;
}

int amd_dbgapi_process_attach(void *given, uint64_t *process) {
    client = given, *process = PROCESS;
    return 0;
}

int amd_dbgapi_process_get_info(uint64_t process, int query, size_t size, void *value) {
    struct { int endianness; size_t size; char *data; } *core_state = value;
    if (query == 1) return *(int *)value = 0;
    if (query == 5 && MINOR >= 77) return *(int *)value = 1, 0;
    if (query != (MINOR < 77 ? 6 : 7) || size != sizeof *core_state) return INVALID_ARGUMENT;
    core_state->size = 4, core_state->data = strdup("core");
    return 0;
}

int amd_dbgapi_register_get_info(uint64_t id, int query, size_t size, void *value) {
    if (query == 2 || query == 4) *(char **)value = strdup("text");
    if (query != 5) return 0;
    if (id != NUMBERED_REGISTER) return MINOR < 76 ? FATAL : NOT_AVAILABLE;
    return *(uint64_t *)value = DWARF_NUMBER, 0;
}

int amd_dbgapi_dwarf_register_to_register(uint64_t architecture, uint64_t number, uint64_t *id) {
    if (number != DWARF_NUMBER) return INCOMPATIBLE;
    return *id = NUMBERED_REGISTER, 0;
}

int amd_dbgapi_classify_instruction(
    uint64_t architecture, uint64_t address, uint64_t *size, const void *code, int *kind, int *properties,
    void **registers) {
    *size = 4, *kind = RELATIVE_BRANCH, *registers = calloc(2, sizeof(uint64_t));
    return 0;
}

int amd_dbgapi_wave_stop(uint64_t wave) {
    callbacks.log(2, "a warning");
    callbacks.log(1, "the queue is corrupt\nBacktrace:\n#0 somewhere");
    return FATAL;
}

int amd_dbgapi_process_unfreeze(uint64_t process) {
    return callbacks.insert_breakpoint(client, 0x1000, 1) ? CLIENT_CALLBACK : 0;
}

int amd_dbgapi_address_dependency(
#if MINOR >= 79
    uint64_t process, uint64_t wave,
#endif
    uint64_t space, uint64_t address, int *dependency) {
#if MINOR >= 79
    if (process != PROCESS || wave != WAVE) return INVALID_ARGUMENT;
#endif
    *dependency = address - space;
    return 0;
}

int amd_dbgapi_convert_address_space(
#if MINOR >= 81
    uint64_t process,
#endif
    uint64_t wave, uint32_t lane, uint64_t source, uint64_t address, uint64_t target, uint64_t *result,
    uint64_t *contiguous) {
#if MINOR >= 81
    if (process != PROCESS) return INVALID_ARGUMENT;
#endif
    *result = address + target - source, *contiguous = lane;
    return wave == WAVE ? 0 : INVALID_ARGUMENT;
}
