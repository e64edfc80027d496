// usage: client DEBUGGEE SCENARIO
// Debugs debuggee.hip through AMD's debug library, and prints what it sees.
#include <linux/kfd_ioctl.h>
#include <sys/ioctl.h>
#include <array>
#include <cstring>
#include <set>
#include <thread>
#include "session.h"

#define FIELD(name) (session.shared + offsetof(Shared, name))

const int dwarf_lds = 3, dwarf_private = 5;

std::string reasons(Wave wave) {
#define REASON(name) std::pair{AMD_DBGAPI_WAVE_STOP_REASON_##name, #name}
    int set = wave_info<int>(wave, AMD_DBGAPI_WAVE_INFO_STOP_REASON);
    std::string names;
    for (auto [bit, name] :
         {REASON(BREAKPOINT), REASON(WATCHPOINT), REASON(SINGLE_STEP), REASON(FP_INPUT_DENORMAL), REASON(FP_DIVIDE_BY_0),
          REASON(FP_OVERFLOW), REASON(FP_UNDERFLOW), REASON(FP_INEXACT), REASON(FP_INVALID_OPERATION),
          REASON(INT_DIVIDE_BY_0), REASON(DEBUG_TRAP), REASON(ASSERT_TRAP), REASON(TRAP), REASON(MEMORY_VIOLATION),
          REASON(ADDRESS_ERROR), REASON(ILLEGAL_INSTRUCTION)})
        if (set & bit) names += std::string(names.empty() ? "" : "+") + name;
    return names;
}

// Which wave of its dispatch this is, or -1 if that is not known.
int number_of(Wave wave, int waves_per_group) {
    uint32_t group[3];
    if (amd_dbgapi_wave_get_info(wave, AMD_DBGAPI_WAVE_INFO_WORKGROUP_COORD, sizeof group, group)) return -1;
    return group[0] * waves_per_group + wave_info<int>(wave, AMD_DBGAPI_WAVE_INFO_WAVE_NUMBER_IN_WORKGROUP);
}

std::string numbers_of(const std::vector<Wave> &waves) {
    std::multiset<int> numbers;
    for (Wave wave : waves) numbers.insert(number_of(wave, 2));
    std::string text;
    for (int number : numbers) text += " " + (number < 0 ? "?" : std::to_string(number));
    return text;
}

// A variable of one lane, whose address is in a vector register.
struct Variable {
    Session &session;
    Wave wave;
    int dwarf_space;
    amd_dbgapi_register_id_t pointer;
    int lane;

    template <typename Function> int transfer(Function function, int value) {
        amd_dbgapi_address_space_id_t space;
        amd_dbgapi_size_t size = sizeof value;
        CALL(dwarf_address_space_to_address_space, architecture_of(wave), dwarf_space, &space);
        REQUIRE(function(session.process, wave, lane, space, read_lane(wave, pointer, lane), &size, &value) == 0);
        return value;
    }
    int get() { return transfer(amd_dbgapi_read_memory, 0); }
    void set(int value) { transfer(amd_dbgapi_write_memory, value); }
};

void step(Session &session, Wave wave) {
    CALL(wave_resume, wave, AMD_DBGAPI_RESUME_MODE_SINGLE_STEP, AMD_DBGAPI_EXCEPTION_NONE);
    REQUIRE(session.await_stop().handle == wave.handle);
}

