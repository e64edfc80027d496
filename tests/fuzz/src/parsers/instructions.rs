//! The simulator's instruction decoder.

use wavebreak_isa::{Architecture, DecodeError, WaveSize, disassemble};

pub fn instructions(input: &[u8]) -> bool {
    let dwords: Vec<u32> = input.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let kinds = Architecture::ALL.map(|architecture| (architecture, WaveSize::Wave64));
    let mut understood = false;
    for (architecture, size) in kinds.into_iter().chain([(Architecture::Gfx1100, WaveSize::Wave32)]) {
        let decode = |dwords| disassemble(architecture, size, dwords);
        let Ok(listing) = decode(&dwords) else { continue };
        let own = &dwords[..listing.length / size_of::<u32>()];
        assert_eq!(decode(own), Ok(listing), "what follows an instruction changes it");
        assert_eq!(decode(&own[..own.len() - 1]), Err(DecodeError::Truncated));
        understood = true;
    }
    understood
}
