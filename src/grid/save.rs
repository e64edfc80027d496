//! Writes a grid as `.csv`, `.npy` or `.png`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use wavebreak_api::grid::{Axes, Element, Grid, Number, State, View};
use wavebreak_engine::private_file;

use super::picture::{Shade, usual_range};

type Writer = fn(&View, &mut BufWriter<&File>) -> io::Result<()>;

#[derive(Clone, Copy)]
pub struct Format {
    write: Writer,
    /// What the file has for a cell without a value.
    pub for_missing: &'static str,
}

impl Format {
    pub fn of(path: &Path) -> Result<Format> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let (write, for_missing): (Writer, _) = match extension.to_str() {
            Some("csv") => (|view, file| csv(&view.grid, file), "left out"),
            Some("npy") => (|view, file| npy(&view.grid, file), "NaN"),
            Some("png") => (png, "blue or yellow"),
            _ => bail!("The file's name must end in .csv, .npy or .png, which chooses its format."),
        };
        Ok(Format { write, for_missing })
    }

    pub fn save(self, view: &View, path: &Path) -> Result<()> {
        let write = |file: &File| {
            let mut file = BufWriter::new(file);
            (self.write)(view, &mut file)?;
            file.flush()
        };
        private_file::replace(path, write).with_context(|| format!("Cannot write {}", path.display()))
    }
}

fn csv(grid: &Grid, file: &mut impl Write) -> io::Result<()> {
    writeln!(file, "x,y,z,value")?;
    let offset = if let Axes::WorkItems { global_offset, .. } = grid.axes { global_offset } else { [0; 3] };
    for cell in 0..grid.states().len() {
        if let Some(number) = grid.number(cell) {
            let at = grid.coordinates(cell);
            let [x, y, z] = [0, 1, 2].map(|axis| i128::from(at[axis]) + i128::from(offset[axis]));
            writeln!(file, "{x},{y},{z},{number}")?;
        }
    }
    Ok(())
}

/// Version 1.0. Integers with gaps among them become doubles, since only a float can be NaN.
fn npy(grid: &Grid, file: &mut impl Write) -> io::Result<()> {
    const START: &[u8] = b"\x93NUMPY\x01\x00";
    const ALIGNMENT: usize = 64;
    let has_gaps = grid.states().iter().any(|&state| state != State::Value);
    let element = if has_gaps && !grid.element.is_float() { Element::F64 } else { grid.element };
    let mut extents: Vec<_> = grid.shape[..grid.rank()].iter().map(|extent| format!("{extent},")).collect();
    let is_column_major = matches!(grid.axes, Axes::ColumnMajor { .. });
    if !is_column_major {
        extents.reverse();
    }
    let (code, order, shape) =
        (element.numpy(), if is_column_major { "True" } else { "False" }, extents.join(" "));
    let header = format!("{{'descr': '<{code}', 'fortran_order': {order}, 'shape': ({shape}), }}");
    let before = START.len() + size_of::<u16>();
    let length = (before + header.len() + 1).next_multiple_of(ALIGNMENT) - before;
    file.write_all(&[START, &(length as u16).to_le_bytes()].concat())?;
    writeln!(file, "{header:<0$}", length - 1)?;
    if !has_gaps {
        return file.write_all(grid.bytes());
    }
    (0..grid.states().len()).try_for_each(|cell| {
        file.write_all(
            &element.encode(grid.number(cell).unwrap_or(Number::Double(f64::NAN)))[..element.size()],
        )
    })
}

/// A pixel for each cell, with each z below the last.
fn png(view: &View, file: &mut BufWriter<&File>) -> io::Result<()> {
    let ([width, height, depth], range) = (view.grid.shape, usual_range(view));
    let colours = (0..view.grid.states().len()).flat_map(|cell| Shade::of(view, range, cell).colour());
    let mut encoder = png::Encoder::new(file, width, height * depth);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let mut image = encoder.write_header()?;
    image.write_image_data(&colours.collect::<Vec<_>>())?;
    Ok(image.finish()?)
}
