//! What a track holds.

use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use syncline_clock::Time;

use super::piece::{Pieces, Role};
use super::series::Series;
use super::spans::Spans;
use crate::aligned_inputs::AlignedInputs;
use crate::grid::Span;

pub struct Content {
    pub rows: Vec<Row>,
    pub series: Option<Series>,
    /// From when the rows have yet to be filled.
    pub unread: Option<Time>,
}

pub struct Row {
    pub name: String,
    pub detail: String,
    pub machine: usize,
    /// What was recorded.
    pub span: Option<Span>,
    pub lanes: BTreeMap<Role, Spans>,
}

/// A track's content, which may still grow.
pub struct Shared(RwLock<Content>);

impl Shared {
    pub fn new(content: Content) -> Self {
        Self(RwLock::new(content))
    }

    pub fn write(&self) -> RwLockWriteGuard<'_, Content> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn read(&self) -> RwLockReadGuard<'_, Content> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A name, and what follows it in smaller type.
pub type Title = (String, String);

impl Row {
    pub fn new((name, detail): Title, machine: usize, span: Option<Span>, pieces: &Pieces) -> Self {
        let mut row = Self { name, detail, machine, span, lanes: BTreeMap::new() };
        row.extend(pieces);
        row
    }

    pub fn of_input(shown: &AlignedInputs, title: Title, input: usize, pieces: &Pieces) -> Self {
        Self::new(title, shown.alignment.inputs[input].machine, shown.span_of([input]), pieces)
    }

    pub fn extend(&mut self, pieces: &Pieces) {
        pieces.iter().for_each(|piece| self.lanes.entry(piece.tag.role()).or_default().push(piece));
    }
}
