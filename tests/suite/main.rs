//! Tests of the real binary on real programs. One module for each area.

mod cli;
mod command;
mod dap;
mod dbgapi;
mod demo;
mod dialect;
mod explain;
mod expressions;
mod family;
mod fortran;
mod habits;
mod isa;
mod jobs;
mod mi;
mod opencl;
mod run_control;
mod sim;
mod stack;
mod stepping_beside_gdb;
mod support;
mod symbols;
mod tui;
mod watchpoints;
mod wave;
mod with_rocm;
mod work_item;
