//! Reading and writing a location, bit by bit where it does not fall on bytes.

use anyhow::{Result, bail};
use wavebreak_api::Address;

use super::{Location, RegisterId, Storage, Unavailable};

/// The memory and innermost registers of a thread, or of a wave as one lane sees it.
pub trait Contents {
    fn read_memory(&self, address: Address, bytes: &mut [u8]) -> Result<()>;
    fn write_memory(&self, address: Address, bytes: &[u8]) -> Result<()>;
    fn read_register(&self, register: RegisterId, offset: usize, bytes: &mut [u8]) -> Result<()>;
    fn write_register(&self, register: RegisterId, offset: usize, bytes: &[u8]) -> Result<()>;
}

impl Location {
    /// Fails with an [`Unavailable`] if any of the bytes cannot be known.
    pub fn read(&self, contents: &dyn Contents, bytes: &mut [u8]) -> Result<()> {
        self.read_bits(contents, bytes.len() as u64 * 8, bytes)
    }

    pub fn write(&self, contents: &dyn Contents, bytes: &[u8]) -> Result<()> {
        self.write_bits(contents, bytes.len() as u64 * 8, bytes)
    }

    /// Reads a little-endian number of up to 8 bytes.
    pub fn read_unsigned(&self, contents: &dyn Contents, size: usize) -> Result<u64> {
        let mut bytes = [0; 8];
        self.read(contents, &mut bytes[..size.min(8)])?;
        Ok(u64::from_le_bytes(bytes))
    }

    /// Reads into the low `bits` of `bytes`, and leaves the rest of them alone.
    pub fn read_bits(&self, contents: &dyn Contents, bits: u64, bytes: &mut [u8]) -> Result<()> {
        let bits = bits.min(bytes.len() as u64 * 8);
        if self.is_whole_bytes(bits) {
            return self.read_covering(contents, &mut bytes[..(bits / 8) as usize]);
        }
        let mut done = 0;
        for part in self.parts(bits) {
            let covering = part.location.covering_bytes(contents, part.bits)?;
            copy_bits(&covering, part.location.bit_offset % 8, bytes, done, part.bits);
            done += part.bits;
        }
        Ok(())
    }

    /// Writes the low `bits` of `bytes`. Nothing is written if any of them has no place to go.
    pub fn write_bits(&self, contents: &dyn Contents, bits: u64, bytes: &[u8]) -> Result<()> {
        let bits = bits.min(bytes.len() as u64 * 8);
        if let Some(reason) = self.unavailable(bits) {
            bail!("Cannot assign to a value that is unavailable: {reason}.");
        }
        if !self.is_writable(bits) {
            bail!("Left operand of assignment is not a modifiable lvalue.");
        }
        let mut done = 0;
        for part in self.parts(bits) {
            let mut covering = if part.location.is_whole_bytes(part.bits) {
                vec![0; (part.bits / 8) as usize]
            } else {
                part.location.covering_bytes(contents, part.bits)?
            };
            copy_bits(bytes, done, &mut covering, part.location.bit_offset % 8, part.bits);
            match part.location.storage {
                Storage::Memory(address) => contents.write_memory(address, &covering)?,
                Storage::Register(register) => {
                    contents.write_register(register, part.location.byte_offset(), &covering)?
                }
                _ => unreachable!("every part is writable"),
            }
            done += part.bits;
        }
        Ok(())
    }

    fn is_whole_bytes(&self, bits: u64) -> bool {
        (self.bit_offset | bits).is_multiple_of(8) && !matches!(self.storage, Storage::Composite(_))
    }

    fn byte_offset(&self) -> usize {
        (self.bit_offset / 8) as usize
    }

    fn covering_bytes(&self, contents: &dyn Contents, bits: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (self.bit_offset % 8 + bits).div_ceil(8) as usize];
        self.read_covering(contents, &mut bytes)?;
        Ok(bytes)
    }

    /// Reads from the start of the byte that this location lies in.
    fn read_covering(&self, contents: &dyn Contents, bytes: &mut [u8]) -> Result<()> {
        match &self.storage {
            Storage::Memory(address) => contents.read_memory(*address, bytes),
            Storage::Register(register) => contents.read_register(*register, self.byte_offset(), bytes),
            Storage::Implicit(value) => {
                let known = value.get(self.byte_offset()..).and_then(|rest| rest.get(..bytes.len()));
                bytes.copy_from_slice(known.ok_or(Unavailable::OptimizedOut)?);
                Ok(())
            }
            Storage::ImplicitPointer(_) => Err(Unavailable::SyntheticPointer.into()),
            Storage::Undefined(reason) => Err(reason.clone().into()),
            Storage::Composite(_) => unreachable!("a composite is read part by part"),
        }
    }
}

fn copy_bits(source: &[u8], from: u64, target: &mut [u8], to: u64, bits: u64) {
    let (from, to, bits) = (from as usize, to as usize, bits as usize);
    if (from | to | bits).is_multiple_of(8) {
        return target[to / 8..][..bits / 8].copy_from_slice(&source[from / 8..][..bits / 8]);
    }
    for (from, to) in (from..from + bits).zip(to..) {
        let bit = source[from / 8] >> (from % 8) & 1;
        target[to / 8] = target[to / 8] & !(1 << (to % 8)) | bit << (to % 8);
    }
}