void breakpoints_and_steps(Session &session) {
    session.launch(Kernel::steps);
    auto waves = session.await_stops(4);
    printf("%s in waves%s\n", reasons(waves[0]).c_str(), numbers_of(waves).c_str());

    Address site = pc_of(waves[0]) + 4;
    int original = session.peek(site);
    session.poke(site, *info<int *>(amd_dbgapi_architecture_get_info, architecture_of(waves[0]),
                                    AMD_DBGAPI_ARCHITECTURE_INFO_BREAKPOINT_INSTRUCTION));
    for (Wave wave : waves) resume(wave);
    Wave first;
    for (Wave wave : session.await_stops(4)) {
        REQUIRE(reasons(wave) == "BREAKPOINT" && pc_of(wave) == site + 4);
        set_pc(wave, site);
        if (number_of(wave, 2) == 0) first = wave;
    }

    const int lane = 5;
    auto v10 = register_named(first, "v10");
    auto show = [&](const char *what) {
        printf("%s: %s at +%lu, v10 is %d\n", what, reasons(first).c_str(), pc_of(first) - site, read_lane(first, v10, lane));
    };
    amd_dbgapi_displaced_stepping_id_t displaced;
    CALL(displaced_stepping_start, first, &original, &displaced);
    step(session, first);
    CALL(displaced_stepping_complete, first, displaced);
    show("displaced step");
    step(session, first);
    show("step");

    Variable own = {session, first, dwarf_private, register_named(first, "v11"), lane};
    Variable lds = {session, first, dwarf_lds, register_named(first, "v12"), lane};
    printf("private %#x, LDS %#x\n", own.get(), lds.get());
    int new_value = 50;
    CALL(write_register, first, v10, 4 * lane, 4, &new_value);
    own.set(200);
    lds.set(300);
    session.poke(site, original);
    for (Wave wave : waves) resume(wave);
    session.finish_kernel();
    printf("after writing them: %d %d %d, wrong elsewhere %d\n", session.peek(FIELD(results[0])),
           session.peek(FIELD(results[1])), session.peek(FIELD(results[2])), session.peek(FIELD(wrong)));
}

int instructions_counted(Wave wave) { return read_lane(wave, register_named(wave, "s20"), 0); }

void watch(Session &session, const char *name, amd_dbgapi_watchpoint_kind_t kind) {
    amd_dbgapi_watchpoint_id_t watchpoint;
    CALL(set_watchpoint, session.process, FIELD(watched), 4, kind, &watchpoint);
    session.launch(Kernel::accesses);
    printf("watching %s:", name);
    for (std::vector<Wave> stops; !(stops = session.await_stops(1)).empty(); resume(stops[0])) {
        auto hit = wave_info<amd_dbgapi_watchpoint_list_t>(stops[0], AMD_DBGAPI_WAVE_INFO_WATCHPOINTS);
        REQUIRE(reasons(stops[0]) == "WATCHPOINT" && hit.count == 1 && hit.watchpoint_ids[0].handle == watchpoint.handle);
        int counted = instructions_counted(stops[0]);
        printf(" %s%s", std::array{"load", "store", "atomic"}.at(counted / 100 - 1), counted % 100 ? "(late)" : "");
    }
    puts("");
    session.finish_kernel();
    CALL(remove_watchpoint, watchpoint);
}

// Each kind is tried in another slot.
void watchpoints(Session &session) {
    std::vector<amd_dbgapi_watchpoint_id_t> fillers(5);
    auto fill = [&](int slot) {
        return amd_dbgapi_set_watchpoint(session.process, 0x10000 * (slot + 1), 4, AMD_DBGAPI_WATCHPOINT_KIND_ALL, &fillers[slot]);
    };
    int slot = 0;
    for (auto [name, kind] : {std::pair{"loads", AMD_DBGAPI_WATCHPOINT_KIND_LOAD},
                              {"changes", AMD_DBGAPI_WATCHPOINT_KIND_STORE_AND_RMW},
                              {"atomics", AMD_DBGAPI_WATCHPOINT_KIND_RMW},
                              {"all", AMD_DBGAPI_WATCHPOINT_KIND_ALL}}) {
        watch(session, name, kind);
        REQUIRE(fill(slot++) == AMD_DBGAPI_STATUS_SUCCESS);
    }
    REQUIRE(fill(slot) == AMD_DBGAPI_STATUS_ERROR_NO_WATCHPOINT_AVAILABLE);
    while (slot--) CALL(remove_watchpoint, fillers[slot]);
}

// Sends the wave to its s_endpgm, so that the program never hears of what stopped it.
void end_quietly(Session &session, Wave wave) {
    const std::set<unsigned> endpgm = {0xbf810000, 0xbfb00000};
    Address pc = pc_of(wave);
    while (!endpgm.count(session.peek(pc))) pc += 4;
    set_pc(wave, pc);
    resume(wave);
    session.finish_kernel();
}

