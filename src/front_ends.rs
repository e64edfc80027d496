//! The front ends on given input, without this process's streams and signals. The fuzzer runs these.

use std::io::{Cursor, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::{io, mem, vec};

use anyhow::Result;
use wavebreak_engine::Engine;

use crate::command::{Console, Interpreter, Outcome, Selection, Startup};
use crate::protocol::Outlet;
use crate::text::Text;
use crate::{dap, mi};

/// Completes each line and runs it. Returns how many succeeded.
pub fn commands(engine: Engine, input: &str) -> usize {
    let lines: Vec<_> = input.lines().map(String::from).collect();
    let mut script = Script(Arc::new(Mutex::new(lines.into_iter())));
    let mut interpreter = Interpreter::new(engine, Selection::default(), Box::new(script.clone()));
    let mut succeeded = 0;
    while let Some(line) = script.read_line("") {
        interpreter.completer().complete(&line);
        succeeded += usize::from(interpreter.execute(&line) == Outcome::Done);
    }
    succeeded
}

/// Returns what the editor is sent.
pub fn mi(engine: Engine, input: Vec<u8>) -> Result<Vec<u8>> {
    Sent::through(|outlet| {
        mi::Server::new(engine, outlet, mi::Version::Four)?.serve(Cursor::new(input), &Startup::default())
    })
}

/// Likewise.
pub fn dap(engine: Engine, input: Vec<u8>) -> Result<Vec<u8>> {
    Sent::through(|outlet| {
        dap::Adapter::new(engine, dap::Writer::new(outlet), &Startup::default())?
            .serve_all(Cursor::new(input))
    })
}

#[derive(Clone)]
struct Script(Arc<Mutex<vec::IntoIter<String>>>);

impl Console for Script {
    fn print(&mut self, _: &Text) {}

    fn confirm(&mut self, _: &str) -> Option<bool> {
        None
    }

    fn read_line(&mut self, _: &str) -> Option<String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).next()
    }
}

#[derive(Clone, Default)]
struct Sent(Arc<Mutex<Vec<u8>>>);

impl Sent {
    fn through(session: impl FnOnce(Outlet) -> Result<u8>) -> Result<Vec<u8>> {
        let sent = Sent::default();
        session(Outlet::new(sent.clone()))?;
        Ok(mem::take(&mut sent.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

impl Write for Sent {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
