//! Up to three dimensions of numbers: an expression across a dispatch, or an array.

mod comparison;
mod element;
mod json;
mod summary;
mod view;

use std::array::from_fn;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub use comparison::{Comparison, Tolerance};
pub use element::{Element, Number};
pub use summary::{Extreme, Interval, Summary};
pub use view::{Source, View};

use crate::{Dim3, DispatchId, Lane, WaveInfo};

/// The most cells that a grid may have: 4096 x 4096.
pub const MOST_CELLS: u64 = 1 << 24;

/// Cells are counted along x first, then y, then z.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    pub axes: Axes,
    pub shape: Dim3,
    /// The coordinates of the first cell.
    pub origin: [i64; 3],
    pub element: Element,
    /// As the program spells it.
    pub type_name: String,
    /// Why the first cell that is [`State::Unavailable`] is so.
    pub reason: Option<String>,
    bytes: Vec<u8>,
    states: Vec<State>,
}

/// What the coordinates of a cell mean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Axes {
    /// Global ids. `grid` is larger than the shape if only the part that is on the GPU was taken.
    WorkItems {
        dispatch: DispatchId,
        kernel: String,
        grid: Dim3,
        group_size: Dim3,
        /// What OpenCL's `get_global_id` adds to the coordinates, which count from 0.
        #[serde(default)]
        global_offset: [u64; 3],
    },
    /// C's `[z][y][x]`.
    RowMajor { rank: usize },
    /// Fortran's `(x,y,z)`.
    ColumnMajor { rank: usize },
}

/// Whether a cell has a value, or else why not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Value,
    /// The work-item is not on the GPU or, in a capture, has not passed.
    Absent,
    /// Its lane sits out what its wave is doing, so that its registers may hold anything.
    Inactive,
    OutOfScope,
    /// Optimised out, or in memory that cannot be read.
    Unavailable,
}

impl State {
    pub const ALL: [State; 5] =
        [State::Value, State::Absent, State::Inactive, State::OutOfScope, State::Unavailable];
}

impl Grid {
    /// Every cell is absent. Fails if there are none, or more than [`MOST_CELLS`].
    pub fn new(axes: Axes, shape: [u64; 3], element: Element, type_name: String) -> Result<Grid> {
        let cells = Grid::cells_in(shape)?;
        Ok(Grid {
            axes,
            shape: shape.map(|extent| extent as u32),
            origin: [0; 3],
            element,
            type_name,
            reason: None,
            bytes: vec![0; cells * element.size()],
            states: vec![State::Absent; cells],
        })
    }

    /// Fails unless a grid may have this shape.
    pub fn cells_in(shape: [u64; 3]) -> Result<usize> {
        let cells = shape.into_iter().fold(1, u64::saturating_mul);
        let [width, height, depth] = shape;
        ensure!(cells > 0, "There are no elements.");
        ensure!(
            cells <= MOST_CELLS,
            "{width} x {height} x {depth} values are more than the limit of {MOST_CELLS}; ask for a part."
        );
        Ok(cells as usize)
    }

    pub fn states(&self) -> &[State] {
        &self.states
    }

