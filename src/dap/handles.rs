//! The numbers by which an editor refers to frames and to what it can unfold, until the program runs again.

use std::collections::HashMap;

use anyhow::{Context, Result};
use wavebreak_api::{Focus, RegisterGroup, Value, VariableKind};

#[derive(Clone)]
pub struct Node {
    pub focus: Option<Focus>,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    Frame,
    Variables(VariableKind),
    /// `threadIdx` and its kin.
    Coordinates,
    RegisterGroups,
    Registers(RegisterGroup),
    /// A value's children, from one on.
    Children {
        parent: Box<Value>,
        first: usize,
    },
}

#[derive(Default)]
pub struct Handles {
    /// How many have been given up. Their numbers are not used again, so a stale one is never mistaken.
    expired: usize,
    nodes: Vec<Node>,
    frames: HashMap<Focus, usize>,
}

impl Handles {
    pub fn add(&mut self, focus: Option<Focus>, content: Content) -> usize {
        self.nodes.push(Node { focus, content });
        self.expired + self.nodes.len()
    }

    /// The same number each time.
    pub fn frame(&mut self, focus: Focus) -> usize {
        let handle =
            self.frames.get(&focus).copied().unwrap_or_else(|| self.add(Some(focus), Content::Frame));
        self.frames.insert(focus, handle);
        handle
    }

    pub fn get(&self, handle: usize) -> Result<&Node> {
        let node = handle.checked_sub(self.expired + 1).and_then(|index| self.nodes.get(index));
        node.with_context(|| {
            format!("The reference {handle} is unknown, or the program has run since it was given.")
        })
    }

    pub fn clear(&mut self) {
        *self = Handles { expired: self.expired + self.nodes.len(), ..Handles::default() };
    }
}
