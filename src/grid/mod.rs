//! Grids of values for people: in words, as pictures and in files. Commands and the pane share these.

pub mod picture;
pub mod report;
pub mod save;
pub mod wording;
