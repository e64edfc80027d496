//! A file of rows that are sorted by their first column.

pub struct Table {
    rows: Vec<(&'static str, &'static str)>,
}

impl Table {
    pub fn new(text: &'static str) -> Table {
        let rows = text.lines().filter(|line| !line.starts_with('#'));
        Table { rows: rows.filter_map(|row| row.split_once('\t')).collect() }
    }

    /// Each name, with the rest of its row.
    pub fn rows(&self) -> &[(&'static str, &'static str)] {
        &self.rows
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.rows.binary_search_by_key(&name, |row| row.0).ok()
    }

    pub fn row(&self, name: &str) -> Option<(&'static str, &'static str)> {
        Some(self.rows[self.position(name)?])
    }
}

/// The items of a column that holds a list.
pub fn items(column: &'static str) -> impl Iterator<Item = &'static str> {
    column.split(',').filter(|item| !item.is_empty())
}
