//! An array of the program as a grid of numbers.

use anyhow::{Context as _, Result, bail, ensure};
use wavebreak_api::Purpose;
use wavebreak_api::grid::{Axes, Element, Grid, Number, State};

use super::context::{Context, explain};
use crate::value::float::FloatFormat;
use crate::value::types::{self, DEEPEST_TYPE, Scalar};
use crate::value::{self, Axis, Container, Shape, Target, Type, Value, little_endian};

/// How much of the program's memory is read at once.
const CHUNK: usize = 1 << 20;

/// How values of one type are kept in a grid.
pub(super) struct CellType {
    pub element: Element,
    scalar: Scalar,
    /// In the program.
    size: usize,
}

impl CellType {
    pub fn of(ty: &Type) -> Result<CellType> {
        let ty = types::without_reference(ty);
        let unfit =
            || format!("A value of type `{ty}' is not one number of up to 64 bits; name a part, or cast it.");
        let (scalar, size) = Scalar::of(ty).zip(ty.size()).with_context(unfit)?;
        let element = match scalar {
            _ if types::is_bool(ty) && size == 1 => Element::Bool,
            Scalar::Integer { signed } => Element::integer(size, signed).with_context(unfit)?,
            Scalar::Pointer => Element::Pointer,
            Scalar::Float(FloatFormat::Half) => Element::F16,
            Scalar::Float(_) if size <= 4 => Element::F32,
            Scalar::Float(_) => Element::F64,
        };
        Ok(CellType { element, scalar, size: size as usize })
    }

    /// Whether the program's bytes are the grid's.
    pub fn is_native(&self) -> bool {
        self.size == self.element.size()
    }

    pub fn read(target: &Target, value: &Value, element: Element) -> Result<[u8; 8]> {
        let own = CellType::of(&value.ty)?;
        let bytes = own.convert(target.bits(value)?, value.width());
        if own.element == element {
            return Ok(bytes);
        }
        let number = own.element.decode(&bytes);
        let converted = element.encode(number);
        let is_exact = element.decode(&converted).real().total_cmp(&number.real()).is_eq();
        ensure!(is_exact, "Its type is `{}' in some work-items, and not in others; cast it.", value.ty);
        Ok(converted)
    }

    fn convert(&self, bits: u128, width: u64) -> [u8; 8] {
        match value::Number::decode(self.scalar, bits, width) {
            value::Number::Integer { value, .. } => (value as u64).to_le_bytes(),
            _ if self.is_native() => (bits as u64).to_le_bytes(),
            value::Number::Real(real) => self.element.encode(Number::Double(real.to_f64())),
        }
    }
}

/// Where an array's elements are.
struct Layout {
    first: Value,
    /// The fastest first.
    axes: Vec<Axis>,
    is_column_major: bool,
    /// The first axis is that of a short vector's components, as in a `float4`.
    has_components: bool,
}

impl Context<'_> {
    /// `shape`, with x first, gives a pointer its size or an array another one.
    pub fn grid(&mut self, text: &str, shape: &[u64]) -> Result<Grid> {
        let mut layout = self.layout(text)?;
        if !shape.is_empty() {
            layout.reshape(shape, CellType::of(&layout.first.ty)?.size as u64)?;
        }
        self.read_grid(text, layout)
    }

    fn read_grid(&self, text: &str, mut layout: Layout) -> Result<Grid> {
        let (target, cell) = (self.target(), CellType::of(&layout.first.ty)?);
        let rank = layout.axes.len();
        ensure!(
            rank > 0,
            "`{text}' is neither an array nor a pointer; \"multi-watch\" shows a number in each work-item."
        );
        ensure!(
            rank <= 3,
            "`{text}' has {rank} dimensions, and a view at most 3; give a part of it, or a shape."
        );
        layout.axes.resize(3, Axis { lower: 0, count: Some(1), stride: 0 });
        let [Some(width), Some(height), Some(depth)] = [0, 1, 2].map(|axis| layout.axes[axis].count) else {
            bail!(
                "The size of `{text}' is unknown; add a shape, as in \"{text} 64x32\", or write \"*{text}@COUNT\"."
            )
        };
        let axes = if layout.is_column_major { Axes::ColumnMajor { rank } } else { Axes::RowMajor { rank } };
        let mut grid =
            Grid::new(axes, [width, height, depth], cell.element, target.type_name(&layout.first.ty))?;
        grid.origin = [0, 1, 2].map(|axis| layout.axes[axis].lower);
        layout.read(&target, &cell, &mut grid);
        match &grid.reason {
            Some(reason) if !grid.states().contains(&State::Value) => bail!("{reason}"),
            _ => Ok(grid),
        }
    }

    /// As [`Context::grid`], but over short vectors `shape` counts those, unless it begins with their length.
    pub fn grid_of_elements(&mut self, text: &str, shape: &[u64]) -> Result<Grid> {
        let mut layout = self.layout(text)?;
        let [components, vectors, ..] = layout.axes[..] else { return self.grid(text, shape) };
        let names_components = shape.len() > 1 && components.count == Some(shape[0]);
        if !layout.has_components || shape.is_empty() || names_components {
            return self.grid(text, shape);
        }
        layout.axes.remove(0);
        layout.reshape(shape, vectors.stride as u64)?;
        layout.axes.insert(0, components);
        self.read_grid(text, layout)
    }

    /// Whether it is a pointer, or an array of unknown size.
    pub fn lacks_shape(&mut self, text: &str) -> Result<bool> {
        Ok(self.layout(text)?.axes.iter().any(|axis| axis.count.is_none()))
    }

    fn layout(&mut self, text: &str) -> Result<Layout> {
        let (value, target) = (self.value(text, Purpose::Observe)?, self.target());
        Layout::of(&target, target.referent(value)?).map_err(explain)
    }
}

