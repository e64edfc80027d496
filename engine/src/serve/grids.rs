//! Multi-watches, captures, arrays and their differences.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use wavebreak_api::grid::{Axes, Grid, Source, View};
use wavebreak_api::request::{ReadView, Serve};
use wavebreak_api::{BreakpointId, Failure, Focus};

use crate::debugger::Debugger;
use crate::grid::{multi_watch, npy};

impl Serve<ReadView> for Debugger {
    fn serve(&mut self, ReadView { focus, source }: ReadView) -> Result<View> {
        let Source::Difference { left, right, tolerance } = &source else {
            return self.grid(focus, &source).map(View::of);
        };
        let (first, second) = if self.needs_shape(focus, left)
            || matches!(**left, Source::File(_)) && !self.needs_shape(focus, right)
        {
            self.pair(focus, right, left).map(|(second, first)| (first, second))?
        } else {
            self.pair(focus, left, right)?
        };
        let first = without_saved_padding(left, first, &second);
        let second = without_saved_padding(right, second, &first);
        View::of_difference(first, second, *tolerance)
    }
}

impl Debugger {
    fn grid(&mut self, focus: Option<Focus>, source: &Source) -> Result<Arc<Grid>> {
        let grid = match source {
            Source::MultiWatch { expression } => {
                let (process, shared) = self.stopped()?;
                multi_watch(process, shared, focus.ok_or(Failure::NoProcess)?, expression)?
            }
            Source::Capture(id) => return self.captured(*id),
            Source::Array { expression, shape } => {
                self.inspect(focus, |context| context.grid_of_elements(expression, shape))?
            }
            Source::File(path) => npy::read(path)?,
            Source::Difference { .. } => bail!("A difference cannot be compared with anything."),
        };
        Ok(Arc::new(grid))
    }

    fn captured(&mut self, id: BreakpointId) -> Result<Arc<Grid>> {
        let entry = self.shared.breakpoints.get(id).ok().filter(|entry| entry.spec.capture.is_some());
        let entry =
            entry.with_context(|| format!("No capture number {id}; \"info breakpoints\" lists them."))?;
        if let Some(failure) = &entry.capture.failure {
            bail!("Capture {id} has failed: {failure}");
        }
        entry.capture.grid.clone().with_context(|| format!("No wave has passed capture {id} yet."))
    }

    fn needs_shape(&mut self, focus: Option<Focus>, source: &Source) -> bool {
        matches!(source, Source::Array { expression, shape }
            if shape.is_empty() && self.inspect(focus, |context| context.lacks_shape(expression)).unwrap_or(false))
    }

    /// `other` takes after `model`: a bare pointer in its shape, and a file in the order of its subscripts.
    fn pair(
        &mut self,
        focus: Option<Focus>,
        model: &Source,
        other: &Source,
    ) -> Result<(Arc<Grid>, Arc<Grid>)> {
        let is_column_major = |grid: &Grid| matches!(grid.axes, Axes::ColumnMajor { .. });
        let mut first = self.grid(focus, model)?;
        let second = match other {
            Source::Array { expression, .. } if self.needs_shape(focus, other) => {
                if matches!(model, Source::File(_)) && is_column_major(&first) {
                    first = Arc::new(first.transposed());
                }
                ensure!(
                    !has_padded_rows(model, &first),
                    "The last cells of each row have no value, so the shape of `{expression}' is in doubt; add it, as in \"{expression} 640x480\"."
                );
                let shape: Vec<_> = first.shape[..first.rank()].iter().map(|&extent| extent.into()).collect();
                Arc::new(self.inspect(focus, |context| context.grid(expression, &shape))?)
            }
            _ => self.grid(focus, other)?,
        };
        let is_crosswise =
            matches!(other, Source::File(_)) && is_column_major(&first) != is_column_major(&second);
        Ok((first, if is_crosswise { Arc::new(second.transposed()) } else { second }))
    }
}

/// A launch that is rounded up to whole work-groups has longer rows than its arrays, also once it is saved.
fn has_padded_rows(source: &Source, grid: &Grid) -> bool {
    let filled = match source {
        Source::MultiWatch { .. } | Source::Capture(_) => grid.filled_shape(),
        Source::File(_) => grid.shape_of_numbers(),
        Source::Array { .. } | Source::Difference { .. } => return false,
    };
    let rows = ..grid.rank() - 1;
    filled[rows] != grid.shape[rows]
}

fn without_saved_padding(source: &Source, grid: Arc<Grid>, other: &Grid) -> Arc<Grid> {
    let cropped =
        matches!(source, Source::File(_)).then(|| grid.cropped(other.shape, Grid::shape_of_numbers));
    cropped.flatten().map_or(grid, Arc::new)
}
