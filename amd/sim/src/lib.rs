//! A simulated AMD GPU that stands in the place of the kernel driver.
