//! What must hold of every instruction.

use proptest::collection::vec;
use proptest::prelude::*;
use wavebreak_isa::wave::{mode, sgpr, trapsts};
use wavebreak_isa::{Architecture, Lanes, Wave, WaveSize};

use crate::bench::{RESULT, VECTOR, awkward, run_one, wave};

/// Which NaN an operation gives is not defined.
fn is_nan_in_some_format(low: u32, high: u32) -> bool {
    low & 0x7fff > 0x7c00
        || f32::from_bits(low).is_nan()
        || f64::from_bits(u64::from(high) << 32 | u64::from(low)).is_nan()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    /// Enabling an exception makes the interpreter go lane by lane, as it does on a host without AVX2.
    #[test]
    fn both_ways_of_running_agree_and_spare_inactive_lanes(values in vec(awkward(32), 64 * 8), exec in awkward(64), vcc: u64) {
        let mut start = wave();
        start.vgprs = values.as_chunks().0.iter().map(|register| Lanes(register.map(|value| value as u32))).collect();
        start.set_sgpr_pair(sgpr::EXEC, exec);
        start.set_sgpr_pair(sgpr::VCC, vcc);
        for (name, dwords) in VECTOR.iter() {
            let (mut fast, mut careful) = (start.clone(), start.clone());
            careful.mode |= trapsts::INTEGER_DIVISION_BY_ZERO << mode::EXCEPTIONS_SHIFT;
            run_one(dwords, &mut fast);
            run_one(dwords, &mut careful);
            prop_assert_eq!(fast.sgprs, careful.sgprs, "{}", name);
            for lane in 0..64 {
                let [old, fast, careful] = [&start, &fast, &careful].map(|wave| (wave.vgprs[RESULT][lane], wave.vgprs[RESULT + 1][lane]));
                let both_nan = name.contains("_f") && is_nan_in_some_format(fast.0, fast.1) && is_nan_in_some_format(careful.0, careful.1);
                prop_assert!(fast == careful || both_nan, "{} gives {:x?} and {:x?}", name, fast, careful);
                prop_assert!(exec >> lane & 1 != 0 || fast == old, "{} wrote lane {}", name, lane);
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(100))]

    #[test]
    fn no_code_panics(code in vec(any::<[u32; 4]>(), 300), registers in vec(awkward(32), sgpr::COUNT), mode: u32) {
        let kinds = Architecture::ALL.map(|architecture| (architecture, WaveSize::Wave64));
        for (architecture, size) in kinds.into_iter().chain([(Architecture::Gfx1100, WaveSize::Wave32)]) {
            let mut start = Wave::new(architecture, size, 128);
            start.sgprs = std::array::from_fn(|number| registers[number] as u32);
            start.vgprs.fill(Lanes(std::array::from_fn(|lane| registers[lane] as u32)));
            start.mode = mode;
            for &[first, second, third, thinning] in &code {
                run_one(&[first & (thinning | 0xfc00_0000), second, third], &mut start.clone());
            }
        }
    }
}
