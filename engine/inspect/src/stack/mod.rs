//! Call stacks of threads and waves, and where each frame keeps its registers and variables.

mod id;
mod view;

pub use id::FrameId;
pub use view::LaneView;
