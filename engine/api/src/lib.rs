//! The requests, replies and events between wavebreak's engine and its front ends.
//!
//! Everything here is plain, serialisable data. Strings may come from the debugged program or its
//! files and are not cleaned: whoever shows one must keep it from acting as an escape.

mod address;
mod breakpoint;
mod calls;
mod code;
mod diagnosis;
mod event;
mod explanation;
mod explorer;
mod failure;
mod focus;
mod function_name;
mod gpu;
pub mod grid;
mod hang;
mod job;
mod members;
mod overview;
mod rank;
mod register;
pub mod request;
mod run;
mod setting;
mod task;
mod value;
mod work_item;

pub use address::*;
pub use breakpoint::*;
pub use calls::*;
pub use code::*;
pub use diagnosis::*;
pub use event::*;
pub use explanation::*;
pub use explorer::*;
pub use failure::*;
pub use focus::*;
pub use function_name::*;
pub use gpu::*;
pub use hang::*;
pub use job::*;
pub use members::*;
pub use overview::*;
pub use rank::*;
pub use register::*;
pub use request::{Query, Reply, Request};
pub use run::*;
pub use setting::*;
pub use task::*;
pub use value::*;
pub use work_item::*;
