//! Whether the kernel lets us trace a process, and if not, why.

use std::os::unix::fs::MetadataExt;

use nix::unistd::{Pid, Uid, User, getuid};
use wavebreak_api::{Check, Finding};

use super::system::{self, Container};
use crate::ProcStatus;

const SCOPE: &str = "/proc/sys/kernel/yama/ptrace_scope";
const LOOSEN_SCOPE: &str = "run `sudo sysctl kernel.yama.ptrace_scope=0`";

/// What decides whom we may trace.
#[derive(Clone, Copy)]
struct Rights {
    /// Yama's: 1 allows only descendants, 2 only with `CAP_SYS_PTRACE`, and 3 nothing.
    scope: u8,
    may_trace_anything: bool,
    container: Option<Container>,
}

impl Rights {
    fn ours() -> Rights {
        Rights {
            scope: system::setting(SCOPE).and_then(|scope| scope.parse().ok()).unwrap_or(0),
            may_trace_anything: system::may_trace_anything(),
            container: Container::around_us(),
        }
    }

    /// What Yama keeps us from.
    fn restriction(self) -> Option<Finding> {
        let text = |what| format!("kernel.yama.ptrace_scope is {}, so {what}", self.scope);
        let way_out = self.container.map_or(LOOSEN_SCOPE, Container::how_to_allow_tracing);
        match self.scope {
            3.. => Some(Check::Ptrace.blocker(
                text("nothing can be debugged"),
                "set `kernel.yama.ptrace_scope = 0` in /etc/sysctl.d and reboot",
            )),
            _ if self.may_trace_anything => None,
            2 => Some(Check::Ptrace.blocker(text("only root can debug"), way_out)),
            1 => Some(
                Check::Ptrace.warning(text("only programs that wavebreak starts can be debugged"), way_out),
            ),
            0 => None,
        }
    }

    /// For a refusal that nothing in sight explains.
    fn other_cause(self, is_filtered: bool) -> Finding {
        match self.container {
            Some(container) => {
                Check::Ptrace.blocker("the container forbids ptrace", container.how_to_allow_tracing())
            }
            None if is_filtered => Check::Ptrace.blocker(
                "a seccomp filter or a security module forbids ptrace",
                "start wavebreak outside the sandbox or service that it is in",
            ),
            None => Check::Ptrace.blocker(
                "a security module forbids ptrace",
                "see `sudo dmesg` for its denial, and under SELinux run `sudo setsebool deny_ptrace 0`",
            ),
        }
    }
}

pub(super) fn policy() -> Finding {
    Rights::ours()
        .restriction()
        .unwrap_or_else(|| Check::Ptrace.ok("your processes can be started and attached to"))
}

pub(super) fn container() -> Finding {
    let rights = Rights::ours();
    match rights.container {
        None => Check::Container.ok("this is not a container"),
        Some(Container::Apptainer) => {
            Check::Container.ok("Apptainer leaves you the rights that you have outside")
        }
        Some(container) if rights.may_trace_anything => {
            Check::Container.ok(format!("this {container:?} container has SYS_PTRACE"))
        }
        Some(container) => Check::Container.warning(
            format!("this {container:?} container lacks SYS_PTRACE, which attaching may need"),
            container.how_to_allow_tracing(),
        ),
    }
}

/// Why our own child could not be traced.
pub fn launch_refusal() -> Finding {
    let rights = Rights::ours();
    if let Some(tracer) = ProcStatus::of(Pid::this()).tracer() {
        let text = format!("process {tracer} traces wavebreak, and may have taken its child");
        return Check::Ptrace.blocker(text, "start wavebreak outside that tracer");
    }
    rights.restriction().filter(|_| rights.scope > 1).unwrap_or_else(|| rights.other_cause(is_filtered()))
}

/// Why a process that exists, and that nobody traces, could not be attached to.
pub fn attach_refusal(pid: Pid) -> Finding {
    let rights = Rights::ours();
    let of_target = || (!rights.may_trace_anything).then(|| of_target(pid, rights))?;
    let of_namespace = || {
        let namespace =
            |process: &dyn std::fmt::Display| std::fs::read_link(format!("/proc/{process}/ns/user")).ok();
        (namespace(&pid) != namespace(&"self")).then(|| {
            let fix = "start wavebreak where the job runs: in the same container, or not under `with-rocm`";
            Check::Ptrace.blocker("it is in another user namespace, or has rights that you lack", fix)
        })
    };
    (of_target().or_else(of_namespace).or_else(|| rights.restriction()))
        .unwrap_or_else(|| rights.other_cause(is_filtered()))
}

fn of_target(pid: Pid, rights: Rights) -> Option<Finding> {
    let as_root = || {
        rights
            .container
            .map_or(format!("run `sudo wavebreak -p {pid}`"), |it| it.how_to_allow_tracing().into())
    };
    let status = ProcStatus::of(pid);
    let mut users =
        status.field("Uid")?.split_whitespace().filter_map(|id| id.parse().ok().map(Uid::from_raw));
    if let Some(other) = users.find(|user| *user != getuid()) {
        let name = User::from_uid(other).ok().flatten().map_or(other.to_string(), |user| user.name);
        let fix = format!("attach as that user, or {}", as_root());
        return Some(Check::Ptrace.blocker(format!("it belongs to the user {name}"), fix));
    }
    // The kernel gives root the files of a process that must not be dumped.
    let is_shielded = std::fs::metadata(format!("/proc/{pid}/status")).ok()?.uid() != getuid().as_raw();
    is_shielded.then(|| Check::Ptrace.blocker("it has changed its user or made itself undumpable", as_root()))
}

fn is_filtered() -> bool {
    ProcStatus::of(Pid::this()).field("Seccomp").is_some_and(|mode| mode != "0")
}

#[cfg(test)]
mod tests {
    use wavebreak_api::Severity::{Blocker, Warning};

    use super::*;

    #[test]
    fn each_scope_restricts_whom_it_should() {
        let severity = |scope, may_trace_anything| {
            Rights { scope, may_trace_anything, container: None }.restriction().map(|found| found.severity)
        };
        assert_eq!(
            [0, 1, 2, 3].map(|scope| severity(scope, false)),
            [None, Some(Warning), Some(Blocker), Some(Blocker)]
        );
        assert_eq!([0, 1, 2, 3].map(|scope| severity(scope, true)), [None, None, None, Some(Blocker)]);
    }

    #[test]
    fn a_container_cannot_change_the_scope_itself() {
        let fix = |container| Rights { scope: 1, may_trace_anything: false, container }.restriction()?.fix;
        assert!(fix(None).unwrap().contains("sysctl kernel.yama.ptrace_scope=0"));
        assert!(fix(Some(Container::Docker)).unwrap().contains("--cap-add=SYS_PTRACE"));
    }
}
