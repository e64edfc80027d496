//! Which releases of the library this crate can speak to.

use std::fmt;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

impl Version {
    pub(crate) const OLDEST_MINOR: u32 = 75;
    pub const NEWEST_CHECKED_MINOR: u32 = 83;

    /// Whether this crate has been compared with the release's header. A later one is taken on trust.
    pub fn is_checked(self) -> bool {
        (self.major, self.minor) <= (0, Version::NEWEST_CHECKED_MINOR)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}
