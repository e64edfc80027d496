//! A frame of a thread or a wave, in which every byte has a value and no write has an effect.

use anyhow::Result;
use wavebreak_api::{Address, Lane};
use wavebreak_symbols::Variable;
use wavebreak_symbols::location::amdgpu::WaveShape;
use wavebreak_symbols::location::{Contents, Frame, Location, RegisterId};

pub struct AnyFrame(Option<WaveShape>);

impl AnyFrame {
    pub fn all() -> [AnyFrame; 3] {
        [None, Some(WaveShape::new("gfx90a", 64)), Some(WaveShape::new("gfx1100", 32))].map(AnyFrame)
    }

    /// Does to a location what printing and assigning do.
    pub fn visit(&self, location: &Location) {
        let mut bytes = [0; 16];
        let bits = 8 * bytes.len() as u64;
        for location in [location.clone(), location.plus(u64::MAX), location.plus_bits(3).narrowed(bits)] {
            assert_eq!(location.parts(bits).iter().map(|part| part.bits).sum::<u64>(), bits);
            let _ = (location.unavailable(bits), location.is_writable(bits));
            let _ = (location.read(self, &mut bytes), location.write(self, &bytes));
        }
    }
}

/// Zero and all ones are among the values, since arithmetic goes wrong on those.
pub fn fill(place: u64, bytes: &mut [u8]) {
    match place % 3 {
        0 => bytes.fill(0),
        1 => bytes.fill(u8::MAX),
        _ => bytes.iter_mut().zip(place.to_le_bytes().into_iter().cycle()).for_each(|(to, from)| *to = from),
    }
}

impl Contents for AnyFrame {
    fn read_memory(&self, address: Address, bytes: &mut [u8]) -> Result<()> {
        fill(address.offset, bytes);
        Ok(())
    }

    fn write_memory(&self, _: Address, _: &[u8]) -> Result<()> {
        Ok(())
    }

    fn read_register(&self, register: RegisterId, _: usize, bytes: &mut [u8]) -> Result<()> {
        fill(register.0 as u64, bytes);
        Ok(())
    }

    fn write_register(&self, _: RegisterId, _: usize, _: &[u8]) -> Result<()> {
        Ok(())
    }
}

impl Frame for AnyFrame {
    fn contents(&self) -> &dyn Contents {
        self
    }

    fn wave(&self) -> Option<WaveShape> {
        self.0
    }

    fn lane(&self) -> Option<Lane> {
        self.0.map(|_| Lane(5))
    }

    fn register(&self, number: u64) -> Location {
        Location::register(RegisterId(number as usize))
    }

    fn register_on_entry(&self, number: u64) -> Location {
        Location::implicit(&number.to_le_bytes())
    }

    fn bias(&self) -> u64 {
        0x5555_0000_0000
    }

    fn cfa(&self) -> Result<Address> {
        Ok(Address::global(0x7fff_0000_0000))
    }

    fn frame_base(&self) -> Result<Location> {
        self.cfa().map(Location::memory)
    }

    fn argument(&self, register: u64) -> Result<Location> {
        Ok(self.register_on_entry(register))
    }

    fn thread_local(&self, offset: u64) -> Result<Address> {
        Ok(Address::global(offset))
    }

    fn locate(&self, _: &Variable) -> Result<Location> {
        self.frame_base()
    }
}
