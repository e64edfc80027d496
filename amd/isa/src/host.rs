//! The host processor's vector unit and floating-point environment.
#![allow(unsafe_code)]

use std::arch::asm;

/// Proof that the host has AVX2 and FMA.
#[derive(Clone, Copy)]
pub struct Wide(());

impl Wide {
    pub fn detect() -> Option<Wide> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")).then_some(Wide(()))
    }

    /// Runs `work`, compiled for the wide vector unit as far as it is inlined. What it writes is passed
    /// as `state`, so that the compiler knows that nothing else points there.
    #[inline(always)]
    pub fn run<S, R>(self, state: &mut S, work: impl FnOnce(&mut S) -> R) -> R {
        #[target_feature(enable = "avx2,fma")]
        fn enabled<S, R>(state: &mut S, work: impl FnOnce(&mut S) -> R) -> R {
            work(state)
        }
        // SAFETY: `detect` found the features.
        unsafe { enabled(state, work) }
    }
}

/// Runs `work` on the wide vector unit if there is one.
#[inline(always)]
pub fn vectorised<S, R>(wide: Option<Wide>, state: &mut S, work: impl FnOnce(&mut S) -> R) -> R {
    match wide {
        Some(wide) => wide.run(state, work),
        None => work(state),
    }
}

/// In the order of MODE's rounding fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    Up,
    Down,
    TowardZero,
}

/// Runs `work` under `rounding`, and returns the IEEE exceptions that it raised. MXCSR keeps them in the
/// same six bits as TRAPSTS.
///
/// The compiler assumes the default rounding, so `work` is opaque to it and must do nothing but arithmetic
/// on values that are unknown until it runs.
#[inline(never)]
pub fn with_rounding(rounding: Rounding, work: &mut dyn FnMut()) -> u32 {
    const EXCEPTIONS_MASKED: u32 = 0x1f80;
    const ROUNDING_SHIFT: u32 = 13;
    const EXCEPTION_FLAGS: u32 = 0x3f;
    let control = match rounding {
        Rounding::NearestEven => 0,
        Rounding::Down => 1,
        Rounding::Up => 2,
        Rounding::TowardZero => 3,
    };
    let saved = swap_mxcsr(EXCEPTIONS_MASKED | control << ROUNDING_SHIFT);
    std::hint::black_box(work)();
    swap_mxcsr(saved) & EXCEPTION_FLAGS
}

fn swap_mxcsr(new: u32) -> u32 {
    let mut old = 0u32;
    // SAFETY: both pointers are to live words, and callers set no reserved bit and unmask no exception.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut old, in(reg) &new, options(nostack)) };
    old
}
