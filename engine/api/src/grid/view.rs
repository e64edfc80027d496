//! What can be looked at as a grid, and the answer to looking.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Comparison, Grid, Summary, Tolerance};
use crate::BreakpointId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// An expression in each work-item of the focused wave's dispatch, or else of the newest.
    MultiWatch {
        expression: String,
    },
    /// What a capture has recorded of the latest launch that passed it.
    Capture(BreakpointId),
    /// `shape` has x first, and is empty if the type gives it.
    Array {
        expression: String,
        shape: Vec<u64>,
    },
    /// In NumPy's `.npy` format.
    File(PathBuf),
    Difference {
        left: Box<Source>,
        right: Box<Source>,
        tolerance: Tolerance,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct View {
    pub summary: Summary,
    /// For a difference, `left - right`.
    pub grid: Arc<Grid>,
    pub comparison: Option<Comparison>,
}

impl View {
    pub fn of(grid: Arc<Grid>) -> View {
        View { summary: Summary::of(&grid), grid, comparison: None }
    }

    pub fn of_difference(left: Arc<Grid>, right: Arc<Grid>, tolerance: Tolerance) -> Result<View> {
        let (comparison, grid) = Comparison::of(left, right, tolerance)?;
        Ok(View { comparison: Some(comparison), ..View::of(Arc::new(grid)) })
    }
}

/// A title.
impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Source::MultiWatch { expression } | Source::Array { expression, .. } => expression.fmt(formatter),
            Source::Capture(id) => write!(formatter, "capture {id}"),
            Source::File(path) => path.display().fmt(formatter),
            Source::Difference { left, right, .. } => write!(formatter, "{left} - {right}"),
        }
    }
}
