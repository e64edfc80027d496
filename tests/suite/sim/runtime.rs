//! Programs on AMD's real HIP and OpenCL runtimes.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use expect_test::expect;
use nix::sys::signal::Signal;

use super::{build, start, wait_until};
use crate::support::gpu::{ARCHITECTURES, Gpu};
use crate::support::process::{Finished, run};
use crate::support::program::Program;

/// Runs these parts of `runtime.hip`.
fn exercise(gpu: &Gpu, parts: &str) -> Finished {
    let Finished { status, output } = run(gpu.command(build("runtime.hip", gpu).path).args(parts.split(' ')));
    // Debian's build of the runtime reports HIP's own leaks at exit.
    let lines = output.split_inclusive('\n').filter(|line| !line.starts_with("Warning: Resource leak"));
    Finished { status, output: lines.collect() }
}

#[test]
fn saxpy_is_right_with_and_without_optimisation() {
    for gpu in Gpu::each() {
        for optimisation in ["-O0", "-O2"] {
            let output = run(&mut gpu.command(gpu.build("saxpy.hip", optimisation).path)).success();
            assert_eq!(output, "y[0]=1 y[64]=129 y[255]=511 wrong=0\n");
        }
    }
}

#[test]
fn streams_events_graphs_memory_printf_and_modules_work() {
    for gpu in Gpu::each() {
        expect![[r#"
            streams: 0 and 7, hipErrorNotReady; then 20, time passed
            graph: 1110
            memory: wrong in managed 0, pinned 0, registered 0
            copies: same same same
            printf: lane 70 1.50
            modules: 11 22
        "#]]
        .assert_eq(&exercise(&gpu, "streams graph memory copies printf modules").success());
    }
}

#[test]
fn grids_larger_than_the_gpu_run_in_turns() {
    // The smallest GPU, one whose scratch is lent for one dispatch only, and one of several dies.
    for (gpu, units) in
        Gpu::each().into_iter().flat_map(|gpu| ["2", "8", "66"].map(|units| (gpu.clone(), units)))
    {
        assert_eq!(
            exercise(&gpu.with(&["--cus", units]), "grids").success(),
            "grids: wrong in long 0, in three dimensions 0, with much scratch 0, with much scratch 0\n"
        );
    }
}

#[test]
fn a_cooperative_launch_has_a_barrier_across_its_grid() {
    for gpu in Gpu::each() {
        assert_eq!(exercise(&gpu, "cooperative").success(), "cooperative: 30 30 30 30\n");
    }
}

#[test]
fn several_gpus_reach_each_others_memory() {
    for architecture in ARCHITECTURES {
        assert_eq!(
            exercise(&Gpu::simulated(architecture).with(&["--gpus", "3"]), "gpus").success(),
            "gpus: -123\n"
        );
    }
}

#[test]
fn processes_fork_and_exec_while_kernels_run() {
    expect![[r#"
        graph: 1110
        graph: 1110
        children: 0 failed
        graph: 1110
    "#]]
    .assert_eq(&exercise(&Gpu::any(), "children exec").success());
}

#[test]
fn a_failed_assertion_and_a_fault_end_in_the_runtimes_message() {
    for gpu in Gpu::each() {
        for (part, message) in [
            ("assert", "Device-side assertion `*answer == 42' failed"),
            ("fault", "on address 0x12000. Reason: Page not present"),
        ] {
            let Finished { status, output } = exercise(&gpu, part);
            assert!(output.contains(message), "{output}");
            assert_eq!(status.signal(), Some(Signal::SIGABRT as i32), "{output}");
        }
    }
}

#[test]
fn a_bad_packet_fails_its_queue() {
    let output = exercise(&Gpu::simulated("gfx90a"), "packets").success();
    let errors: String = output.split_inclusive('\n').filter(|line| line.starts_with("packets:")).collect();
    expect![[r#"
        packets: unknown HSA_STATUS_ERROR_INVALID_PACKET_FORMAT
        packets: no dimensions HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS
        packets: large work-group HSA_STATUS_ERROR_INVALID_ARGUMENT
        packets: no code HSA_STATUS_ERROR_INVALID_CODE_OBJECT
    "#]]
    .assert_eq(&errors);
}

#[test]
fn opencl_builds_and_runs_a_kernel() {
    let program = Program::build("gcc", "sim/opencl.c", &["-lOpenCL"]);
    for gpu in Gpu::each() {
        assert_eq!(run(&mut gpu.command(&program.path)).success(), "last 1036, wrong 0\n");
    }
}

#[test]
fn the_seed_decides_the_order_of_waves() {
    let order = |seed| exercise(&Gpu::kind("gfx90a").with(&["--seed", seed]), "order").success();
    let first = order("1");
    assert_eq!(first.split_whitespace().count(), 16);
    assert_eq!(first, order("1"));
    assert_ne!(first, order("2"));
}

/// The time that the threads of a process have spent on a core, and how often they got one.
fn processor_use(pid: &str) -> (Duration, u64) {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    threads.fold((Duration::ZERO, 0), |(time, count), thread| {
        let text = fs::read_to_string(thread.unwrap().path().join("schedstat")).unwrap();
        let fields: Vec<u64> = text.split_whitespace().map(|field| field.parse().unwrap()).collect();
        (time + Duration::from_nanos(fields[0]), count + fields[2])
    })
}

#[test]
fn an_idle_gpu_takes_little_time_and_only_the_memory_that_was_touched() {
    let gpu = Gpu::kind("gfx90a");
    let (mut supervisor, line) = start(gpu.command(build("runtime.hip", &gpu).path).arg("idle"));
    let server = line.strip_prefix("idle: served by ").unwrap().trim();

    let descriptors = fs::read_dir(format!("/proc/{server}/fd")).unwrap().map(|entry| entry.unwrap().path());
    let mut shared =
        descriptors.filter(|path| fs::read_link(path).unwrap().to_string_lossy().contains("simulated-gpu"));
    let bytes = fs::metadata(shared.next().unwrap()).unwrap().blocks() * 512;
    assert!((1..32 << 20).contains(&bytes), "8 GiB, hardly touched, take {bytes} bytes");

    let share_of_a_core = || {
        let (since, (time, wake_ups)) = (Instant::now(), processor_use(server));
        wait_until("the server has woken often", || processor_use(server).1 > wake_ups + 200);
        (processor_use(server).0 - time).div_duration_f64(since.elapsed())
    };
    wait_until("the server takes under 2% of a core", || share_of_a_core() < 0.02);
    assert!(supervisor.wait().unwrap().success());
}
