//! Unpacks zlib and zstd streams whose stated size cannot be trusted.

use anyhow::{Result, ensure};
use libdeflater::Decompressor;
use ruzstd::decoding::FrameDecoder;

use crate::bytes::{self, Reader};

/// A stated size beyond this multiple of the packed size is taken to be damage.
const HIGHEST_RATIO: u64 = 1100;

#[derive(Clone, Copy)]
pub(crate) enum Compression {
    Zlib,
    Zstd,
}

impl Compression {
    pub(crate) fn unpack(self, packed: &[u8], size: u64) -> Result<Reader> {
        ensure!(size / HIGHEST_RATIO <= packed.len() as u64, "its stated size is impossible");
        bytes::filled(size as usize, |buffer| {
            let written = match self {
                Compression::Zlib => Decompressor::new().zlib_decompress(packed, buffer)? as u64,
                Compression::Zstd => FrameDecoder::new().decode_all(packed, buffer)? as u64,
            };
            ensure!(written == size, "it unpacks to the wrong size");
            Ok(())
        })
    }
}