void provoke(Session &session, const char *what, Kernel kernel, uint64_t argument = 0) {
    session.launch(kernel, argument);
    auto stops = session.await_stops(1);
    bool late = !stops.empty() && kernel == Kernel::store && instructions_counted(stops[0]) > 0;
    printf("%s: %s%s\n", what, stops.empty() ? "nothing" : reasons(stops[0]).c_str(), late ? "(late)" : "");
    stops.empty() ? session.finish_kernel() : end_quietly(session, stops[0]);
}

void faults(Session &session) {
    provoke(session, "unmapped address", Kernel::store, 0x1000);
    provoke(session, "impossible address", Kernel::store, 0x1234ul << 48);
    provoke(session, "no instruction", Kernel::illegal);
    provoke(session, "s_trap 2", Kernel::abort);
    provoke(session, "s_trap 7", Kernel::other_trap);
    int exception = 0;
    for (auto what : {"0 * inf", "1e-40 * 1e30", "1.0 / 0", "1e30 * 1e30", "1e-30 * 1e-30", "0.1 * 0.3", "1 / 0"})
        provoke(session, what, Kernel::arithmetic, exception++);
}

void precise_memory(Session &session) {
    if (amd_dbgapi_set_memory_precision(session.process, AMD_DBGAPI_MEMORY_PRECISION_PRECISE)) return (void)puts("no precise memory");
    provoke(session, "precisely", Kernel::store, 0x1000);
    watch(session, "precisely", AMD_DBGAPI_WATCHPOINT_KIND_ALL);
}

template <typename Cause> void await_change(Session &session, Address address, Cause cause) {
    int before = session.peek(address);
    cause();
    while (session.peek(address) == before) sched_yield();
}

void release_counters(Session &session) {
    session.poke(FIELD(released), 1);
    session.finish_kernel();
}

void launch_halted(Session &session) {
    CALL(process_set_wave_creation, session.process, AMD_DBGAPI_WAVE_CREATION_STOP);
    await_change(session, FIELD(launches), [&] { session.launch(Kernel::count); });
    // Each of these calls to the driver gives waves that are not halted time to run.
    size_t visible = 0;
    for (int i = 0; i < 100; i++) visible += session.waves().size();
    printf("launched halted: %zu waves, %d laps;", visible, session.peek(FIELD(laps)));
    CALL(process_set_wave_creation, session.process, AMD_DBGAPI_WAVE_CREATION_NORMAL);
    printf(" let go: %zu waves\n", session.waves().size());
    release_counters(session);
}

void pass_fault_on(Session &session) {
    session.launch(Kernel::store, 0x1000);
    CALL(wave_resume, session.await_stop(), AMD_DBGAPI_RESUME_MODE_NORMAL, AMD_DBGAPI_EXCEPTION_WAVE_MEMORY_VIOLATION);
    printf("passed on: SIG%s\n", sigabbrev_np(WTERMSIG(session.await_exit())));
}

void from_the_start(Session &session) {
    session.trace();
    session.attach();
    session.start_runtime();
    for (auto part : {breakpoints_and_steps, watchpoints, faults, launch_halted, precise_memory, pass_fault_on}) part(session);
}

void await_progress(Session &session) {
    await_change(session, FIELD(laps), [] {});
}

// The first debugger dies with the queues suspended. The second attaches twice.
void late(Session &session) {
    session.start_runtime();
    session.launch(Kernel::count);
    await_progress(session);
    if (pid_t doomed = fork()) {
        waitpid(doomed, nullptr, 0);
    } else {
        session.trace();
        session.attach();
        session.hold_queues(true);
        printf("doomed debugger: %zu waves\n", session.waves().size());
        raise(SIGKILL);
    }
    session.trace();
    for (int attach = 0; attach < 2; attach++) {
        await_progress(session);
        session.attach();
        for (Wave wave : session.waves()) CALL(wave_stop, wave);
        printf("attached late: waves%s\n", numbers_of(session.await_stops(4)).c_str());
        session.detach();
    }
    release_counters(session);

    session.launch(Kernel::steps);
    session.finish_kernel();
    printf("after detaching: v10 became %d,", session.peek(FIELD(results[0])));
    shutdown(session.socket, SHUT_WR);
    printf(" status %d\n", session.await_exit());
}

