//! Whether a crash without a debugger would leave a core file, and where.

use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use wavebreak_api::{Check, Finding};

use super::system;

const NO_GPU_CORES: &str = "HSA_DISABLE_COREDUMP_ON_EXCEPTION";
const GPU_CORE_PATTERN: &str = "HSA_COREDUMP_PATTERN";

pub fn findings() -> Vec<Finding> {
    let pattern = system::setting("/proc/sys/kernel/core_pattern").unwrap_or_default();
    let mut findings: Vec<_> =
        getrlimit(Resource::RLIMIT_CORE).ok().and_then(of_limits).into_iter().collect();
    if std::env::var(NO_GPU_CORES).is_ok_and(|value| value == "1") {
        let text = format!("{NO_GPU_CORES} keeps the runtime from writing the GPU's core");
        findings.push(Check::Cores.warning(text, format!("run `unset {NO_GPU_CORES}`")));
    }
    if let Some(handler) = pattern.strip_prefix('|').filter(|_| std::env::var_os(GPU_CORE_PATTERN).is_none())
    {
        let text = format!(
            "cores go to {}, which older runtimes give no GPU core",
            handler.split(' ').next().unwrap_or(handler)
        );
        findings.push(Check::Cores.warning(text, "run `sudo sysctl kernel.core_pattern=core.%p`"));
    }
    if findings.is_empty() {
        findings.push(Check::Cores.ok(format!("a crash leaves a core, by the pattern {pattern}")));
    }
    findings
}

fn of_limits((soft, hard): (u64, u64)) -> Option<Finding> {
    let text = match soft {
        RLIM_INFINITY => return None,
        0 => "a crash leaves no core".to_owned(),
        bytes => format!("a core is cut off after {bytes} bytes"),
    };
    let fix = match hard {
        RLIM_INFINITY => "run `ulimit -c unlimited` before the job",
        _ => {
            "add `* hard core unlimited` to /etc/security/limits.conf, log in again, and run `ulimit -c unlimited`"
        }
    };
    Some(Check::Cores.warning(text, fix))
}
