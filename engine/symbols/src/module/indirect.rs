//! Indirect functions such as `strlen`, whose symbol is only a resolver that picks one implementation.

use super::Module;
use crate::{FileAddress, Symbol};

const LEA_SIZE: usize = 7;
const FUNCTION_ALIGNMENT: u64 = 16;
const LONGEST_RESOLVER: u64 = 4096;

impl Module {
    /// The functions whose addresses a resolver takes, one of which is the one that it returns.
    pub(super) fn implementations(&self, resolver: &Symbol) -> Vec<FileAddress> {
        let mut code = vec![0; resolver.size.min(LONGEST_RESOLVER) as usize];
        self.read(resolver.address, &mut code);
        let text = self.text_range();
        let target = |(bytes, offset): (&[u8; LEA_SIZE], u64)| {
            let displacement = relative_lea(bytes)?;
            Some(resolver.address.plus(offset + LEA_SIZE as u64).plus(i64::from(displacement) as u64))
        };
        let targets = code.array_windows().zip(0..).filter_map(target);
        targets
            .filter(|target| text.contains(target) && target.0.is_multiple_of(FUNCTION_ALIGNMENT))
            .collect()
    }
}

/// The displacement of `lea displacement(%rip), %register`.
fn relative_lea(bytes: &[u8; LEA_SIZE]) -> Option<i32> {
    const WITHOUT_REGISTER: u8 = 0xc7;
    match *bytes {
        [0x48 | 0x4c, 0x8d, operands, displacement @ ..] if operands & WITHOUT_REGISTER == 0x05 => {
            Some(i32::from_le_bytes(displacement))
        }
        _ => None,
    }
}
