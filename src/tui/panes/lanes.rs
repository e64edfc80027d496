//! A wave's lanes as a strip: `■` active, `·` inactive, `◆` the focus, `◇` the focus while inactive.

use wavebreak_api::{Lane, LaneMask};

use crate::tui::row::Row;
use crate::tui::settings::Theme;

const LANES_PER_BLOCK: usize = 8;
const BLOCK_WIDTH: usize = LANES_PER_BLOCK + 1;

pub struct Strip {
    pub set: LaneMask,
    /// The lanes that hold a work-item.
    pub used: LaneMask,
    pub size: u32,
    pub focus: Option<Lane>,
    pub width: usize,
}

impl Strip {
    /// As many rows as the width calls for, each after the number of its first lane if that fits.
    pub fn rows(&self, theme: &Theme) -> Vec<Row> {
        let lanes: Vec<Lane> = LaneMask::first_n(self.size).lanes().collect();
        let row = |lanes: &[Lane]| {
            let label = if self.indent() > 0 { format!("{:>3} ", lanes[0]) } else { String::new() };
            let mut row = Row::of(label, theme.faint);
            for &lane in lanes {
                match (self.set.contains(lane), self.focus == Some(lane)) {
                    _ if !self.used.contains(lane) => row.push(' ', theme.faint),
                    (is_set, true) => row.push(if is_set { '◆' } else { '◇' }, theme.lane_focus),
                    (true, false) => row.push('■', theme.lane_active),
                    (false, false) => row.push('·', theme.lane_inactive),
                }
                if usize::from(lane.0) % LANES_PER_BLOCK == LANES_PER_BLOCK - 1 {
                    row.push(' ', theme.faint);
                }
            }
            row
        };
        lanes.chunks(self.blocks_per_row() * LANES_PER_BLOCK).map(row).collect()
    }

    pub fn lane_at(&self, line: usize, column: usize) -> Option<Lane> {
        let column = column.checked_sub(self.indent())?;
        let (block, offset) = (column / BLOCK_WIDTH, column % BLOCK_WIDTH);
        let lane =
            Lane(u8::try_from((line * self.blocks_per_row() + block) * LANES_PER_BLOCK + offset).ok()?);
        (block < self.blocks_per_row() && offset < LANES_PER_BLOCK && self.used.contains(lane))
            .then_some(lane)
    }

    fn blocks_per_row(&self) -> usize {
        1 << ((self.width + 1) / BLOCK_WIDTH).clamp(1, 8).ilog2()
    }

    fn indent(&self) -> usize {
        if self.blocks_per_row() * BLOCK_WIDTH + 3 <= self.width { 4 } else { 0 }
    }
}
