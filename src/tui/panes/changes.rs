//! Remembers values from one stop to the next, to mark what the last step changed.

use std::collections::HashMap;

use wavebreak_api::Task;

use crate::tui::context::Context;

/// Values are compared only with those of the very last stop, in the same task.
#[derive(Default)]
pub struct Changes<Value> {
    stops: u64,
    before: HashMap<Key, Value>,
    now: HashMap<Key, Value>,
}

type Key = (Option<Task>, String);

impl<Value: PartialEq + Clone> Changes<Value> {
    /// Notes an up-to-date value, and gives the one from the stop before if it differs.
    pub fn note(&mut self, context: &Context, name: String, value: &Value) -> Option<&Value> {
        if context.stops != self.stops {
            self.before = std::mem::take(&mut self.now);
            if context.stops != self.stops + 1 {
                self.before.clear();
            }
            self.stops = context.stops;
        }
        let key = (context.selected.focus.map(|focus| focus.task), name);
        if self.now.get(&key) != Some(value) {
            self.now.insert(key.clone(), value.clone());
        }
        self.before.get(&key).filter(|&before| before != value)
    }
}
