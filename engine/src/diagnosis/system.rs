//! What the kernel says of this machine.

use std::fs;
use std::path::Path;

use nix::unistd::Pid;

use crate::ProcStatus;

const CAP_SYS_PTRACE: i32 = 19;

/// A file of one line in `/proc` or `/sys`.
pub fn setting(path: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).trim().to_owned())
}

pub fn may_trace_anything() -> bool {
    ProcStatus::of(Pid::this()).has_capability(CAP_SYS_PTRACE)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Docker,
    Podman,
    Kubernetes,
    Apptainer,
}

impl Container {
    pub fn around_us() -> Option<Container> {
        let is_set = |name| std::env::var_os(name).is_some();
        let signs = [
            (is_set("APPTAINER_CONTAINER") || is_set("SINGULARITY_CONTAINER"), Container::Apptainer),
            (is_set("KUBERNETES_SERVICE_HOST"), Container::Kubernetes),
            (Path::new("/run/.containerenv").exists(), Container::Podman),
            (Path::new("/.dockerenv").exists(), Container::Docker),
        ];
        signs.into_iter().find(|(is_seen, _)| *is_seen).map(|(_, container)| container)
    }

    pub fn how_to_pass_gpus(self) -> &'static str {
        match self {
            Container::Docker => {
                "start the container with `--device=/dev/kfd --device=/dev/dri --group-add video`"
            }
            Container::Podman => {
                "start the container with `--device=/dev/kfd --device=/dev/dri --group-add keep-groups`"
            }
            Container::Kubernetes => "give the container `resources: {limits: {amd.com/gpu: 1}}`",
            Container::Apptainer => "start the container with `--rocm`",
        }
    }

    pub fn how_to_allow_tracing(self) -> &'static str {
        match self {
            Container::Docker | Container::Podman => {
                "start the container with `--cap-add=SYS_PTRACE --security-opt seccomp=unconfined`"
            }
            Container::Kubernetes => {
                "give the container `securityContext: {capabilities: {add: [SYS_PTRACE]}}`"
            }
            Container::Apptainer => "start wavebreak in the job's own container, or outside any",
        }
    }
}
