//! Takes code objects out of the containers in which compilers put them into host programs.

use anyhow::{Context, Result, bail};
use gimli::Reader as _;
use memchr::memmem;

use crate::bytes::{self, Reader};
use crate::compression::{self, Compression};
use crate::elf::Elf;

const BUNDLE_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";
const OFFLOAD_MAGIC: &[u8] = &[0x10, 0xff, 0x10, 0xad];
/// An ELF header up to the OS ABI, which is AMD's HSA.
const CODE_OBJECT_MAGIC: &[u8] = b"\x7fELF\x02\x01\x01\x40";

pub(crate) fn code_objects(elf: &Elf) -> Vec<Reader> {
    let mut images = Vec::new();
    for name in [".hip_fatbin", ".llvm.offloading"] {
        if let Some(section) = elf.section_bytes(name) {
            let read = read_containers(section.clone(), &mut images);
            read.unwrap_or_else(|cause| elf.warnings.damaged("GPU code", name, cause));
        }
    }
    if elf.section(".gnu.offload_funcs").is_some() {
        // In GCC 16 the array is not constant.
        let data = [".rodata", ".data"].into_iter().filter_map(|name| elf.section_bytes(name));
        images.extend(data.flat_map(bare_images));
    }
    images.retain(|image| image.starts_with(CODE_OBJECT_MAGIC));
    images
}

/// Each translation unit adds a container, with zeros between them.
fn read_containers(mut rest: Reader, images: &mut Vec<Reader>) -> Result<()> {
    let (stored, mut unpacked) = (rest.len() as u64, 0u64);
    // Many small bombs must not add up to a large one.
    let mut reserve = |size| {
        unpacked = unpacked.saturating_add(size);
        compression::check_growth(stored, unpacked)
    };
    while let Some(start) = rest.iter().position(|byte| *byte != 0) {
        rest.skip(start)?;
        let size = match &rest {
            _ if rest.starts_with(BUNDLE_MAGIC) => read_bundle(&rest, images)?,
            _ if rest.starts_with(COMPRESSED_MAGIC) => read_compressed(&rest, &mut reserve, images)?,
            _ if rest.starts_with(OFFLOAD_MAGIC) => read_offload_binary(&rest, images)?,
            _ => bail!("a container is of an unknown kind"),
        };
        rest.skip(size.max(1) as usize)?;
    }
    Ok(())
}

/// Returns the bundle's size, as do the other readers.
fn read_bundle(bundle: &Reader, images: &mut Vec<Reader>) -> Result<u64> {
    let mut header = bundle.clone();
    header.skip(BUNDLE_MAGIC.len())?;
    let mut end = 0;
    for _ in 0..header.read_u64()? {
        let (offset, size, name_length) = (header.read_u64()?, header.read_u64()?, header.read_u64()?);
        header.skip(name_length as usize)?;
        images.push(bytes::part(bundle, offset, size).context("a code object is cut short")?);
        end = end.max(offset + size);
    }
    Ok(end.max(header.offset_from(bundle) as u64))
}

fn read_compressed(
    container: &Reader,
    reserve: impl FnOnce(u64) -> Result<()>,
    images: &mut Vec<Reader>,
) -> Result<u64> {
    let mut header = container.clone();
    header.skip(COMPRESSED_MAGIC.len())?;
    let (version, method) = (header.read_u16()?, header.read_u16()?);
    let (size, unpacked_size) = match version {
        1 => (container.len() as u64, header.read_u32()?.into()),
        2 => (header.read_u32()?.into(), header.read_u32()?.into()),
        3 => (header.read_u64()?, header.read_u64()?),
        _ => bail!("version {version} of compressed bundles is not supported"),
    };
    let _hash = header.read_u64()?;
    let packed =
        container.get(header.offset_from(container)..size as usize).context("a bundle is cut short")?;
    reserve(unpacked_size)?;
    let compression = if method == 0 { Compression::Zlib } else { Compression::Zstd };
    read_bundle(&compression.unpack(packed, unpacked_size)?, images)?;
    Ok(size)
}

/// LLVM's `OffloadBinary`, which OpenMP uses.
fn read_offload_binary(binary: &Reader, images: &mut Vec<Reader>) -> Result<u64> {
    const SIZE: u64 = 8;
    const ENTRY_OFFSET: u64 = 16;
    const IMAGE_OFFSET_IN_ENTRY: u64 = 24;
    let word = |offset: u64| {
        Ok::<_, anyhow::Error>(bytes::part(binary, offset, 8).context("it is cut short")?.read_u64()?)
    };
    let image = word(ENTRY_OFFSET)?.saturating_add(IMAGE_OFFSET_IN_ENTRY);
    images.push(
        bytes::part(binary, word(image)?, word(image.saturating_add(8))?).context("an image is cut short")?,
    );
    word(SIZE)
}

/// GCC stores a code object as a plain array, whose end only its own header tells.
fn bare_images(data: &Reader) -> Vec<Reader> {
    memmem::find_iter(data, CODE_OBJECT_MAGIC).map(|start| data.range_from(start..)).collect()
}
