//! Writes `tables/` from the Khronos registries and the headers of OpenCL and HIP.
//!
//!     apt-get install python3-glad
//!     cargo run -p wavebreak-calls --example generate -- /usr/lib/python3/dist-packages/glad/files
//!
//! The argument is any directory with `gl.xml`, `glx.xml` and `egl.xml`. The headers, and the compiler
//! that reads them, are those of `amd/with-rocm`.

mod headers;
mod kinds;
mod registry;
mod tables;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let registries: PathBuf = std::env::args_os().nth(1).context("Name the directory with gl.xml.")?.into();
    let mut tables = tables::Tables::default();
    for name in ["gl.xml", "glx.xml", "egl.xml"] {
        registry::read(&registries.join(name), &mut tables)?;
    }
    headers::read_opencl(&mut tables)?;
    headers::read_hip(&mut tables)?;
    tables.write(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tables"))
}
