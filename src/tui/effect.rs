//! What a pane or a dialog wants done.

use wavebreak_api::{Breakpoint, BreakpointId, Failure, Query, SourceLine};
use wavebreak_engine::Engine;

use super::action::Action;

pub type Call = Box<dyn FnOnce(&Engine) -> Result<(), Failure> + Send>;

pub enum Effect {
    Nothing,
    /// A debugger command. It is echoed on the console, which teaches it.
    Run(String),
    /// Deletes these breakpoints, or sets one at `place` if there are none.
    Toggle {
        existing: Vec<BreakpointId>,
        place: String,
    },
    /// A change to the program that no command makes.
    Call(Call),
    /// Reads a line, and gives it to the pane's `answer` with the action that asked.
    Ask {
        label: String,
        initial: String,
    },
    /// Brings a pane on the screen, and gives `text` to its `answer`.
    Tell {
        pane: &'static str,
        action: Action,
        text: String,
    },
    Perform(Action),
    ShowSource(SourceLine),
    /// Puts text on the command line.
    Type(String),
    Watch(String),
    Unwatch(usize),
    /// One line on the hint bar, until the next key.
    Notice(String),
}

impl Effect {
    pub fn toggle<'a>(
        existing: impl IntoIterator<Item = &'a Breakpoint>,
        place: impl Into<String>,
    ) -> Effect {
        Effect::Toggle {
            existing: existing.into_iter().map(|breakpoint| breakpoint.id).collect(),
            place: place.into(),
        }
    }

    pub fn call_each(requests: Vec<impl Query<Answer = ()> + Send + 'static>) -> Effect {
        Effect::Call(Box::new(|engine| requests.into_iter().try_for_each(|request| engine.call(request))))
    }

    pub fn ask(label: impl Into<String>, initial: impl Into<String>) -> Effect {
        Effect::Ask { label: label.into(), initial: initial.into() }
    }
}
