//! What the evaluator asks of the frame that an expression is evaluated in.

use anyhow::{Result, bail};
use wavebreak_api::{Address, Lane};

use super::amdgpu::WaveShape;
use super::{Contents, Location};
use crate::Variable;

/// The rules that unwind a frame need only the methods without a default.
pub trait Frame {
    fn contents(&self) -> &dyn Contents;

    /// `None` on the host.
    fn wave(&self) -> Option<WaveShape>;

    fn lane(&self) -> Option<Lane>;

    /// Where this frame's value of a register is, by its DWARF number.
    fn register(&self, number: u64) -> Location;

    /// Where the value is that a register had when the function was entered.
    fn register_on_entry(&self, number: u64) -> Location;

    /// What loading added to the addresses in the expression's module.
    fn bias(&self) -> u64;

    fn cfa(&self) -> Result<Address> {
        bail!("An unwinding rule refers to its own result.")
    }

    fn frame_base(&self) -> Result<Location> {
        bail!("An unwinding rule refers to a frame base.")
    }

    /// The value that the caller passed in a register.
    fn argument(&self, _register: u64) -> Result<Location> {
        bail!("An unwinding rule refers to an argument.")
    }

    fn thread_local(&self, _offset: u64) -> Result<Address> {
        bail!("An unwinding rule refers to thread-local storage.")
    }

    fn locate(&self, _variable: &Variable) -> Result<Location> {
        bail!("An unwinding rule refers to a variable.")
    }

    /// An address as the value of a pointer that names no address space.
    fn pointer_to(&self, address: Address) -> Result<u64> {
        Ok(address.offset)
    }
}
