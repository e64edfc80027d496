//! Tests of the real binary on real programs. One module for each area.

mod cli;
mod command;
mod dbgapi;
mod demo;
mod isa;
mod sim;
mod support;
mod symbols;
mod tui;
mod with_rocm;
