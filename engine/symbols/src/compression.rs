//! Unpacks zlib and zstd streams whose stated size cannot be trusted.

use std::io::Read;

use anyhow::{Context, Result, ensure};

/// A stated size beyond this multiple of the packed size is taken to be damage.
const HIGHEST_RATIO: u64 = 1100;

#[derive(Clone, Copy)]
pub(crate) enum Compression {
    Zlib,
    Zstd,
}

impl Compression {
    pub(crate) fn unpack(self, mut packed: &[u8], size: u64) -> Result<Vec<u8>> {
        ensure!(size / HIGHEST_RATIO <= packed.len() as u64, "its stated size is impossible");
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size as usize).context("it does not fit in memory")?;
        match self {
            Compression::Zlib => {
                flate2::Decompress::new(true).decompress_vec(
                    packed,
                    &mut bytes,
                    flate2::FlushDecompress::Finish,
                )?;
            }
            // Linkers that compress in parallel write several frames.
            Compression::Zstd => {
                while !packed.is_empty() && (bytes.len() as u64) < size {
                    let frame = ruzstd::decoding::StreamingDecoder::new(&mut packed)?;
                    frame.take(size - bytes.len() as u64).read_to_end(&mut bytes)?;
                }
            }
        }
        ensure!(bytes.len() as u64 == size, "it unpacks to the wrong size");
        Ok(bytes)
    }
}
