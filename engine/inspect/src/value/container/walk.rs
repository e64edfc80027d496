//! Finds the elements of a collection in the program's memory.

use anyhow::{Result, anyhow, bail, ensure};
use wavebreak_api::Address;
use wavebreak_symbols::location::Location;

use super::Collection;
use crate::value::types::BUILTIN;
use crate::value::{Target, Value};

/// A damaged list may claim any length.
pub const MOST_NODES: u64 = 1 << 22;
/// No red-black tree that fits in memory is as high.
const HIGHEST_TREE: usize = 128;

pub enum Layout {
    Array(Value),
    Values(Vec<Value>),
    /// One bit each, from this address on.
    Bits(Address),
    /// A table of pointers to blocks, the first `skipped` elements of which are unused.
    Blocks {
        table: Address,
        per_block: u64,
        skipped: u64,
    },
    /// Nodes that hold their element `value_offset` bytes in.
    Nodes {
        first: Address,
        value_offset: u64,
        links: Links,
    },
}

/// Where in a node its pointers are.
#[derive(Clone, Copy)]
pub enum Links {
    List { next: u64 },
    Tree { left: u64, right: u64, parent: u64 },
}

/// Follows links from node to node, and notices a circle within three rounds of it (Brent's method).
pub struct Walk {
    links: Links,
    landmark: Option<Address>,
    steps: u64,
}

impl Walk {
    pub fn new(links: Links) -> Walk {
        Walk { links, landmark: None, steps: 0 }
    }

    pub fn step_from(&mut self, target: &Target, node: Address) -> Result<Address> {
        self.steps += 1;
        if self.steps.is_power_of_two() {
            self.landmark = Some(node);
        }
        let next = self.links.successor(target, node)?;
        ensure!(self.landmark != Some(next), "The container is damaged: its nodes form a circle.");
        Ok(next)
    }
}

impl Links {
    fn successor(self, target: &Target, node: Address) -> Result<Address> {
        let (left, right, parent) = match self {
            Links::List { next } => return target.pointer_at(node.plus(next)),
            Links::Tree { left, right, parent } => (left, right, parent),
        };
        let link = |node: Address, offset| target.pointer_at(node.plus(offset));
        let below = link(node, right)?;
        let descending = below.offset != 0;
        let mut current = if descending { below } else { node };
        for _ in 0..HIGHEST_TREE {
            let next = link(current, if descending { left } else { parent })?;
            match descending {
                true if next.offset == 0 => return Ok(current),
                false if link(next, left)? == current => return Ok(next),
                _ => current = next,
            }
        }
        bail!("The tree is damaged.")
    }
}

impl Target<'_> {
    pub(super) fn pointer_at(&self, address: Address) -> Result<Address> {
        self.pointed_address(&Value::in_memory(BUILTIN.unsigned_long.clone(), address))
    }
}

impl Collection {
    /// Ends after the first error.
    pub fn elements<'a>(
        &'a self,
        target: &'a Target,
        first: u64,
    ) -> Box<dyn Iterator<Item = Result<Value>> + 'a> {
        let Layout::Nodes { first: start, value_offset, links } = self.layout else {
            return Box::new((first..self.length).map(|index| self.nth(target, index)));
        };
        let (mut walk, mut previous) = (Walk::new(links), None);
        let nodes = (0..self.length).map_while(move |index| {
            let node = match previous {
                _ if index == 0 => Ok(start),
                _ if index == MOST_NODES => {
                    Err(anyhow!("Only the first {MOST_NODES} elements can be reached."))
                }
                Some(previous) => walk.step_from(target, previous),
                None => return None,
            };
            previous = node.as_ref().ok().copied();
            Some((index, node))
        });
        let wanted = nodes.filter(move |(index, node)| *index >= first || node.is_err());
        Box::new(
            wanted.map(move |(_, node)| Ok(Value::in_memory(self.element.clone(), node?.plus(value_offset)))),
        )
    }

    pub fn nth(&self, target: &Target, index: u64) -> Result<Value> {
        let element = self.element.clone();
        let offset = |index: u64| target.size_of(&self.element).map(|size| index.wrapping_mul(size));
        let missing = || anyhow!("There is no element {index}.");
        match &self.layout {
            Layout::Values(values) => values.get(index as usize).cloned().ok_or_else(missing),
            _ if target.types_only => Ok(Value::in_memory(element, Address::default())),
            Layout::Array(array) => Ok(array.part(element, offset(index)?)),
            Layout::Bits(start) => Ok(Value {
                bit_size: Some(1),
                ..Value::at(element, Location::memory(*start).plus_bits(index))
            }),
            Layout::Blocks { table, per_block, skipped } => {
                let position = index.wrapping_add(*skipped);
                let block = target.pointer_at(table.plus((position / per_block).wrapping_mul(8)))?;
                Ok(Value::in_memory(element, block.plus(offset(position % per_block)?)))
            }
            Layout::Nodes { .. } => self.elements(target, index).next().ok_or_else(missing)?,
        }
    }
}
