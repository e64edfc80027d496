//! Runs one instruction, found by its name.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use proptest::prelude::*;
use wavebreak_isa::wave::sgpr;
use wavebreak_isa::{
    Architecture, CodeCache, Device, Environment, Exit, Interpreter, Region, Wave, WaveSize, disassemble,
};

pub const KEEP_DENORMALS: u32 = 0xf0;
/// The sources are the pairs of registers below it.
pub const RESULT: usize = 6;
const FLAG_RESULT: u32 = 8;

/// Memory that holds only code, from address zero.
struct Code<'a>(&'a [u8]);

impl Device for Code<'_> {
    fn region(&self, _: u64) -> Option<Region<'_>> {
        Some(Region::copied(0, self.0.len() as u64, false))
    }

    fn read(&self, address: u64, bytes: &mut [u8]) -> bool {
        self.0
            .get(address as usize..address as usize + bytes.len())
            .map(|code| bytes.copy_from_slice(code))
            .is_some()
    }

    fn write(&self, _: u64, _: &[u8]) -> bool {
        false
    }

    fn clock(&self) -> u64 {
        0
    }
}

pub fn run_one(dwords: &[u32], wave: &mut Wave) -> Exit {
    let (code, mut cache) = (Code(bytemuck::cast_slice(dwords)), CodeCache::default());
    wave.pc = 0;
    Interpreter::new(&code, &mut cache, Environment::default()).run(wave, &mut [0; 64], &mut 1)
}

/// A gfx90a wave whose first lane is active.
pub fn wave() -> Wave {
    let mut wave = Wave::new(Architecture::Gfx90a, WaveSize::Wave64, RESULT + 2);
    (wave.mode, wave.sgprs[sgpr::EXEC]) = (KEEP_DENORMALS, 1);
    wave
}

/// Every gfx90a instruction that takes its sources in VOP3, by name. A mask comes from VCC.
pub static VECTOR: LazyLock<BTreeMap<String, [u32; 2]>> = LazyLock::new(|| {
    let encode = |opcode: u32| {
        let listing = |dwords: [u32; 2]| disassemble(Architecture::Gfx90a, WaveSize::Wave64, &dwords).ok();
        let sources = |third: u32| 256 | 258 << 9 | third << 18;
        let first = 0xd000_0000 | opcode << 16 | RESULT as u32;
        let mut choices = [260, sgpr::VCC as u32].into_iter().map(|third| [first, sources(third)]);
        let (mut dwords, listing) = choices.find_map(|dwords| Some((dwords, listing(dwords)?)))?;
        if listing.text.contains(", s[0:1]") {
            dwords[0] |= FLAG_RESULT << 8;
        }
        Some((listing.text.split(' ').next()?.to_owned(), dwords))
    };
    (0..0x380).filter_map(encode).collect()
});

/// The value and the flag that a vector instruction gives in one lane.
#[track_caller]
pub fn vector_with_flag(name: &str, sources: &[u64], flag: bool) -> (u64, bool) {
    let mut wave = wave();
    wave.sgprs[sgpr::VCC] = flag.into();
    for (registers, &source) in wave.vgprs.chunks_mut(2).zip(sources) {
        (registers[0][0], registers[1][0]) = (source as u32, (source >> 32) as u32);
    }
    assert_eq!(run_one(&VECTOR[name], &mut wave), Exit::BudgetSpent);
    let value = u64::from(wave.vgprs[RESULT][0]) | u64::from(wave.vgprs[RESULT + 1][0]) << 32;
    (value, wave.sgprs[FLAG_RESULT as usize] | wave.sgprs[RESULT] != 0)
}

#[track_caller]
pub fn vector(name: &str, sources: &[u64]) -> u64 {
    vector_with_flag(name, sources, false).0
}

/// The value and SCC that a gfx90a SOP2 instruction gives.
#[track_caller]
pub fn scalar(name: &str, sources: [u64; 2], scc: bool) -> (u64, bool) {
    let is_named = |dword: &u32| {
        let listing = disassemble(Architecture::Gfx90a, WaveSize::Wave64, &[*dword]);
        listing.is_ok_and(|listing| listing.text.split(' ').next() == Some(name))
    };
    let dword = (0..0x60).map(|opcode| 0x8004_0200 | opcode << 23).find(is_named).unwrap();
    let mut wave = wave();
    wave.status = scc.into();
    wave.set_sgpr_pair(0, sources[0]);
    wave.set_sgpr_pair(2, sources[1]);
    assert_eq!(run_one(&[dword], &mut wave), Exit::BudgetSpent);
    (wave.sgpr_pair(4), wave.status & 1 != 0)
}

/// Numbers of `width` bits, often with long runs of zeros or ones.
pub fn awkward(width: u32) -> impl Strategy<Value = u64> {
    (any::<u64>(), 0..width, 0..5, any::<bool>()).prop_map(move |(bits, length, shape, negative)| {
        let run = (1u64 << length) - 1;
        let shaped = [bits, bits & run, bits | !run, run, !run][shape as usize];
        (shaped ^ u64::from(negative) << (width - 1)) & u64::MAX >> (64 - width)
    })
}
