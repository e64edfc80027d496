//! Reads NumPy's `.npy` files of plain numbers.
//!
//! For this one line of header, `npyz` would bring a parser generator and some twenty more crates.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use regex::Regex;
use wavebreak_api::grid::{Axes, Element, Grid};

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself refuses a longer one.
const LONGEST_HEADER: usize = 10_000;

pub fn read(path: &Path) -> Result<Grid> {
    let grid = || {
        // Opening a pipe would wait for its writer.
        ensure!(path.metadata()?.is_file(), "it is not a regular file.");
        parse(File::open(path)?)
    };
    grid().with_context(|| format!("Cannot read {}", path.display()))
}

fn parse(mut file: impl Read) -> Result<Grid> {
    let header = header(&mut file).context("it is not a .npy file.")?;
    let field = |name: &str, value: &str| {
        let found = Regex::new(&format!(r"'{name}'\s*:\s*{value}")).ok()?.captures(&header)?;
        Some(found.get(1)?.as_str())
    };
    let description = field("descr", "'([^']*)'").unwrap_or("a record");
    let element = description.get(1..).and_then(Element::from_numpy);
    let element = element.with_context(|| format!("its type, {description}, is not a plain number."))?;
    let extents = field("shape", r"\(([\d,\s]*)\)").context("its header has no shape.")?.split(',');
    let extents = extents.map(str::trim).filter(|extent| !extent.is_empty()).map(str::parse);
    let mut shape: Vec<u64> = extents.collect::<Result<_, _>>()?;
    let rank = shape.len().max(1);
    ensure!(rank <= 3, "it has {rank} dimensions, and a view at most 3.");
    let axes = if field("fortran_order", "(True)").is_some() {
        Axes::ColumnMajor { rank }
    } else {
        shape.reverse();
        Axes::RowMajor { rank }
    };
    shape.resize(3, 1);

    let mut grid = Grid::new(axes, [shape[0], shape[1], shape[2]], element, element.numpy().into())?;
    let mut bytes = vec![0; grid.bytes().len()];
    file.read_exact(&mut bytes).ok().context("it is shorter than its shape says.")?;
    if description.starts_with('>') {
        bytes.chunks_exact_mut(element.size()).for_each(<[u8]>::reverse);
    }
    grid.set_values(0, &bytes);
    Ok(grid)
}

fn header(file: &mut impl Read) -> Option<String> {
    let (mut start, mut length) = ([0; MAGIC.len() + 2], [0; 4]);
    file.read_exact(&mut start).ok()?;
    let major_version = start.strip_prefix(MAGIC)?[0];
    file.read_exact(&mut length[..if major_version == 1 { 2 } else { 4 }]).ok()?;
    let length = Some(u32::from_le_bytes(length) as usize).filter(|&length| length <= LONGEST_HEADER)?;
    let mut header = vec![0; length];
    file.read_exact(&mut header).ok()?;
    String::from_utf8(header).ok()
}
