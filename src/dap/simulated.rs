//! `"sim"`: hands the session to a second adapter, which starts on a simulated GPU.
//!
//! The simulator must be in place before the debugger starts, and an editor asks for it only afterwards.

use std::env;
use std::io::{BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::thread;

use anyhow::{Context, Result, anyhow};
use serde_json::json;
use wavebreak_sim::Architecture;

use super::adapter::{Adapter, Input, Request};
use super::wire::{Heading, Reader, Writer, framed};
use crate::rocm;

/// Numbers the `initialize` that is repeated for the second adapter. The editor has had its answer.
const INTRODUCTION: i64 = -1;

pub struct Relay {
    requests: Option<ChildStdin>,
}

impl Relay {
    /// The new adapter answers `request`, and all that follow.
    pub fn start(adapter: &Adapter, architecture: Option<&str>, request: &Request) -> Result<Relay> {
        let flag = match architecture.map(str::parse::<Architecture>) {
            Some(architecture) => format!("--sim={}", architecture.map_err(|reason| anyhow!(reason))?),
            None => "--sim".into(),
        };
        let mut command = Command::new(rocm::own_path()?);
        command.arg(flag).args(env::args_os().skip(1)).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().context("Cannot start the simulated GPU")?;
        let mut relay = Relay { requests: child.stdin.take() };
        let output = child.stdout.take().context("The simulated GPU has no output.")?;

        let (writer, mailbox, heading) =
            (adapter.writer.clone(), adapter.session.mailbox.clone(), request.heading.clone());
        thread::Builder::new().name("relay".into()).spawn(move || {
            let has_answered = pass_on(output, child, &writer, &heading);
            mailbox.deliver(Input::RelayEnded((!has_answered).then_some(heading)));
        })?;
        let heading = Heading { seq: INTRODUCTION, command: "initialize".into() };
        relay.forward(&Request { heading, arguments: adapter.client.introduction.clone() });
        relay.forward(request);
        Ok(relay)
    }

    pub fn forward(&mut self, Request { heading, arguments }: &Request) {
        let message = json!({ "seq": heading.seq, "type": "request", "command": heading.command, "arguments": arguments });
        // Its end is noticed on its output.
        let _ = self.requests.as_mut().map(|requests| requests.write_all(framed(&message).as_bytes()));
    }

    /// The editor has gone, so the other adapter should end too.
    pub fn close(&mut self) {
        self.requests = None;
    }

    pub fn is_open(&self) -> bool {
        self.requests.is_some()
    }
}

/// Returns at the adapter's end, with whether it has answered `first`.
fn pass_on(output: ChildStdout, mut child: Child, writer: &Writer, first: &Heading) -> bool {
    let mut has_answered = false;
    for message in Reader::new(BufReader::new(output), u64::MAX).flatten() {
        has_answered |= message["request_seq"] == first.seq;
        if message.is_object() && message["request_seq"] != INTRODUCTION {
            writer.send(message);
        }
    }
    let _ = child.wait();
    has_answered
}
