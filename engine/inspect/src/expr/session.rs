//! What expressions remember between commands: the value history and convenience variables.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};

use wavebreak_api::{Address, Language};

use crate::value::{Home, Value};

#[derive(Default)]
pub struct Session {
    /// In the arguments of frames.
    pub hides_addresses: bool,
    /// `set language`. With none, each frame has its own.
    pub language: Option<Language>,
    /// The memory that the last assignment to the program wrote, with its length.
    pub assigned: Option<(Address, u64)>,
    history: Vec<Value>,
    variables: BTreeMap<String, Value>,
}

impl Session {
    /// For what the engine publishes, such as `_exitcode` and `bpnum`. `None` makes it void.
    pub fn set_integer(&mut self, name: &str, number: Option<i32>) {
        self.set(name, number.map_or_else(Value::void, Value::int));
    }

    pub fn remove(&mut self, name: &str) {
        self.variables.remove(name);
    }

    /// Returns `N` of `$N`.
    pub(super) fn record(&mut self, snapshot: Value) -> usize {
        self.history.push(snapshot);
        self.history.len()
    }

    pub(super) fn recorded(&self, number: usize) -> Result<Value> {
        ensure!((1..=self.history.len()).contains(&number), "History has not yet reached ${number}.");
        Ok(self.history[number - 1].clone())
    }

    pub(super) fn recent(&self, back: usize) -> Result<Value> {
        match self.history.iter().nth_back(back) {
            Some(value) => Ok(value.clone()),
            None if back <= 1 && self.history.is_empty() => Ok(Value::void()),
            None => bail!("History does not go back to $${back}."),
        }
    }

    /// One that was never set is void.
    pub(super) fn variable(&self, name: &str) -> Value {
        let unset = || Value { home: Home::Convenience(name.into()), ..Value::void() };
        self.variables.get(name).cloned().unwrap_or_else(unset)
    }

    pub(super) fn set(&mut self, name: &str, snapshot: Value) {
        self.variables.insert(name.to_owned(), Value { home: Home::Convenience(name.into()), ..snapshot });
    }

    pub(super) fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.variables.keys().map(String::as_str)
    }
}
