//! What is known of OpenCL, OpenGL and HIP without debug information: functions, types and constants.
//!
//! The facts are text in `tables/`, which `examples/generate` writes. A row is read when it is first asked for.

mod constant;
mod function;
mod role;
mod table;
mod types;

pub use constant::Constant;
pub use function::{Function, FunctionId, Parameter, Place};
pub use role::{Batching, FRAME_FAMILIES, Failing, Role};
pub use types::{CType, Shape};
