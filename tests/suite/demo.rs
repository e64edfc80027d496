//! `wavebreak demo`, run away from the checkout and with an empty cache.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::debugger::WAVEBREAK;
use crate::support::gpu::Gpu;
use crate::support::process::{Finished, run, with_rocm};

/// `command` starts wavebreak where ROCm is found, so that the empty cache causes no download.
fn demo(mut command: Command, cache: &Path, options: &[&str]) -> Finished {
    command.arg(format!("XDG_CACHE_HOME={}", cache.display())).args([WAVEBREAK, "demo", "--batch", "-nx"]);
    run(command.args(options).current_dir(cache))
}

fn built_program(cache: &Path) -> PathBuf {
    let mut builds = cache.join("wavebreak/demo").read_dir().unwrap();
    builds.next().unwrap().unwrap().path().join("smooth")
}

#[test]
fn the_demo_is_built_once_for_the_gpu_that_is_there_and_has_its_bug() {
    let (gpu, cache) = (Gpu::each().pop().unwrap(), tempfile::tempdir().unwrap());
    let first = demo(gpu.command("env"), cache.path(), &[]).output;
    assert!(first.contains(&format!("--offload-arch={}", gpu.architecture)), "{first}");
    let second = demo(gpu.command("env"), cache.path(), &[]).output;
    assert!(!second.contains("Building"), "{second}");

    let alone = run(&mut gpu.command(built_program(cache.path())));
    assert!(alone.output.ends_with("192 of 254 samples are wrong\n"), "{alone:?}");
}

#[test]
fn the_demo_stops_in_its_kernel_where_the_bug_can_be_seen() {
    let cache = tempfile::tempdir().unwrap();
    let output = demo(with_rocm("env"), cache.path(), &["-ex", "print last", "-ex", "print count"]).success();
    assert!(output.contains("// You are here.") && output.ends_with("$1 = 63\n$2 = 256\n"), "{output}");
}

#[test]
fn bad_options_are_refused_before_anything_is_built() {
    let cache = tempfile::tempdir().unwrap();
    for (option, message) in [("other", "brings its own program"), ("--sim=gfx9000", "gfx90a")] {
        let finished = demo(with_rocm("env"), cache.path(), &[option]);
        assert!(finished.status.code() == Some(1) && finished.output.contains(message), "{finished:?}");
    }
    assert_eq!(cache.path().read_dir().unwrap().count(), 0);
}
