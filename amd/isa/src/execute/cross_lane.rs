//! Instructions that move values between lanes, other than by a permutation fixed in the code.

use super::{Machine, Stop, scalar};
use crate::instruction::{Alu, CrossLane, Scalar};
use crate::lanes::{Lanes, contains, first_lane, lanes_of};
use crate::{Wave, WaveSize};

const ROW: usize = 16;

impl Machine<'_> {
    pub(super) fn cross_lane(&mut self, operation: &CrossLane, wave: &mut Wave) -> Result<(), Stop> {
        match *operation {
            CrossLane::Read { source, lane, target } => {
                let lane = lane.map_or(first_lane(wave.exec()), |lane| self.lane_number(lane, wave));
                scalar::write(target, wave.vector(source)[lane].into(), wave);
            }
            CrossLane::Write { value, lane, destination } => {
                let (value, lane) = (self.scalars.read(value, wave), self.lane_number(lane, wave));
                if let Some(register) = wave.vector_mut(destination) {
                    register[lane] = value as u32;
                }
            }
            CrossLane::PermuteRows { ref alu, selectors, crosses } => {
                self.permute_rows(alu.clone(), selectors, crosses, wave)?;
            }
            CrossLane::Route { address, offset, data, destination, pulls } => {
                let routed = route(wave.vector(address), offset, wave.vector(data), pulls, wave);
                let exec = wave.exec();
                if let Some(register) = wave.vector_mut(destination) {
                    register.merge(exec, &routed);
                }
            }
        }
        Ok(())
    }

    fn lane_number(&self, lane: Scalar, wave: &Wave) -> usize {
        self.scalars.read(lane, wave) as usize & (wave.size.lanes() - 1)
    }

    fn permute_rows(
        &mut self,
        mut alu: Alu,
        selectors: [Scalar; 2],
        crosses: bool,
        wave: &mut Wave,
    ) -> Result<(), Stop> {
        let [low, high] = selectors.map(|selector| self.scalars.read(selector, wave) as u32 as u64);
        let selectors = low | high << 32;
        if let Some(permutation) = &mut alu.permutation {
            permutation.sources = std::array::from_fn(|lane| {
                let row = (lane / ROW) ^ usize::from(crosses);
                Some((row * ROW) as u8 + (selectors >> (4 * (lane % ROW)) & 0xf) as u8)
            });
        }
        self.vector_in_general(&[alu], wave)
    }
}

/// A lane that reads an inactive one, or that no lane writes, gets zero.
fn route(addresses: &Lanes, offset: u16, data: &Lanes, pulls: bool, wave: &Wave) -> Lanes {
    // gfx11 routes within each half of a wave of 64.
    let span = if wave.architecture.is_gfx9() { wave.size } else { WaveSize::Wave32 }.lanes();
    let mut routed = Lanes::ZERO;
    for lane in lanes_of(wave.exec()) {
        let other =
            (addresses[lane].wrapping_add(offset.into()) / 4) as usize & (span - 1) | lane & !(span - 1);
        if !pulls {
            routed[other] = data[lane];
        } else if contains(wave.exec(), other) {
            routed[lane] = data[other];
        }
    }
    routed
}
