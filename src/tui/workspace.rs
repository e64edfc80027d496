//! Which panes are on the screen, where, and which has the focus.

use anyhow::{Result, ensure};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::widgets::{Clear, Widget};

use super::action::Direction;
use super::context::Context;
use super::layout::{Axis, Border, Layout, Layouts, WIDE};
use super::panes::{CONSOLE, KINDS, REGISTERS};
use super::settings::SavedLayout;
use super::window::Window;

pub struct Workspace {
    pub layouts: Layouts,
    pub focus: &'static str,
    pub is_zoomed: bool,
    /// The first line of a reply that the console grows to show whole, over the other panes.
    pub reply_start: Option<usize>,
    pub shows_reply: bool,
    windows: Vec<Window>,
    name: String,
    layout: Layout,
    /// Until the user has chosen a layout, it follows from the program.
    is_chosen: bool,
    /// Until a border has been moved, the layout follows the terminal's width.
    is_adjusted: bool,
    /// The layout to come back to after a visit to a pane, by name and as it would be saved.
    home: Option<(String, Option<SavedLayout>)>,
    area: Rect,
    placed: Vec<(&'static str, Rect)>,
}

impl Workspace {
    pub fn new(layouts: Layouts, chosen: Option<String>) -> Workspace {
        let is_chosen = chosen.is_some();
        let name = chosen.unwrap_or("src".into());
        Workspace {
            layout: layouts.build(&name, 0),
            layouts,
            focus: CONSOLE,
            is_zoomed: false,
            reply_start: None,
            shows_reply: false,
            windows: KINDS.iter().map(Window::new).collect(),
            name,
            is_chosen,
            is_adjusted: false,
            home: None,
            area: Rect::ZERO,
            placed: Vec::new(),
        }
    }

    /// `name` is a pane's own, from its [`Kind`](super::panes::Kind).
    pub fn window(&mut self, name: &str) -> &mut Window {
        self.windows.iter_mut().find(|window| window.kind.name == name).expect("every kind has a window")
    }

    pub fn focused(&mut self) -> &mut Window {
        self.window(self.focus)
    }

    pub fn holds(&self, pane: &str) -> bool {
        self.layout.panes().contains(&pane)
    }

