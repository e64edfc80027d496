//! What stands in the way of debugging, on a machine or in a program, and how to remove it.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub check: Check,
    pub severity: Severity,
    /// A sentence, without its full stop.
    pub text: String,
    /// What to type or to change; there is one unless all is well or nothing can be done.
    pub fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Ok,
    /// Debugging works, but less well than it could.
    Warning,
    Blocker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Driver,
    Permissions,
    Container,
    Ptrace,
    DebugLibrary,
    Runtime,
    Gpu,
    Cores,
    File,
    Compiler,
    Architectures,
    HostCode,
    DeviceCode,
}

impl Check {
    pub fn title(self) -> &'static str {
        match self {
            Check::Driver => "driver",
            Check::Permissions => "permissions",
            Check::Container => "container",
            Check::Ptrace => "ptrace",
            Check::DebugLibrary => "debug library",
            Check::Runtime => "runtime",
            Check::Gpu => "GPU",
            Check::Cores => "cores",
            Check::File => "file",
            Check::Compiler => "compiler",
            Check::Architectures => "architectures",
            Check::HostCode => "host code",
            Check::DeviceCode => "device code",
        }
    }

    /// Whether host code can be debugged whatever this finds.
    pub fn concerns_only_gpus(self) -> bool {
        matches!(self, Check::Driver | Check::Permissions | Check::DebugLibrary | Check::Runtime | Check::Gpu)
    }

    pub fn ok(self, text: impl Into<String>) -> Finding {
        Finding { check: self, severity: Severity::Ok, text: text.into(), fix: None }
    }

    pub fn warning(self, text: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding { severity: Severity::Warning, fix: Some(fix.into()), ..self.ok(text) }
    }

    pub fn blocker(self, text: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding { severity: Severity::Blocker, ..self.warning(text, fix) }
    }
}

/// The finding in one line, for where a user meets the problem.
impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.fix {
            Some(fix) => write!(formatter, "{}; {fix}", self.text),
            None => formatter.write_str(&self.text),
        }
    }
}
