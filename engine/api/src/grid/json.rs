//! A grid as other programs read it: a flat list of plain numbers, and the states in runs.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Axes, Element, Grid, Number, State};

#[derive(Serialize, Deserialize)]
struct Written<Values> {
    axes: Axes,
    shape: [u64; 3],
    origin: [i64; 3],
    element: Element,
    type_name: String,
    reason: Option<String>,
    states: Vec<(State, usize)>,
    /// `null` where there is no value.
    values: Values,
}

struct Values<'a>(&'a Grid);

/// JSON has no NaN or infinity, so those are words.
#[derive(Deserialize)]
#[serde(untagged)]
enum WrittenNumber {
    Unsigned(u64),
    Signed(i64),
    Real(f64),
    Word(String),
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.integer() {
            Some(negative @ ..0) => serializer.serialize_i64(negative as i64),
            Some(integer) => serializer.serialize_u64(integer as u64),
            None if self.real().is_finite() => serializer.serialize_f64(self.real()),
            None => serializer.collect_str(self),
        }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Number, D::Error> {
        Ok(match WrittenNumber::deserialize(deserializer)? {
            WrittenNumber::Unsigned(value) => Number::Integer(value.into()),
            WrittenNumber::Signed(value) => Number::Integer(value.into()),
            WrittenNumber::Real(value) => Number::Double(value),
            WrittenNumber::Word(word) => Number::Double(word.parse().map_err(D::Error::custom)?),
        })
    }
}

impl Serialize for Values<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq((0..self.0.states.len()).map(|cell| self.0.number(cell)))
    }
}

impl Serialize for Grid {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let written = Written {
            axes: self.axes.clone(),
            shape: self.shape.map(u64::from),
            origin: self.origin,
            element: self.element,
            type_name: self.type_name.clone(),
            reason: self.reason.clone(),
            states: self.states.chunk_by(State::eq).map(|run| (run[0], run.len())).collect(),
            values: Values(self),
        };
        written.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Grid {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Grid, D::Error> {
        let Written { axes, shape, origin, element, type_name, reason, states, values } =
            Written::<Vec<Option<Number>>>::deserialize(deserializer)?;
        let empty = Grid::new(axes, shape, element, type_name).map_err(D::Error::custom)?;
        let mut grid = Grid { origin, reason, ..empty };
        if values.len() != grid.states.len() {
            return Err(D::Error::invalid_length(values.len(), &"a value for each cell"));
        }
        let states = states.into_iter().flat_map(|(state, count)| std::iter::repeat_n(state, count));
        for (cell, (value, state)) in values.into_iter().zip(states).enumerate() {
            match value {
                Some(number) => grid.set_values(cell, &element.encode(number)[..element.size()]),
                None => grid.set_missing(cell, 1, state),
            }
        }
        Ok(grid)
    }
}
