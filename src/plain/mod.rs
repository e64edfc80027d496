//! The front ends without panes: the plain prompt and batch mode.

use std::io::Write;

use anyhow::Result;
use wavebreak_engine::Engine;

use crate::command::{Console, Interpreter, Outcome, Selection, Startup};
use crate::shutdown;
use crate::text::Text;

struct Streams;

impl Console for Streams {
    fn print(&mut self, text: &Text) {
        let _ = write!(std::io::stdout(), "{text}");
    }

    fn confirm(&mut self, _question: &str) -> Option<bool> {
        None
    }

    fn read_line(&mut self, _prompt: &str) -> Option<String> {
        None
    }
}

pub fn run_batch(engine: Engine, startup: &Startup) -> Result<u8> {
    let mut interpreter = Interpreter::new(engine, Selection::default(), Box::new(Streams));
    shutdown::interrupt_on_sigint(interpreter.interrupter())?;
    Ok(match interpreter.start(startup) {
        Outcome::Done => 0,
        Outcome::Failed => 1,
        Outcome::Quit(status) => status,
    })
}
