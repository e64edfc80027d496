// The least that a debugger needs: a traced debuggee, and AMD's debug library attached to it.
#pragma once
#include <amd-dbgapi/amd-dbgapi.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>
#include "protocol.h"

#define REQUIRE(condition) ((condition) ? (void)0 : (printf("line %d: not %s\n", __LINE__, #condition), exit(1)))
#define CALL(function, ...) REQUIRE(amd_dbgapi_##function(__VA_ARGS__) == AMD_DBGAPI_STATUS_SUCCESS)

template <typename T, typename Function, typename Id, typename Query> T info(Function function, Id id, Query query) {
    T value;
    REQUIRE(function(id, query, sizeof value, &value) == AMD_DBGAPI_STATUS_SUCCESS);
    return value;
}

using Wave = amd_dbgapi_wave_id_t;
using Address = uint64_t;

template <typename T> T wave_info(Wave wave, amd_dbgapi_wave_info_t query) {
    return info<T>(amd_dbgapi_wave_get_info, wave, query);
}

inline amd_dbgapi_architecture_id_t architecture_of(Wave wave) {
    return wave_info<amd_dbgapi_architecture_id_t>(wave, AMD_DBGAPI_WAVE_INFO_ARCHITECTURE);
}

inline amd_dbgapi_register_id_t register_named(Wave wave, const std::string &name) {
    size_t count;
    amd_dbgapi_register_id_t *registers;
    CALL(wave_register_list, wave, &count, &registers);
    size_t i = 0;
    while (i < count && name != info<char *>(amd_dbgapi_register_get_info, registers[i], AMD_DBGAPI_REGISTER_INFO_NAME)) i++;
    REQUIRE(i < count);
    return registers[i];
}

inline int read_lane(Wave wave, amd_dbgapi_register_id_t id, int lane) {
    int value;
    CALL(read_register, wave, id, 4 * lane, 4, &value);
    return value;
}

inline Address pc_of(Wave wave) { return wave_info<Address>(wave, AMD_DBGAPI_WAVE_INFO_PC); }
inline void set_pc(Wave wave, Address pc) { CALL(write_register, wave, register_named(wave, "pc"), 0, 8, &pc); }
inline void resume(Wave wave) { CALL(wave_resume, wave, AMD_DBGAPI_RESUME_MODE_NORMAL, AMD_DBGAPI_EXCEPTION_NONE); }

struct Session {
    pid_t pid;
    int socket, memory;
    Address shared = 0;
    amd_dbgapi_process_id_t process = AMD_DBGAPI_PROCESS_NONE;
    // Waves that have stopped, and have not yet been handed out.
    std::vector<Wave> stopped;

    // Leaves the debuggee waiting to start its runtime.
    explicit Session(char *program) {
        int ends[2];
        REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
        if ((pid = fork()) == 0) {
            dup2(ends[1], 0);
            _exit(execl(program, program, nullptr));
        }
        close(ends[1]);
        socket = ends[0];
        receive<char>();
        memory = open(("/proc/" + std::to_string(pid) + "/mem").c_str(), O_RDWR);
    }

    void start_runtime() {
        REQUIRE(write(socket, "", 1) == 1);
        shared = receive<Address>();
    }

    void trace() { REQUIRE(ptrace(PTRACE_SEIZE, pid, 0, 0) == 0); }

    // The runtime's breakpoint is not planted, so the library never hears of code objects. Waves do not need them.
    void attach() {
        static amd_dbgapi_callbacks_t callbacks = {
            .allocate_memory = malloc,
            .deallocate_memory = free,
            .client_process_get_info = [](auto session, auto query, auto, void *value) {
                if (query != AMD_DBGAPI_CLIENT_PROCESS_INFO_OS_PID) return AMD_DBGAPI_STATUS_ERROR_NOT_AVAILABLE;
                *(pid_t *)value = ((Session *)session)->pid;
                return AMD_DBGAPI_STATUS_SUCCESS;
            },
            .insert_breakpoint = [](auto, auto, auto) { return AMD_DBGAPI_STATUS_SUCCESS; },
            .remove_breakpoint = [](auto, auto) { return AMD_DBGAPI_STATUS_SUCCESS; },
            .xfer_global_memory = [](auto, auto, auto, auto, auto) { return AMD_DBGAPI_STATUS_ERROR_MEMORY_ACCESS; },
            .log_message = [](auto, const char *message) { printf("library: %s\n", message); },
        };
        amd_dbgapi_set_log_level(AMD_DBGAPI_LOG_LEVEL_WARNING);
        CALL(initialize, &callbacks);
        CALL(process_attach, (amd_dbgapi_client_process_id_t)this, &process);
        take_events();
    }

    void detach() {
        CALL(process_detach, process);
        CALL(finalize);
        process = AMD_DBGAPI_PROCESS_NONE;
    }

    void launch(Kernel kernel, uint64_t argument = 0) {
        Request request = {kernel, argument};
        REQUIRE(write(socket, &request, sizeof request) == sizeof request);
    }

    void finish_kernel() { receive<char>(); }

    // Returns as many waves as asked for, or none if the kernel ends first.
    std::vector<Wave> await_stops(size_t count) {
        take_events();
        while (stopped.size() < count)
            if (await_events_or_answer()) return {};
        REQUIRE(stopped.size() == count);
        return std::move(stopped);
    }

    Wave await_stop() { return await_stops(1).at(0); }

    std::vector<Wave> waves() {
        size_t count;
        Wave *list;
        CALL(process_wave_list, process, &count, &list, nullptr);
        return {list, list + count};
    }

    void hold_queues(bool hold) {
        CALL(process_set_progress, process, hold ? AMD_DBGAPI_PROGRESS_NO_FORWARD : AMD_DBGAPI_PROGRESS_NORMAL);
    }

    int peek(Address address) {
        int value;
        REQUIRE(pread(memory, &value, sizeof value, address) == sizeof value);
        return value;
    }

    void poke(Address address, int value) { REQUIRE(pwrite(memory, &value, sizeof value, address) == sizeof value); }

    // Passes signals on, and returns the wait status.
    int await_exit() {
        int status = 0;
        for (;;) {
            if (process.handle) take_events();
            if (waitpid(pid, &status, WNOHANG) == 0) sched_yield();
            else if (WIFSTOPPED(status)) ptrace(PTRACE_CONT, pid, 0, WSTOPSIG(status));
            else return status;
        }
    }

  private:
    template <typename T> T receive() {
        while (process.handle && !await_events_or_answer()) {}
        T value;
        REQUIRE(read(socket, &value, sizeof value) == sizeof value);
        return value;
    }

    // Tells whether the debuggee has answered.
    bool await_events_or_answer() {
        int notifier = info<int>(amd_dbgapi_process_get_info, process, AMD_DBGAPI_PROCESS_INFO_NOTIFIER);
        pollfd sources[] = {{notifier, POLLIN}, {socket, POLLIN}};
        REQUIRE(poll(sources, 2, -1) > 0);
        for (char bytes[256]; read(notifier, bytes, sizeof bytes) > 0;) {}
        take_events();
        return sources[1].revents;
    }

    void take_events() {
        amd_dbgapi_event_id_t event;
        amd_dbgapi_event_kind_t kind;
        while (CALL(process_next_pending_event, process, &event, &kind), kind != AMD_DBGAPI_EVENT_KIND_NONE) {
            if (kind == AMD_DBGAPI_EVENT_KIND_WAVE_STOP)
                stopped.push_back(info<Wave>(amd_dbgapi_event_get_info, event, AMD_DBGAPI_EVENT_INFO_WAVE));
            CALL(event_processed, event);
        }
    }
};
