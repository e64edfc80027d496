//! The kernel's driver: whether it is there, new enough, and open to this user.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;

use nix::unistd::{Gid, Group};
use wavebreak_api::{Check, Finding};

use super::Gpu;
use super::system::{self, Container};

const DEVICE: &str = "/dev/kfd";
/// The interface gained its debugging calls in Linux 6.5.
const OLDEST_INTERFACE: [u32; 2] = [1, 13];
const UPDATE: &str = "install Linux 6.5 or later, or the amdgpu-dkms of ROCm 6.2 or later";
const PARAMETERS: &str = "/sys/module/amdgpu/parameters";
/// Each of the driver's parameters that can rule debugging out, with that value and what it does.
const HARMFUL_PARAMETERS: [(&str, &str, &str); 2] = [
    ("sched_policy", "2", "does without the GPU's scheduler"),
    ("cwsr_enable", "0", "keeps waves from being saved"),
];

nix::ioctl_read!(get_version, b'K', 1, [u32; 2]);

fn open(device: &str) -> io::Result<File> {
    File::options().read(true).write(true).open(device)
}

pub fn findings(gpus: &[Gpu]) -> Vec<Finding> {
    let driver = match open(DEVICE) {
        Ok(device) => of_parameters(|name| system::setting(&format!("{PARAMETERS}/{name}")))
            .unwrap_or_else(|| of_version(interface(&device))),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            Check::Driver.ok("amdgpu is loaded, but will not tell this user its version")
        }
        Err(error) => return vec![absence(&error)],
    };
    let open_to_us = || Check::Permissions.ok(format!("you may use {DEVICE} and the GPUs' render devices"));
    vec![driver, refusal(gpus).unwrap_or_else(open_to_us)]
}

/// Why this user cannot use a driver that is there.
pub fn refusal(gpus: &[Gpu]) -> Option<Finding> {
    let refused = |device: &str| Some(of_refusal(device, &open(device).err()?));
    // A job may be given only some of the GPUs that it sees.
    let of_gpus: Option<Vec<_>> = gpus.iter().map(|gpu| refused(&gpu.render_device)).collect();
    refused(DEVICE).filter(|_| !gpus.is_empty() || fs::exists(DEVICE).unwrap_or(false)).or(of_gpus?.pop())
}

fn interface(device: &File) -> nix::Result<[u32; 2]> {
    let mut version = [0; 2];
    // SAFETY: the call writes two 32-bit numbers, as its request code says.
    unsafe { get_version(device.as_raw_fd(), &mut version) }.map(|_| version)
}

fn of_version(version: nix::Result<[u32; 2]>) -> Finding {
    let linux = system::setting("/proc/sys/kernel/osrelease").unwrap_or_default();
    let module = system::setting("/sys/module/amdgpu/version").map(|it| format!(" {it}")).unwrap_or_default();
    let described =
        |[major, minor]: [u32; 2]| format!("amdgpu{module} on Linux {linux} has interface {major}.{minor}");
    match version {
        Ok(version) if version >= OLDEST_INTERFACE => Check::Driver.ok(described(version)),
        Ok(version) => {
            let [major, minor] = OLDEST_INTERFACE;
            Check::Driver
                .blocker(format!("{}, and debugging needs {major}.{minor}", described(version)), UPDATE)
        }
        Err(error) => Check::Driver.blocker(format!("{DEVICE} does not tell its version ({error})"), UPDATE),
    }
}

fn of_parameters(value_of: impl Fn(&str) -> Option<String>) -> Option<Finding> {
    let (name, value, effect) = HARMFUL_PARAMETERS
        .into_iter()
        .find(|(name, value, _)| value_of(name).is_some_and(|it| it == *value))?;
    Some(Check::Driver.blocker(
        format!("amdgpu was loaded with {name}={value}, which {effect}"),
        "take that out of /etc/modprobe.d and the kernel's command line, and restart",
    ))
}

fn absence(error: &io::Error) -> Finding {
    let is_loaded = system::setting("/sys/module/amdgpu/initstate").is_some();
    match Container::around_us() {
        _ if error.kind() != ErrorKind::NotFound => Check::Driver
            .blocker(format!("{DEVICE} cannot be opened ({error})"), "see `sudo dmesg | grep -i kfd`"),
        Some(container) if is_loaded => {
            Check::Driver.blocker(format!("this container has no {DEVICE}"), container.how_to_pass_gpus())
        }
        None if is_loaded => {
            Check::Driver.blocker(format!("amdgpu is loaded without its compute part, {DEVICE}"), UPDATE)
        }
        container => {
            let afterwards = container.map(|it| format!(" on the host, and {}", it.how_to_pass_gpus()));
            let fix =
                format!("with an AMD GPU, run `sudo modprobe amdgpu`{}", afterwards.unwrap_or_default());
            Check::Driver.blocker(format!("the amdgpu driver is not loaded, so there is no {DEVICE}"), fix)
        }
    }
}

fn of_refusal(device: &str, error: &io::Error) -> Finding {
    let text = format!("you may not open {device} ({})", error.kind());
    let group = fs::metadata(device).map(|metadata| metadata.gid()).ok();
    let fix = match (Container::around_us(), group.filter(|_| error.raw_os_error() == Some(libc::EACCES))) {
        (Some(Container::Docker), Some(group)) => format!("start the container with `--group-add {group}`"),
        (None | Some(Container::Apptainer), Some(group)) => {
            let name =
                Group::from_gid(Gid::from_raw(group)).ok().flatten().map_or(group.to_string(), |it| it.name);
            format!("run `sudo usermod -aG {name} $USER`, and log in again")
        }
        (Some(container), _) => container.how_to_pass_gpus().to_owned(),
        (None, None) => "ask the batch system for a GPU, as with `srun --gpus=1`".to_owned(),
    };
    Check::Permissions.blocker(text, fix)
}

#[cfg(test)]
mod tests {
    use wavebreak_api::Severity;

    use super::*;

    #[test]
    fn a_driver_without_the_debugging_calls_blocks() {
        let severities = [[1, 11], [1, 13], [1, 18]].map(|version| of_version(Ok(version)).severity);
        assert_eq!(severities, [Severity::Blocker, Severity::Ok, Severity::Ok]);
    }

    #[test]
    fn a_driver_without_its_scheduler_blocks() {
        let with_policy =
            |policy: &str| of_parameters(|name| (name == "sched_policy").then(|| policy.into()));
        assert!(with_policy("0").is_none());
        assert_eq!(with_policy("2").unwrap().severity, Severity::Blocker);
    }
}
