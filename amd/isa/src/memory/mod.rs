//! Global memory as a wave sees it: regions, faults and watchpoints.

mod gather;
mod pages;

use std::sync::{Mutex, PoisonError};

pub use gather::Request;
pub use pages::{Region, Window};

use crate::host::Wide;
use crate::instruction::Movement;
use crate::lanes::{Lanes, first_lane, lanes_of};
use crate::wave::trapsts;
use crate::{Access, Device, Fault, FaultKind, WATCHPOINTS, WatchMode, Watchpoint};

const REMEMBERED_REGIONS: usize = 8;
/// Virtual addresses have this many bits, and are sign-extended.
const ADDRESS_BITS: u32 = 48;
/// The most that one call copies from or to a region that is not shared.
const COPY_LIMIT: usize = 4096;

pub struct Memory<'a> {
    device: &'a dyn Device,
    wide: Option<Wide>,
    recent: [Region<'a>; REMEMBERED_REGIONS],
    oldest: usize,
    watchpoints: Option<[Option<Watchpoint>; WATCHPOINTS]>,
    /// The TRAPSTS bits of the watchpoints hit since this was last cleared.
    pub watch_hits: u32,
}

impl<'a> Memory<'a> {
    pub fn new(device: &'a dyn Device, watchpoints: [Option<Watchpoint>; WATCHPOINTS]) -> Memory<'a> {
        Memory {
            device,
            wide: Wide::detect(),
            recent: [Region::copied(0, 0, false); _],
            oldest: 0,
            watchpoints: watchpoints.iter().any(Option::is_some).then_some(watchpoints),
            watch_hits: 0,
        }
    }

    /// Reads code, or data for the scalar unit.
    #[inline]
    pub fn read(&mut self, address: u64, dwords: &mut [u32], access: Access) -> Result<(), Fault> {
        let mut done = 0;
        while done < dwords.len() {
            let start = address.wrapping_add(4 * done as u64);
            let index = self.find(start, access)?;
            let region = &self.recent[index];
            let offset = start - region.start;
            let count = (dwords.len() - done).min((region.size - offset).div_ceil(4) as usize);
            let part = &mut dwords[done..done + count];
            let succeeded = match region.window() {
                Some(window) => read_dwords(window, offset, part).is_some(),
                None => self.device.read(start, bytemuck::cast_slice_mut(part)),
            };
            if !succeeded {
                return Err(Fault { address: start, access, kind: FaultKind::Unmapped });
            }
            done += count;
        }
        self.watch(address, size_of_val(dwords), access);
        Ok(())
    }

    /// Carries out a vector access, with `data` holding a register for each dword.
    #[inline(always)]
    pub fn transfer(&mut self, request: &Request, data: &mut [Lanes]) -> Result<(), Fault> {
        let access = access_of(request.movement);
        if access == Access::Atomic {
            check_alignment(request)?;
        }
        let mut lanes = request.lanes;
        while lanes != 0 {
            let (lane, address) = (first_lane(lanes), request.address(first_lane(lanes)));
            let index = self.find(address, access)?;
            let region = &self.recent[index];
            lanes = match region.window() {
                Some(window) => {
                    let base = request.base.wrapping_sub(region.start);
                    self.within(window, &Request { base, lanes, ..*request }, data)
                }
                None => self.copy_run(region, Request { lanes, ..*request }, data)?,
            };
            if lanes >> lane & 1 != 0 {
                // It straddles the end of the region.
                self.bytewise(*request, lane, data, &|byte| address.wrapping_add(byte as u64))?;
                lanes ^= 1 << lane;
            }
        }
        if self.watchpoints.is_some() {
            lanes_of(request.lanes).for_each(|lane| self.watch(request.address(lane), request.bytes, access));
        }
        Ok(())
    }

    /// Returns the lanes that fall outside the window.
    #[inline(always)]
    pub fn within(&self, window: Window, request: &Request, data: &mut [Lanes]) -> u64 {
        if request.move_whole_register(window, &mut data[0]).is_some() {
            return 0;
        }
        request.within(self.wide, window, data)
    }

    /// Loads or stores one lane's bytes one by one, each from an address of its own.
    #[cold]
    pub fn bytewise(
        &mut self,
        request: Request,
        lane: usize,
        data: &mut [Lanes],
        address_of: &dyn Fn(usize) -> u64,
    ) -> Result<(), Fault> {
        if let Movement::Atomic(_) = request.movement {
            return Err(Fault { address: address_of(0), access: Access::Atomic, kind: FaultKind::Address });
        }
        let mut carrier = [Lanes::ZERO];
        for byte in 0..request.bytes {
            let (dword, shift) = (&mut data[byte / 4][lane], 8 * (byte % 4));
            carrier[0][0] = *dword >> shift;
            let single =
                Request { bytes: 1, base: address_of(byte), offsets: &Lanes::ZERO, lanes: 1, ..request };
            self.transfer(&single, &mut carrier)?;
            *dword = *dword & !(0xff << shift) | (carrier[0][0] & 0xff) << shift;
        }
        Ok(())
    }

    /// Serves the first lane, and those after it that one copy can, and returns the others.
    #[cold]
    fn copy_run(&self, region: &Region, request: Request, data: &mut [Lanes]) -> Result<u64, Fault> {
        static ATOMICS: Mutex<()> = Mutex::new(());
        let access = access_of(request.movement);
        let start = request.address(first_lane(request.lanes));
        let room = (region.size - (start - region.start)).min(COPY_LIMIT as u64);
        let (mut lanes, mut length) = (0, 0);
        for lane in lanes_of(request.lanes) {
            let offset = request.address(lane).wrapping_sub(start);
            let end = offset.saturating_add(request.bytes as u64);
            // Bytes in a gap must not be written back: the host may have changed them.
            if end > room || access != Access::Read && offset > length {
                break;
            }
            lanes |= 1 << lane;
            length = length.max(end);
        }

        let fault = Fault { address: start, access, kind: FaultKind::Unmapped };
        let bytes = &mut [0; COPY_LIMIT][..length as usize];
        let _other_waves =
            (access == Access::Atomic).then(|| ATOMICS.lock().unwrap_or_else(PoisonError::into_inner));
        if lanes != 0 && access != Access::Write && !self.device.read(start, bytes) {
            return Err(fault);
        }
        self.within(
            Window::over(bytes),
            &Request { base: request.base.wrapping_sub(start), lanes, ..request },
            data,
        );
        if lanes != 0 && access != Access::Read && !self.device.write(start, bytes) {
            return Err(fault);
        }
        Ok(request.lanes & !lanes)
    }

    /// Where in `recent` the region for an access is.
    #[inline(always)]
    fn find(&mut self, address: u64, access: Access) -> Result<usize, Fault> {
        let index = match self.recent.iter().position(|region| region.holds(address)) {
            Some(index) => index,
            None => self.look_up(address).map_err(|kind| Fault { address, access, kind })?,
        };
        if !self.recent[index].writable && matches!(access, Access::Write | Access::Atomic) {
            return Err(Fault { address, access, kind: FaultKind::ReadOnly });
        }
        Ok(index)
    }

    #[cold]
    fn look_up(&mut self, address: u64) -> Result<usize, FaultKind> {
        if !matches!(address as i64 >> ADDRESS_BITS, 0 | -1) {
            return Err(FaultKind::Address);
        }
        let region = self.device.region(address).filter(|region| region.holds(address));
        let index = self.oldest;
        self.recent[index] = region.ok_or(FaultKind::Unmapped)?;
        self.oldest = (index + 1) % REMEMBERED_REGIONS;
        Ok(index)
    }

    #[inline(always)]
    fn watch(&mut self, address: u64, bytes: usize, access: Access) {
        let Some(watchpoints) = &self.watchpoints else { return };
        for (watchpoint, bit) in watchpoints.iter().zip(trapsts::WATCH) {
            if watchpoint.is_some_and(|watchpoint| is_hit(watchpoint, address, bytes, access)) {
                self.watch_hits |= bit;
            }
        }
    }
}

pub fn access_of(movement: Movement) -> Access {
    match movement {
        Movement::Load => Access::Read,
        Movement::Store => Access::Write,
        Movement::Atomic(_) => Access::Atomic,
    }
}

/// In pairs, so that a pointer that the host writes is never seen torn.
#[inline(always)]
fn read_dwords(window: Window, mut offset: u64, dwords: &mut [u32]) -> Option<()> {
    let (pairs, rest) = dwords.as_chunks_mut::<2>();
    for pair in pairs {
        *pair = bytemuck::cast(window.get::<u64>(offset)?);
        offset += 8;
    }
    if let [last] = rest {
        *last = window.get(offset)?;
    }
    Some(())
}

fn check_alignment(request: &Request) -> Result<(), Fault> {
    let mut addresses = lanes_of(request.lanes).map(|lane| request.address(lane));
    match addresses.find(|address| address & (request.bytes as u64 - 1) != 0) {
        Some(address) => Err(Fault { address, access: Access::Atomic, kind: FaultKind::Address }),
        None => Ok(()),
    }
}

fn is_hit(watchpoint: Watchpoint, address: u64, bytes: usize, access: Access) -> bool {
    let watches = match watchpoint.mode {
        WatchMode::Read => access == Access::Read,
        WatchMode::NonRead => matches!(access, Access::Write | Access::Atomic),
        WatchMode::Atomic => access == Access::Atomic,
        WatchMode::All => access != Access::Execute,
    };
    watches
        && (0..bytes as u64)
            .any(|byte| (address.wrapping_add(byte) ^ watchpoint.address) & watchpoint.mask == 0)
}