    /// Every cell's element, little-endian; zero where there is no value.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn number(&self, cell: usize) -> Option<Number> {
        let size = self.element.size();
        (self.states[cell] == State::Value).then(|| self.element.decode(&self.bytes[cell * size..][..size]))
    }

    /// Calls `visit` with each cell that has a value. Much quicker than [`Grid::number`] for each.
    pub fn for_each_real(&self, mut visit: impl FnMut(usize, f64)) {
        let mut first = 0;
        for run in self.states.chunk_by(State::eq) {
            if run[0] == State::Value {
                let size = self.element.size();
                let bytes = &self.bytes[first * size..][..run.len() * size];
                self.element.for_each_real(bytes, |offset, real| visit(first + offset, real));
            }
            first += run.len();
        }
    }

    /// Gives values to the cells from `first` on. `bytes` holds whole elements.
    pub fn set_values(&mut self, first: usize, bytes: &[u8]) {
        let size = self.element.size();
        self.bytes[first * size..][..bytes.len()].copy_from_slice(bytes);
        self.states[first..][..bytes.len() / size].fill(State::Value);
    }

    pub fn set_missing(&mut self, first: usize, count: usize, state: State) {
        let size = self.element.size();
        self.bytes[first * size..][..count * size].fill(0);
        self.states[first..][..count].fill(state);
    }

    /// The cell at a position, which counts from 0 whatever the origin is.
    pub fn cell(&self, [x, y, z]: Dim3) -> usize {
        let [width, height, _] = self.shape.map(|extent| extent as usize);
        (z as usize * height + y as usize) * width + x as usize
    }

    pub fn position(&self, cell: usize) -> Dim3 {
        let [width, height, _] = self.shape.map(|extent| extent as usize);
        [cell % width, cell / width % height, cell / width / height].map(|offset| offset as u32)
    }

    /// A cell's global id, or its subscripts with the fastest first.
    pub fn coordinates(&self, cell: usize) -> [i64; 3] {
        let position = self.position(cell);
        from_fn(|axis| self.origin[axis].saturating_add(position[axis].into()))
    }

    pub fn cell_at(&self, coordinates: [i64; 3]) -> Option<usize> {
        let offset = |axis: usize| {
            let offset = u32::try_from(coordinates[axis].checked_sub(self.origin[axis])?).ok()?;
            (offset < self.shape[axis]).then_some(offset)
        };
        Some(self.cell([offset(0)?, offset(1)?, offset(2)?]))
    }

    /// The cell of a lane's work-item, if the grid is of its dispatch.
    pub fn cell_of(&self, wave: &WaveInfo, lane: Lane) -> Option<usize> {
        let Axes::WorkItems { dispatch, .. } = self.axes else { return None };
        wave.position.filter(|position| position.dispatch == dispatch)?;
        self.cell_like(wave, lane)
    }

    /// The cell that has the global id of a lane's work-item, whichever dispatch that is of.
    pub fn cell_like(&self, wave: &WaveInfo, lane: Lane) -> Option<usize> {
        let Axes::WorkItems { group_size, .. } = self.axes else { return None };
        let (group, item) = (wave.position?.group, wave.work_item(lane)?);
        self.cell_at(from_fn(|axis| {
            i64::from(group[axis]) * i64::from(group_size[axis]) + i64::from(item[axis])
        }))
    }

    /// How many of x, y and z are in use.
    pub fn rank(&self) -> usize {
        match &self.axes {
            Axes::WorkItems { grid, .. } => grid.iter().rposition(|&extent| extent > 1).unwrap_or(0) + 1,
            Axes::RowMajor { rank } | Axes::ColumnMajor { rank } => (*rank).clamp(1, 3),
        }
    }

    /// The smallest shape that holds every value.
    pub fn filled_shape(&self) -> Dim3 {
        self.shape_around(|cell| self.states[cell] == State::Value)
    }

    /// The same without NaNs, which is what a saved file has where there was no value.
    pub fn shape_of_numbers(&self) -> Dim3 {
        self.shape_around(|cell| self.number(cell).is_some_and(|number| !number.real().is_nan()))
    }

    fn shape_around(&self, counts: impl Fn(usize) -> bool) -> Dim3 {
        let cells = (0..self.states.len()).filter(|&cell| counts(cell));
        let ends = cells.map(|cell| self.position(cell).map(|offset| offset + 1));
        ends.fold([0; 3], |shape, end| from_fn(|axis| shape[axis].max(end[axis])))
    }

    /// Of a launch that was rounded up from `shape` to whole work-groups: the part within that.
    fn without_padding(&self, shape: Dim3) -> Option<Grid> {
        let is_launch = matches!(self.axes, Axes::WorkItems { .. }) && self.origin == [0; 3];
        is_launch.then(|| self.cropped(shape, Grid::filled_shape))?
    }

    /// The part within a smaller `shape`, if that holds all that `needed` asks for.
    pub fn cropped(&self, shape: Dim3, needed: fn(&Grid) -> Dim3) -> Option<Grid> {
        let is_within = |inner: Dim3, outer: Dim3| (0..3).all(|axis| inner[axis] <= outer[axis]);
        if shape == self.shape || !is_within(shape, self.shape) || !is_within(needed(self), shape) {
            return None;
        }
        let mut part =
            Grid::new(self.axes.clone(), shape.map(u64::from), self.element, self.type_name.clone()).ok()?;
        part.reason.clone_from(&self.reason);
        if let Axes::WorkItems { grid, .. } = &mut part.axes {
            *grid = shape;
        }
        let size = self.element.size();
        for cell in 0..part.states.len() {
            let own = self.cell(part.position(cell));
            part.set_values(cell, &self.bytes[own * size..][..size]);
            part.states[cell] = self.states[own];
        }
        Some(part)
    }

    /// The same elements under the same subscripts, laid out by the other language's rule.
    pub fn transposed(&self) -> Grid {
        let (rank, size) = (self.rank(), self.element.size());
        fn reversed<T>(mut axes: [T; 3], rank: usize) -> [T; 3] {
            axes[..rank].reverse();
            axes
        }
        let mut other = Grid {
            axes: match self.axes {
                Axes::ColumnMajor { .. } => Axes::RowMajor { rank },
                _ => Axes::ColumnMajor { rank },
            },
            shape: reversed(self.shape, rank),
            origin: reversed(self.origin, rank),
            ..self.clone()
        };
        for (cell, bytes) in self.bytes.chunks_exact(size).enumerate() {
            let moved = other.cell(reversed(self.position(cell), rank));
            other.set_values(moved, bytes);
            other.states[moved] = self.states[cell];
        }
        other
    }
}

#[cfg(test)]
impl Grid {
    fn of_floats(values: &[f32]) -> Grid {
        let shape = [values.len() as u64, 1, 1];
        let mut grid = Grid::new(Axes::RowMajor { rank: 1 }, shape, Element::F32, "float".into()).unwrap();
        grid.set_values(0, &values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>());
        grid
    }
}
