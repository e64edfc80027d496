//! What the other threads tell the one that draws.

use std::sync::mpsc::{self, Receiver, Sender, SyncSender};

use wavebreak_api::Event;

use super::data::Fetched;
use super::settings::{SavedState, StateFile};
use crate::command::{Completions, Outcome, UiCommand};
use crate::text::Text;

/// A thread that prints faster than we read waits here, so that a key is never far back in line.
const BACKLOG: usize = 256;

pub enum Message {
    Input(crossterm::event::Event),
    Engine(Event),
    Fetched(Fetched),
    Print(Text),
    /// The interpreter waits for a line. Dropping the sender is the end of input.
    Question {
        prompt: String,
        answer: Sender<String>,
    },
    Ui {
        command: UiCommand,
        result: Sender<anyhow::Result<()>>,
    },
    /// The lines of a `hang` that was given while the program ran.
    Sampled(Vec<Text>),
    /// The interpreter is ready for the next command.
    Finished {
        outcome: Outcome,
        prompt: String,
    },
    /// A program was loaded, and its saved breakpoints have been set. With `None`, nothing is saved.
    Restored(Option<(StateFile, SavedState)>),
    Completed {
        line: String,
        completions: Completions,
    },
    SelectionChanged,
    /// What is printed from here on is a reply, although the command has run the program.
    ExplanationBegins,
    ProgramWrote,
    /// We are in the foreground again.
    Continued,
    TerminalLost,
}

#[derive(Clone)]
pub struct Outbox(SyncSender<Message>);

impl Outbox {
    pub fn open() -> (Outbox, Receiver<Message>) {
        let (sender, inbox) = mpsc::sync_channel(BACKLOG);
        (Outbox(sender), inbox)
    }

    /// Never call it on the thread that draws. Once that has ended, messages are dropped.
    pub fn send(&self, message: Message) {
        self.0.send(message).ok();
    }

    /// Prints one line on the console.
    pub fn say(&self, text: Text) {
        self.send(Message::Print(text.plain("\n")));
    }
}
