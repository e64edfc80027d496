#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    wavebreak_fuzz::core_notes(input);
});
