//! Writes the saved state whenever it changes, so that a dropped link loses nothing.

use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use super::message::Outbox;
use super::settings::{SavedState, StateFile};
use crate::text::Text;

pub struct Saver {
    last: SavedState,
    states: Sender<SavedState>,
    /// A home directory may be on a slow network, so another thread writes.
    writer: JoinHandle<()>,
}

impl Saver {
    pub fn start(file: StateFile, last: SavedState, outbox: Outbox) -> Saver {
        let (states, changed) = mpsc::channel();
        let writer = thread::spawn(move || {
            while let Ok(state) = changed.recv() {
                if let Err(error) = file.write(&changed.try_iter().last().unwrap_or(state)) {
                    return outbox.say(Text::warning(format!("{error:#}")));
                }
            }
        });
        Saver { last, states, writer }
    }

    pub fn save(&mut self, state: SavedState) {
        if state != self.last {
            self.states.send(state.clone()).ok();
            self.last = state;
        }
    }

    /// Waits until the last state is on disk.
    pub fn finish(self) {
        drop(self.states);
        self.writer.join().ok();
    }
}