    pub fn placed(&self) -> &[(&'static str, Rect)] {
        &self.placed
    }

    pub fn area_of(&self, pane: &str) -> Option<Rect> {
        self.placed.iter().find(|(name, _)| *name == pane).map(|(_, area)| *area)
    }

    /// False if the console had not grown over the other panes.
    pub fn put_reply_away(&mut self) -> bool {
        self.reply_start = None;
        std::mem::take(&mut self.shows_reply)
    }

    pub fn pane_at(&self, position: Position) -> Option<(&'static str, Rect)> {
        self.placed.iter().rfind(|(_, area)| area.contains(position)).copied()
    }

    pub fn suggest_layout(&mut self, name: &str) {
        if !self.is_chosen && self.name != name {
            self.set_layout(name.into());
        }
    }

    pub fn choose_layout(&mut self, typed: &str) -> Result<()> {
        let names = self.layouts.names();
        let position = names.iter().position(|&name| name == self.name).unwrap_or(0);
        let name = match typed {
            "next" | "n" => names[Direction::Next.around(position, names.len())].into(),
            "prev" | "p" => names[Direction::Previous.around(position, names.len())].into(),
            _ => self.layouts.full_name(typed)?,
        };
        // As in gdb, the registers join the assembly if that is what was there.
        let joins_assembly =
            name == REGISTERS && !matches!(typed, "prev" | "p") && matches!(&*self.name, "asm" | "machine");
        self.set_layout(if joins_assembly { "machine".into() } else { name });
        self.is_chosen = true;
        Ok(())
    }

    pub fn layout_name(&self) -> &str {
        &self.name
    }

    /// Changes the layout if that is the only way to show `pane`.
    pub fn reveal(&mut self, pane: &'static str) {
        if !self.holds(pane) {
            self.set_layout(pane.into());
            self.is_chosen = true;
        }
        self.is_zoomed &= self.focus == pane;
    }

    /// Reveals a pane that will have nothing to show in the next session, so the layout is not kept.
    pub fn visit(&mut self, pane: &'static str) {
        let home = (!self.holds(pane)).then(|| (self.name.clone(), self.saved_layout()));
        self.reveal(pane);
        self.home = self.home.take().or(home);
    }

    pub fn end_visit(&mut self) {
        if let Some((name, saved)) = self.home.take() {
            self.set_layout(name);
            self.is_chosen = false;
            saved.iter().for_each(|saved| self.restore_layout(saved));
        }
    }

    pub fn move_focus(&mut self, direction: Direction, context: &Context) {
        let mut panes = self.layout.panes();
        panes.retain(|&pane| pane == self.focus || self.window(pane).is_wanted(context));
        self.focus = direction.beside(self.focus, &panes).or(panes.first().copied()).unwrap_or(self.focus);
    }

    /// Makes a pane bigger by `cells`, at the cost of the one after it, or else the one before.
    pub fn resize(&mut self, pane: &str, axis: Axis, cells: i32) -> Result<()> {
        let has_moved = self.move_border(pane, axis, Border::Trailing, cells)
            || self.move_border(pane, axis, Border::Leading, -cells);
        ensure!(has_moved, "The pane {pane} has no neighbour there to give or take room.");
        Ok(())
    }

    pub fn move_border(&mut self, pane: &str, axis: Axis, border: Border, cells: i32) -> bool {
        let has_moved = !self.is_zoomed && self.layout.move_border(pane, axis, border, cells);
        self.is_adjusted |= has_moved;
        self.is_chosen |= has_moved;
        has_moved
    }

    pub fn saved_layout(&self) -> Option<SavedLayout> {
        if let Some((_, saved)) = &self.home {
            return saved.clone();
        }
        let is_own = self.is_adjusted || self.layouts.own(&self.name).is_some();
        self.is_chosen
            .then(|| SavedLayout { name: self.name.clone(), panes: is_own.then(|| self.layout.to_string()) })
    }

    /// A layout that no longer makes sense is passed over.
    pub fn restore_layout(&mut self, saved: &SavedLayout) {
        let is_known = self.choose_layout(&saved.name).is_ok();
        if let Some(layout) = saved.panes.as_deref().and_then(|panes| Layout::parse(panes).ok()) {
            // The config file may have given the name other panes since.
            if !is_known || layout.panes() == self.layout.panes() {
                (self.name, self.layout) = (saved.name.clone(), layout);
                (self.is_chosen, self.is_adjusted) = (true, true);
            }
        }
    }

    pub fn draw(&mut self, area: Rect, shows_focus: bool, context: &Context, buffer: &mut Buffer) {
        if (area.width >= WIDE) != (self.area.width >= WIDE) && !self.is_adjusted {
            self.layout = self.layouts.build(&self.name, area.width);
        }
        self.area = area;
        self.place(context);
        let reply = self.reply_area(context);
        self.shows_reply = reply.is_some();
        self.placed.retain(|&(pane, _)| reply.is_none() || pane != CONSOLE);
        for (pane, area) in self.placed.clone() {
            let is_focused = shows_focus && pane == self.focus;
            self.window(pane).draw(area, is_focused, context, buffer);
        }
        self.draw_dividers(context, buffer);
        if let Some(area) = reply {
            Clear.render(area, buffer);
            buffer.set_style(area, context.theme.text);
            let is_focused = shows_focus && self.focus == CONSOLE;
            self.window(CONSOLE).draw(area, is_focused, context, buffer);
            self.placed.push((CONSOLE, area));
        }
    }

    fn set_layout(&mut self, name: String) {
        self.layout = self.layouts.build(&name, self.area.width);
        (self.name, self.is_adjusted, self.is_zoomed, self.home) = (name, false, false, None);
        if !self.holds(self.focus) {
            self.focus = CONSOLE;
        }
    }

    fn place(&mut self, context: &Context) {
        let is_shown = |pane: &str| {
            pane == self.focus
                || self.windows.iter().any(|window| window.kind.name == pane && window.is_wanted(context))
        };
        self.placed = if self.is_zoomed {
            vec![(self.focus, self.area)]
        } else {
            self.layout.place(self.area, &is_shown)
        };
        self.placed.retain(|(_, area)| !area.is_empty());
    }

    fn reply_area(&self, context: &Context) -> Option<Rect> {
        let lines = context.transcript.rows(self.reply_start?, &context.theme).take(self.area.height.into());
        let rows: Vec<_> = lines.map(|(_, row)| row).collect();
        let height =
            |width: u16| 1 + rows.iter().map(|row| row.wrapped(usize::from(width) - 1).len()).sum::<usize>();
        let console = self.area_of(CONSOLE);
        // The first line is the command itself, which the user has no need to see.
        let fits =
            console.map_or(rows.len() <= 1, |console| height(console.width) - 1 <= console.height.into());
        if fits || self.area.is_empty() {
            return None;
        }
        let height = (height(self.area.width).min(self.area.height.into()) as u16)
            .max(console.map_or(0, |area| area.height));
        Some(Rect { y: self.area.bottom() - height, height, ..self.area })
    }

    /// Fills the columns between panes, and joins them to the title rules on either side.
    fn draw_dividers(&self, context: &Context, buffer: &mut Buffer) {
        let has_rule =
            |x: u16, y: u16| self.pane_at(Position::new(x, y)).is_some_and(|(_, area)| area.y == y);
        for &(_, area) in self.placed.iter().filter(|(_, area)| area.x > self.area.x) {
            let x = area.x - 1;
            let is_divider = |y: u16| {
                self.area.contains(Position::new(x, y)) && self.pane_at(Position::new(x, y)).is_none()
            };
            for y in area.top()..area.bottom() {
                let continues_up = y.checked_sub(1).is_some_and(is_divider);
                let glyph = match (has_rule(x.saturating_sub(1), y), has_rule(x + 1, y), continues_up) {
                    (true, true, true) => '┼',
                    (true, true, false) => '┬',
                    (true, false, _) => '┤',
                    (false, true, _) => '├',
                    (false, false, _) => '│',
                };
                buffer[(x, y)].set_char(glyph).set_style(context.theme.border);
            }
            if let Some(below) = buffer.cell_mut((x, area.bottom())).filter(|cell| cell.symbol() == "─") {
                below.set_char('┴');
            }
        }
    }
}