impl Layout {
    fn of(target: &Target, whole: Value) -> Result<Layout> {
        let mut layout =
            Layout { first: whole, axes: Vec::new(), is_column_major: false, has_components: false };
        if let Some(Container::Pointer { pointer, .. }) = target.container(&layout.first)? {
            layout.first = pointer;
        }
        if let Some(pointer) = types::as_pointer(&layout.first.ty) {
            ensure!(
                !types::is_void(&pointer.target),
                "A `void *' has no elements; cast it, as in \"(float *) p\"."
            );
            layout.first = target.dereference(&layout.first)?;
            layout.axes.push(Axis {
                lower: 0,
                count: None,
                stride: target.size_of(&layout.first.ty)? as i64,
            });
        }
        for _ in 0..DEEPEST_TYPE {
            let container = target.container(&layout.first)?;
            if let Some(array) = container.as_ref().and_then(Container::array) {
                let is_inline = array.location() == layout.first.location();
                ensure!(
                    is_inline || layout.axes.is_empty(),
                    "Its rows lie apart in memory; view one of them."
                );
                layout.first = array.clone();
            }
            let Some(array) = types::as_array(&layout.first.ty) else { break };
            layout.is_column_major |= array.is_column_major;
            layout.has_components =
                array.is_vector || container.as_ref().is_some_and(Container::is_short_vector);
            let shape = Shape::of(&layout.first.ty)
                .context("The array is not allocated, or its bounds are unknown.")?;
            layout.axes.splice(..0, shape.axes);
            layout.first = layout.first.part(shape.element, 0);
        }
        Ok(layout)
    }

    /// How many cells from each row's start on lie side by side, if they are `size` bytes each.
    fn packed_cells(&self, size: u64) -> u64 {
        let mut cells = 1u64;
        for axis in self.axes.iter().filter(|axis| axis.count != Some(1)) {
            if axis.stride as u64 != cells.wrapping_mul(size) {
                break;
            }
            cells = cells.saturating_mul(axis.count.unwrap_or(u64::MAX));
        }
        cells
    }

    fn reshape(&mut self, shape: &[u64], size: u64) -> Result<()> {
        let (wanted, packed) = (shape.iter().copied().fold(1, u64::saturating_mul), self.packed_cells(size));
        ensure!(
            wanted <= packed,
            "The shape has {wanted} elements, but only {packed} lie side by side there."
        );
        let (lower, mut stride) = (self.is_column_major.into(), size);
        let axis = |&count: &u64| {
            let axis = Axis { lower, count: Some(count), stride: stride as i64 };
            stride = stride.wrapping_mul(count);
            axis
        };
        self.axes = shape.iter().map(axis).collect();
        Ok(())
    }

    fn read(&self, target: &Target, cell: &CellType, grid: &mut Grid) {
        let (cells, run) = (grid.states().len(), self.packed_cells(cell.size as u64) as usize);
        let (mut next, mut bytes) = (0, Vec::new());
        while next < cells {
            let steps = grid.position(next).into_iter().zip(&self.axes);
            let offset = steps.fold(0u64, |sum, (step, axis)| {
                sum.wrapping_add(axis.stride.wrapping_mul(step.into()) as u64)
            });
            let start = self.first.part(self.first.ty.clone(), offset);
            let wanted =
                if start.address().is_some() { (run - next % run).min(CHUNK / cell.size) } else { 1 };
            bytes.resize(wanted * cell.size, 0);
            let (read, error) = read_some(target, &start, &mut bytes);
            let count = read / cell.size;
            cell.store(&bytes[..count * cell.size], grid, next);
            grid.set_missing(next + count, wanted - count, State::Unavailable);
            grid.reason = grid.reason.take().or(error);
            next += wanted;
        }
    }
}

impl CellType {
    fn store(&self, bytes: &[u8], grid: &mut Grid, first: usize) {
        if self.is_native() {
            return grid.set_values(first, bytes);
        }
        for (index, own) in bytes.chunks_exact(self.size).enumerate() {
            grid.set_values(
                first + index,
                &self.convert(little_endian(own), self.size as u64 * 8)[..self.element.size()],
            );
        }
    }
}

/// How many bytes could be read, and why no more.
fn read_some(target: &Target, start: &Value, bytes: &mut [u8]) -> (usize, Option<String>) {
    let Some(address) = start.address().filter(|_| start.location().address().is_some()) else {
        return match target.read(start, bytes) {
            Ok(()) => (bytes.len(), None),
            Err(error) => (0, Some(explain(error).to_string())),
        };
    };
    let count = target.machine.read_some(address, target.lane, bytes);
    let reason = || format!("Cannot access memory at address {}", address.plus(count as u64));
    (count, (count < bytes.len()).then(reason))
}
