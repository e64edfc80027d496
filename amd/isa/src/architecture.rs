//! The GPU architectures whose instructions are known.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Architecture {
    /// CDNA 2: MI200.
    Gfx90a,
    /// CDNA 3: MI300.
    Gfx942,
    /// RDNA 3: Radeon RX 7900.
    Gfx1100,
}

impl Architecture {
    pub const ALL: [Architecture; 3] = [Self::Gfx90a, Self::Gfx942, Self::Gfx1100];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gfx90a => "gfx90a",
            Self::Gfx942 => "gfx942",
            Self::Gfx1100 => "gfx1100",
        }
    }

    /// Whether it belongs to the gfx9 family, whose members share their encodings.
    pub fn is_gfx9(self) -> bool {
        self != Self::Gfx1100
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Architecture {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|architecture| architecture.name() == name).ok_or_else(|| {
            format!("cannot simulate {name:?}; choose one of {}", Self::ALL.map(Self::name).join(", "))
        })
    }
}