// Every wave that fits stops at once, each with registers, private memory and LDS of its own.
void crowd(Session &session) {
    const int count = 9728;
    session.trace();
    session.attach();
    session.start_runtime();
    session.launch(Kernel::crowd, count / crowd_waves_per_group);
    auto waves = session.await_stops(count);
    session.hold_queues(true);
    auto v10 = register_named(waves.at(0), "v10"), v11 = register_named(waves[0], "v11"), v12 = register_named(waves[0], "v12");
    std::set<int> right;
    for (Wave wave : waves) {
        int lanes = wave_info<size_t>(wave, AMD_DBGAPI_WAVE_INFO_LANE_COUNT), lane = lanes - 1;
        int item = number_of(wave, crowd_waves_per_group) * lanes + lane;
        if (read_lane(wave, v10, lane) == item && Variable{session, wave, dwarf_private, v11, lane}.get() == in_private + item &&
            Variable{session, wave, dwarf_lds, v12, lane}.get() == in_lds + item)
            right.insert(item);
    }
    for (Wave wave : waves) resume(wave);
    session.hold_queues(false);
    session.finish_kernel();
    printf("%zu waves seen right, %d work-items wrong\n", right.size(), session.peek(FIELD(wrong)));
}

// The library cannot be made to break the driver's rules and live, so these calls are made directly.
void rules(Session &session) {
    int device = open("/dev/kfd", O_RDWR), notifier[2];
    REQUIRE(device >= 0 && pipe(notifier) == 0);
    kfd_runtime_info runtime;
    auto attempt = [&](const char *what, kfd_ioctl_dbg_trap_args call) {
        if (!call.pid) call.pid = session.pid;
        printf("%s: %s\n", what, ioctl(device, AMDKFD_IOC_DBG_TRAP, &call) < 0 ? strerrorname_np(errno) : "done");
    };
    kfd_ioctl_dbg_trap_args enable = {.op = KFD_IOC_DBG_TRAP_ENABLE, .enable = {0, (Address)&runtime, sizeof runtime, (uint32_t)notifier[1]}};
    kfd_ioctl_dbg_trap_args query = {.op = KFD_IOC_DBG_TRAP_QUERY_DEBUG_EVENT}, disable = {.op = KFD_IOC_DBG_TRAP_DISABLE};

    attempt("enable without tracing", enable);
    session.trace();
    attempt("enable", enable);
    attempt("enable again", enable);
    attempt("query", query);
    std::thread([&] { attempt("query from another thread", query); }).join();
    attempt("suspend before the runtime has started", {.op = KFD_IOC_DBG_TRAP_SUSPEND_QUEUES});
    attempt("query of no process", {.pid = INT32_MAX, .op = KFD_IOC_DBG_TRAP_QUERY_DEBUG_EVENT});
    std::thread([&] { attempt("disable from another thread", disable); }).join();
    attempt("query when disabled", query);

    session.start_runtime();
    attempt("enable late", enable);
    attempt("launch mode 2", {.op = KFD_IOC_DBG_TRAP_SET_WAVE_LAUNCH_MODE, .launch_mode = {2}});
    attempt("precise arithmetic", {.op = KFD_IOC_DBG_TRAP_SET_FLAGS, .set_flags = {KFD_DBG_TRAP_FLAG_SINGLE_ALU_OP}});
    attempt("watch on no GPU", {.op = KFD_IOC_DBG_TRAP_SET_NODE_ADDRESS_WATCH});
    attempt("unknown operation", {.op = 99});
}

int main(int count, char **arguments) {
    REQUIRE(count == 3);
    setvbuf(stdout, nullptr, _IOLBF, 0);
    Session session(arguments[1]);
    for (auto [name, scenario] : {std::pair{"from-the-start", from_the_start}, {"late", late}, {"crowd", crowd}, {"rules", rules}})
        if (strcmp(arguments[2], name) == 0) scenario(session);
    if (session.process.handle) session.detach();
}
