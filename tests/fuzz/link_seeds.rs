//! Adds the link's seeds to those in `seeds`.

// All of this package is instrumented, and calls into it.
use libfuzzer_sys as _;

fn main() -> std::io::Result<()> {
    wavebreak_fuzz::write_link_seeds("seeds".as_ref())
}
