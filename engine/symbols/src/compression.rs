//! Unpacks zlib and zstd streams whose stated size cannot be trusted.

use anyhow::{Context, Result, ensure};
use libdeflater::Decompressor;
use ruzstd::decoding::FrameDecoder;

use crate::bytes::{self, Reader};

/// Whatever the ratio: a kernel's table of zeros packs to next to nothing.
const ALWAYS_ALLOWED: u64 = 128 << 20;
/// Beyond that. Code and debug information stay far below it.
const HIGHEST_RATIO: u64 = 200;

/// Refuses a size that only damage or a compression bomb would state.
pub(crate) fn check_growth(packed: u64, unpacked: u64) -> Result<()> {
    let limit = ALWAYS_ALLOWED + HIGHEST_RATIO * packed;
    ensure!(unpacked <= limit, "it would unpack to {unpacked} bytes, and the limit is {} MiB", limit >> 20);
    Ok(())
}

#[derive(Clone, Copy)]
pub(crate) enum Compression {
    Zlib,
    Zstd,
}

impl Compression {
    pub(crate) fn unpack(self, packed: &[u8], size: u64) -> Result<Reader> {
        check_growth(packed.len() as u64, size)?;
        bytes::filled(size as usize, |buffer| {
            let written = match self {
                Compression::Zlib => Decompressor::new().zlib_decompress(packed, buffer).ok(),
                Compression::Zstd => FrameDecoder::new().decode_all(packed, buffer).ok(),
            };
            ensure!(written.context("it does not unpack")? as u64 == size, "it unpacks to the wrong size");
            Ok(())
        })
    }
}
