//! Expressions: parsed and bound to names once, then evaluated against a stopped thread or wave.
//!
//! Each language has a parser; all share one tree and one evaluator.

mod abi;
mod access;
mod api_call;
mod arithmetic;
mod c;
mod call;
mod children;
mod condition;
mod context;
mod evaluate;
mod fortran;
mod functions;
mod gpu;
mod grid;
mod kernel_arguments;
mod names;
mod opencl;
mod printf;
mod scope;
mod session;
mod tree;
mod variables;
mod watch;
mod wave;

pub use api_call::locate_argument;
pub use condition::Condition;
pub use context::Context;
pub use session::Session;
pub use watch::{Sample, Watched};
pub use wave::{Column, WaveExpression};
